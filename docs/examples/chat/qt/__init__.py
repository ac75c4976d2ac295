"""The full panel, drawn with Qt."""
