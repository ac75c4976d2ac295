"""Markdown and plain text as paragraphs of spans."""
