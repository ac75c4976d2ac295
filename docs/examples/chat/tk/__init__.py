"""The full panel, drawn with Tk."""
