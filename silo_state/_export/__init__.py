"""A conversation as a Markdown document."""
