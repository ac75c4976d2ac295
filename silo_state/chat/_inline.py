"""Emphasis, code and links inside one block of Markdown."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.utils import EnvType

from silo_state.chat._links import link
from silo_state.chat._values import Action, Span

_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 8}).enable("strikethrough")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_MARKS = re.compile(r"[\\`*_~\[<&]")
# A sentence's last mark is no part of an address, and a closing bracket only if it has a partner.
_LAST_PAIR = r"\([^\s<>()]*\)(?=[^\w/=\s<>]{0,8}(?![^\s<>]))"
_ADDRESS = re.compile(rf"(https?://(?:[^\s<>]*{_LAST_PAIR}|[^\s<>]*[\w/=]))")
# Nobody writes more in one block, and each is slow to parse.
_MOST_MARKS = 2000
_MOST_BRACKETS = 200


def inline_spans(text: str, env: EnvType) -> tuple[Span, ...]:
    if not 0 < len(_MARKS.findall(text)) <= _MOST_MARKS or text.count("[") > _MOST_BRACKETS:
        return tuple(_with_addresses(text, ()))
    spans: list[Span] = []
    opened: list[str] = []
    target: Action | None = None
    for token in _PARSER.parseInline(text, env)[0].children or ():
        styles = tuple(dict.fromkeys(opened))
        if token.type == "link_open":
            target = link(str(token.attrs["href"]))
        elif token.type == "link_close":
            target = None
        elif token.nesting > 0:
            opened.append(_STYLES[token.tag])
        elif token.nesting < 0:
            opened.pop()
        elif token.type == "image":
            source = str(token.attrs["src"])
            spans.append(_span(token.content or source, styles, target or link(source)))
        elif token.type == "code_inline":
            spans.append(_span(token.content, (*styles, "code"), target))
        elif token.tag == "br":
            spans.append(Span("\n"))
        elif target:
            spans.append(_span(token.content, styles, target))
        else:
            spans += _with_addresses(token.content, styles)
    return tuple(each for each in spans if each.text)


def _with_addresses(text: str, styles: tuple[str, ...]) -> Iterator[Span]:
    for position, part in enumerate(_ADDRESS.split(text)):
        if part:
            yield _span(part, styles, link(part) if position % 2 else None)


def _span(text: str, styles: tuple[str, ...], target: Action | None) -> Span:
    return Span(text, (*styles, "link") if target else styles, target)
