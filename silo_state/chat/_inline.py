"""Emphasis, code and links inside one block of Markdown."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from markdown_it.token import Token

from silo_state.chat._inline_syntax import ADDRESS, CJK_PUNCTUATION, PARSER
from silo_state.chat._values import Action, Span

_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_MARKS = re.compile(r"[\\`*_~\[<&]")
# A piece has the first of these lengths that leaves no emphasis, code or link open.
_PIECE_LENGTHS = (200, 400, 1000)
_BETWEEN_WORDS = re.compile(rf"(?<=\s)\S|(?<=[{CJK_PUNCTUATION}])[^\W_]")
_UNPAIRED = re.compile(r"`|\*(?!\s)|~~|(?<!\w)_|\]\(")
# Nobody writes more in one piece, and each is slow to parse.
_MOST_MARKS = 600
_MOST_BRACKETS = 100


class InlineReader:
    """It reads a long block in pieces and remembers them, as a chunk changes only the last."""

    def __init__(self, link: Callable[[str], Action | None]) -> None:
        self._link = link
        self._references: Mapping[str, object] = {}
        self._piece = lru_cache(maxsize=1024)(self._read_piece)

    def define(self, references: Mapping[str, object]) -> None:
        """Say what `[name]` links to from now on."""
        if references != self._references:
            self._references = references
            self._piece.cache_clear()

    def spans(self, text: str, *, is_cell: bool = False) -> tuple[Span, ...]:
        found: list[Span] = []
        while text:
            for length in _PIECE_LENGTHS:
                word = _BETWEEN_WORDS.search(text, length)
                end = word.start() if word else len(text)
                spans, is_open = self._piece(text[:end], is_cell)
                if not is_open:
                    break
            found += spans
            text = text[end:]
        return tuple(found)

    def _read_piece(self, text: str, is_cell: bool) -> tuple[list[Span], bool]:
        """Its spans, and whether it has a mark that later text may close."""
        if not 0 < len(_MARKS.findall(text)) <= _MOST_MARKS or text.count("[") > _MOST_BRACKETS:
            return list(self._with_addresses(text, ())), False
        env = {"references": self._references, "is_cell": is_cell}
        tokens = PARSER.parseInline(text, env)[0].children or []
        plain = "|".join(each.content for each in tokens if each.type == "text")
        is_open = bool(_UNPAIRED.search(plain)) or plain.count("[") > plain.count("]")
        return [each for each in self._styled(tokens) if each.text], is_open

    def _styled(self, tokens: Sequence[Token]) -> Iterator[Span]:
        opened: list[str] = []
        target: Action | None = None
        for token in tokens:
            styles = tuple(dict.fromkeys(opened))
            if token.type == "link_open":
                target = self._link(str(token.attrs["href"]))
            elif token.type == "link_close":
                target = None
            elif token.nesting > 0:
                opened.append(_STYLES[token.tag])
            elif token.nesting < 0:
                opened.pop()
            elif token.type == "image":
                source = str(token.attrs["src"])
                yield _span(token.content or source, styles, target or self._link(source))
            elif token.type == "code_inline":
                yield _span(token.content, (*styles, "code"), target)
            elif token.tag == "br":
                yield Span("\n")
            elif target:
                yield _span(token.content, styles, target)
            else:
                yield from self._with_addresses(token.content, styles)

    def _with_addresses(self, text: str, styles: tuple[str, ...]) -> Iterator[Span]:
        for position, part in enumerate(ADDRESS.split(text)):
            if part:
                yield _span(part, styles, self._link(part) if position % 2 else None)


def _span(text: str, styles: tuple[str, ...], target: Action | None) -> Span:
    return Span(text, (*styles, "link") if target else styles, target)
