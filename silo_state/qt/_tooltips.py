"""Tooltips that show an agent's text as it is. Qt reads one as HTML whenever it looks like it."""

from html import escape

_LONGEST = 2000


def plain_tooltip(text: str | None) -> str | None:
    if not text:
        return None
    shown = text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
    return f'<p style="white-space: pre-wrap">{escape(shown)}</p>'
