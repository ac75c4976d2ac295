"""Pure functions of a snapshot: its changes, its changed files, Markdown and JSON."""
