"""Where the Markdown that agents write inside a block differs from CommonMark."""

import re
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from typing_extensions import override

CJK_PUNCTUATION = (
    r"\u2014\u2018\u201c\u201d\u2026\u3001-\u3004\u3008-\u3020\ufe10-\ufe19\ufe30-\ufe6b"
    r"\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
)
_ENDS = rf'\s<>`"{CJK_PUNCTUATION}'
_LETTER = rf"(?:(?!\*\*|~~|\]\()[^{_ENDS}])"
# A sentence's last mark is no part of an address, and a closing bracket only if it has a partner.
_LAST_PAIR = rf"\([^{_ENDS}()]*\)(?=[^\w/={_ENDS}]{{0,8}}(?!{_LETTER}))"
ADDRESS = re.compile(rf"((?:https?|file)://(?:{_LETTER}*{_LAST_PAIR}|{_LETTER}*[\w/=]))")
_SCHEME = re.compile(r"(?:https?|file)\Z")
_BREAK = re.compile(r"<br ?/?> *", re.IGNORECASE)
_CJK_MARK = re.compile(f"[{CJK_PUNCTUATION}]")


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
    found = scheme and ADDRESS.match(state.src, scheme.start(), state.posMax)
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


PARSER = new_parser(maxNesting=8)
PARSER.inline.ruler.at("emphasis", _emphasis)
PARSER.inline.ruler2.enable("strikethrough")
PARSER.inline.ruler.push("bare_address", _bare_address)
PARSER.inline.ruler.push("break_in_cell", _break_in_cell)
