"""Emphasis, code and links inside one block of Markdown."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.token import Token
from typing_extensions import override

from silo_state.chat._values import Action, Span

_CJK_PUNCTUATION = (
    r"\u2014\u2018\u201c\u201d\u2026\u3001-\u3004\u3008-\u3020\ufe10-\ufe19\ufe30-\ufe6b"
    r"\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
)
_ENDS = rf'\s<>`"{_CJK_PUNCTUATION}'
_LETTER = rf"(?:(?!\*\*|~~|\]\()[^{_ENDS}])"
# A sentence's last mark is no part of an address, and a closing bracket only if it has a partner.
_LAST_PAIR = rf"\([^{_ENDS}()]*\)(?=[^\w/={_ENDS}]{{0,8}}(?!{_LETTER}))"
_ADDRESS = re.compile(rf"((?:https?|file)://(?:{_LETTER}*{_LAST_PAIR}|{_LETTER}*[\w/=]))")
_SCHEME = re.compile(r"(?:https?|file)\Z")
_BREAK = re.compile(r"<br ?/?> *", re.IGNORECASE)
_CJK_MARK = re.compile(f"[{_CJK_PUNCTUATION}]")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_MARKS = re.compile(r"[\\`*_~\[<&]")
# A piece has the first of these lengths that leaves no emphasis, code or link open.
_PIECE_LENGTHS = (200, 400, 1000)
_BETWEEN_WORDS = re.compile(rf"(?<=\s)\S|(?<=[{_CJK_PUNCTUATION}])[^\W_]")
_UNPAIRED = re.compile(r"`|\*(?!\s)|~~|(?<!\w)_|\]\(")
# Nobody writes more in one piece, and each is slow to parse.
_MOST_MARKS = 600
_MOST_BRACKETS = 100
_MOST_REMEMBERED = 1024


class _Parser(MarkdownIt):
    @override
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith("file:") or super().validateLink(url)


def new_parser(**options: object) -> MarkdownIt:
    """HTML is text to it, and a link may name a file."""
    return _Parser("commonmark", {"html": False, **options})


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Take it as text, so that no mark in it is read as emphasis. This runs at its colon."""
    if silent or not state.src.startswith("://", state.pos):
        return False
    scheme = _SCHEME.search(state.src, max(0, state.pos - len("https")), state.pos)
    found = scheme and _ADDRESS.match(state.src, scheme.start(), state.posMax)
    if not found:
        return False
    rest = state.src[state.pos : found.end()]
    if sum(each.open - each.close for each in state.delimiters if each.marker == ord("_")) > 0:
        rest = rest.rstrip("_")
    state.push("text", "", 0).content = unescapeAll(rest)
    state.pos += len(rest)
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space outside `**(this)**`, but CJK is written without any."""
    start, known = state.pos, len(state.delimiters)
    if not (emphasis.tokenize(state, silent) or strikethrough.tokenize(state, silent)):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    is_cjk = any(east_asian_width(each) in "WFH" for each in (before, after))
    # A lone star before ASCII punctuation is more often a pattern, such as `*.py`.
    is_meant = _CJK_MARK.search(before + after) or (is_cjk and state.pos - start > 1)
    if is_meant and state.src[start] != "_":
        for each in state.delimiters[known:]:
            each.open, each.close = not after.isspace(), not before.isspace()
    return True


def _break_in_cell(state: StateInline, silent: bool) -> bool:
    """A table's cell has no other way to hold two lines."""
    found = state.env["is_cell"] and _BREAK.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = found.end()
    return True


_PARSER = new_parser(maxNesting=8)
_PARSER.inline.ruler.at("emphasis", _emphasis)
_PARSER.inline.ruler2.enable("strikethrough")
_PARSER.inline.ruler.push("bare_address", _bare_address)
_PARSER.inline.ruler.push("break_in_cell", _break_in_cell)


class InlineReader:
    """It reads a long block in pieces and remembers them, as a chunk changes only the last."""

    def __init__(self, link: Callable[[str], Action | None]) -> None:
        self._link = link
        self._references: Mapping[str, object] = {}
        # Not `lru_cache`, whose cycle would keep all this until a full garbage collection.
        self._pieces: dict[tuple[str, bool], tuple[list[Span], bool]] = {}

    def define(self, references: Mapping[str, object]) -> None:
        """Say what `[name]` links to from now on."""
        if references != self._references:
            self._references = references
            self._pieces.clear()

    def spans(self, text: str, *, is_cell: bool = False) -> tuple[Span, ...]:
        if len(self._pieces) > _MOST_REMEMBERED:
            self._pieces.clear()
        found: list[Span] = []
        while text:
            for length in _PIECE_LENGTHS:
                word = _BETWEEN_WORDS.search(text, length)
                end = word.start() if word else len(text)
                piece = text[:end], is_cell
                if piece not in self._pieces:
                    self._pieces[piece] = self._read_piece(*piece)
                spans, is_open = self._pieces[piece]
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
        tokens = _PARSER.parseInline(text, env)[0].children or []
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
        for position, part in enumerate(_ADDRESS.split(text)):
            if part:
                yield _span(part, styles, self._link(part) if position % 2 else None)


def _span(text: str, styles: tuple[str, ...], target: Action | None) -> Span:
    return Span(text, (*styles, "link") if target else styles, target)
