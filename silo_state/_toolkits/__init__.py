"""What the Qt and Tk shells share. It imports no toolkit, and only the public API."""
