"""Markdown's blocks as paragraphs. Only the tail that a later line may change is parsed."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter

from attrs import evolve, frozen
from markdown_it.rules_block import StateBlock, paragraph, table
from markdown_it.token import Token
from markdown_it.utils import EnvType
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token as Lexeme

from silo_state._state.views.phrases import Translator
from silo_state.chat._text.inline import InlineReader, new_parser
from silo_state.chat._text.legible import visible
from silo_state.chat._values import Action, Paragraph, Span

# Some lexers take exponential time on crafted text, so only well-worn ones run, on short lines.
_LANGUAGES = (
    "bash sh shell zsh console c cpp c++ csharp cs css diff docker dockerfile go haskell html ini "
    "java javascript js jsx json kotlin lua make makefile powershell py python python3 r rb ruby "
    "rs rust scala sql swift toml ts tsx typescript xml yaml"
)
_ALIASES = {name: name for name in _LANGUAGES.split()} | {"yml": "yaml", "jsonc": "json"}
_LONGEST_HIGHLIGHTED = 200
_COLOURS = {
    Lexeme.Comment: "dim",
    Lexeme.Comment.Preproc: "magenta",
    Lexeme.Keyword: "magenta",
    Lexeme.Keyword.Type: "cyan",
    Lexeme.Operator.Word: "magenta",
    Lexeme.String: "green",
    Lexeme.Number: "yellow",
    Lexeme.Name.Function: "blue",
    Lexeme.Name.Tag: "blue",
    Lexeme.Name.Class: "cyan",
    Lexeme.Name.Builtin: "cyan",
    Lexeme.Name.Attribute: "cyan",
    Lexeme.Name.Decorator: "yellow",
    Lexeme.Generic.Inserted: "green",
    Lexeme.Generic.Deleted: "red",
    Lexeme.Generic.Subheading: "cyan",
    Lexeme.Generic.Prompt: "dim",
}

_DEEPEST = 8
# The tail is drawn for each chunk, so a longer block is ended early.
_LONGEST_BLOCK = 8000
_MOST_LINES = 120
_MOST_TABLE_LINES = 42
_MOST_COLUMNS = 30
_LINES_PER_PARSE = 7

_MARKERS = re.compile(r"(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])(?=\s|$))*")
_HALF_FENCE = re.compile(r"``?|~~?|```[^`]*|~~~.*")
_BOXES = {"[ ] ": "☐", "[x] ": "☑", "[X] ": "☑"}
_KINDS = {"heading_open": "heading", "table_open": "table", "hr": "rule", "fence": "code_header"}


class _Fence:
    """An open fence, whose header is the paragraph at `start`."""

    def __init__(
        self, header: Paragraph, start: int, mark: str, info: str, say: Translator
    ) -> None:
        self._say = say
        self.start = start
        self._header, self.mark = header, mark
        self._language = "".join(info.split()[:1])[:40]
        self._lexer = _lexer(_ALIASES.get(self._language.lower()))
        self._source: list[str] = []
        # The line that began a string or comment which is still open. It is lexed before each.
        self._opener = ""

    def header(self, *, is_closed: bool) -> Paragraph:
        """Copy comes at the end: a header that changed with each line would redraw them all."""
        spans = [Span(visible(self._language) or self._say("code"), ("dim",))]
        if is_closed:
            action = Action(self._say("Copy"), copies="".join(self._source).removesuffix("\n"))
            spans += [Span("  "), Span(action.label, ("link",), action)]
        return evolve(self._header, spans=tuple(spans))

    def add(self, line: str, *, is_cut: bool) -> Paragraph:
        self._source.append(line if is_cut else f"{line}\n")
        drawn, self._opener = self._draw(line)
        return drawn

    def preview(self, line: str, *, is_last: bool) -> list[Paragraph]:
        """Nothing for what may become the closing fence."""
        shown = line.strip() if is_last else line.strip().strip(self.mark)
        return [self._draw(line)[0]] if shown else []

    def _draw(self, line: str) -> tuple[Paragraph, str]:
        line, opener = visible(line), self._opener
        spans = [Span(line)]
        if self._lexer and len(line) <= _LONGEST_HIGHLIGHTED:
            # Many lexers know a block comment only if they see its end.
            closer = "*/" if "/*" in opener + line else ""
            tokens = self._lexer.get_tokens(f"{opener}{line}\n{closer}")
            kinds = [kind for kind, text in tokens for _ in text][len(opener) :]
            if len(kinds) > len(line):
                letters = zip(map(_styles, kinds), line, strict=False)
                runs = groupby(letters, itemgetter(0))
                spans = [Span("".join(map(itemgetter(1), run)), styles) for styles, run in runs]
                end = kinds[len(line)]
                is_open = end[:2] in (Lexeme.String, Lexeme.Comment.Multiline)
                opener = (opener or f"{line}\n") if is_open else ""
        header = self._header
        return Paragraph("code", tuple(spans), indent=header.indent, quote=header.quote), opener


@cache
def _lexer(name: str | None) -> Lexer | None:
    try:
        return get_lexer_by_name(name, stripnl=False) if name else None
    except ValueError:  # An older Pygments lacks a few.
        return None


@cache
def _styles(kind: tuple[str, ...]) -> tuple[str, ...]:
    colours = [colour for general, colour in _COLOURS.items() if kind[: len(general)] == general]
    return tuple(colours[-1:])


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it would drop what is nested past its own limit."""
    return state.level >= 2 * _DEEPEST and paragraph(state, start, end, silent)


def _narrow_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Even an empty row costs a cell for each column."""
    bars = state.src.count("|", state.bMarks[start], state.eMarks[start])
    return bars <= _MOST_COLUMNS + 1 and table(state, start, end, silent)


_PARSER = new_parser(inline_definitions=True)
_PARSER.enable("table").disable("inline").block.ruler.before("table", "too_deep", _too_deep)
_PARSER.block.ruler.at("table", _narrow_table, {"alt": ["paragraph", "reference"]})


@frozen
class _Leaf:
    """A block with no other in it, and the quotations, lists and items that it is inside."""

    tokens: list[Token]
    parents: tuple[Token, ...]
    layout: Paragraph


class BlockReader:
    def __init__(self, link: Callable[[str], Action | None], say: Translator) -> None:
        self._say = say
        self._inline = InlineReader(link)
        self.settled: list[Paragraph] = []
        # The lines from the last leaf on, but for the code in its fences. The first `_drawn`
        # of them are settled, and stay only as the parser's context.
        self._tail: list[str] = []
        self._drawn = 0
        # What settled lines decided: the number of each open item, by its line and depth, and
        # whether there is space above the leaf at `_first_line`.
        self._numbers: dict[tuple[int, int], int] = {}
        self._first_line, self._gap = 0, True
        self._env: EnvType = {"references": {}}
        self._fence: _Fence | None = None
        self._was_cut = False

    def read(self, line: str, *, is_cut: bool) -> int:
        """Take a line, or a piece of one. Gives how many of `settled` stay as they were."""
        kept, fence = len(self.settled), self._fence
        if fence and (code := self._code_in(fence, line)) is not None:
            self.settled.append(fence.add(code, is_cut=is_cut))
        elif self._was_cut:
            self.settled += self._rest_of_line(line)
        else:
            if fence:
                kept, self._fence = fence.start, None
                self.settled[kept] = fence.header(is_closed=True)
            self._tail.append(line)
            if is_cut or _may_settle(self._tail):
                self._settle(is_cut=is_cut)
        self._was_cut = is_cut
        return kept

    def preview(self, line: str, *, is_last: bool) -> tuple[int, list[Paragraph]]:
        """How many of `settled` to show, and what after them, if the text ended with `line`.

        Unless it `is_last`, a line is held back while it may yet become a fence or an item.
        """
        kept, fence, closed = len(self.settled), self._fence, []
        if fence:
            code = self._code_in(fence, line) if line.strip() else ""
            if code is not None:
                return kept, fence.preview(code, is_last=is_last)
            kept = fence.start
            closed = [fence.header(is_closed=True), *self.settled[kept + 1 :]]
        elif self._was_cut:
            return kept, self._rest_of_line(line)
        # A link's definition must not be remembered while it is half written.
        env = {"references": dict(self._env["references"])}
        is_fence = not is_last and _HALF_FENCE.fullmatch(_without_markers(line))
        leaves = self._parse(self._tail if is_fence else [*self._tail, line], env)
        # A short underline is more often the start of an item or an arrow.
        if line.strip("> \t") in ("-", "--", "=", "==") and leaves and leaves[-1].layout.level:
            as_text = [line.replace("-", "\\-").replace("=", "\\=")] if is_last else []
            leaves = self._parse(self._tail + as_text, env)
        return kept, closed + self._paragraphs(leaves, env)

    def _code_in(self, fence: _Fence, line: str) -> str | None:
        """None if `line` ends the fence."""
        if self._was_cut:
            return line
        mark = fence.mark[:3]
        indent = self._tail[-1].partition(mark)[0]
        if not indent.strip(" ") and line.startswith(indent) and mark not in line:
            return line.removeprefix(indent)  # Most lines need no parse.
        last = self._parse([*self._tail, line], {})[-1].tokens[0]
        is_code = last.type == "fence" and _start(last) < self._drawn and last.content
        return last.content[:-1] if is_code else None

    def _settle(self, *, is_cut: bool) -> None:
        """Settle all before the last leaf, and that too if it is too long."""
        lines = self._tail
        leaves = self._parse(lines, self._env)
        if not leaves:
            self._settle_before(len(lines), leaves)
            return
        last, token = leaves[-1], leaves[-1].tokens[0]
        items = [each for each in last.parents if each.tag == "li"]
        start = _start(items[-1] if last.layout.marker else token)
        block = lines[start:]
        is_table = token.tag == "table" and _end(token) == len(lines)
        if token.type == "fence" and _start(token) == len(lines) - 1:
            self.settled += self._paragraphs(leaves[:-1], self._env)
            self._drawn = len(lines)
            self._settle_before(start, leaves)
            self._fence = _Fence(
                last.layout, len(self.settled), token.markup, token.info, self._say
            )
            self.settled.append(self._fence.header(is_closed=False))
        elif is_cut:
            self._settle_before(len(lines), leaves)
        elif is_table and (len(block) >= _MOST_TABLE_LINES or _is_too_long(block)):
            self.settled += self._paragraphs(leaves, self._env)
            # The next rows go under the same heading.
            self._tail, self._drawn = lines[: _start(token) + 2], _start(token) + 2
        elif _is_too_long(block):
            self._settle_before(len(lines), leaves)
        else:
            self._settle_before(start, leaves)

    def _settle_before(self, line: int, leaves: list[_Leaf]) -> None:
        """Each item that is still open there leaves one short line, to keep the rest inside it."""
        above = [leaf for leaf in leaves if _start(leaf.tokens[0]) < line]
        self.settled += self._paragraphs(above, self._env)
        first = leaves[len(above)] if len(above) < len(leaves) else None
        items = [each for each in first.parents if each.tag == "li"] if first else []
        begun = sorted({_start(each) for each in items if _start(each) < line})
        self._tail = [_empty_item(self._tail[each]) for each in begun] + self._tail[line:]
        self._drawn = len(begun) + max(0, self._drawn - line)
        self._first_line, self._gap = len(begun), first.layout.gap if first else True
        self._numbers = {
            (bisect_left(begun, _start(each)), each.level): each.meta["number"] for each in items
        }

    def _paragraphs(self, leaves: list[_Leaf], env: EnvType) -> list[Paragraph]:
        self._inline.define(dict(env["references"]))
        return [each for leaf in leaves for each in _draw(leaf, self._drawn, self._inline)]

    def _rest_of_line(self, text: str) -> list[Paragraph]:
        return [Paragraph(spans=self._inline.spans(text.strip()))] if text.strip() else []

    def _parse(self, lines: list[str], env: EnvType) -> list[_Leaf]:
        leaves: list[_Leaf] = []
        parents: list[Token] = []
        marker, gap = "", False
        tokens = _PARSER.parse("\n".join(lines) + "\n", env)
        for token in tokens:
            if token.level > len(parents) or (token.nesting < 0 and token.level == len(parents)):
                leaves[-1].tokens.append(token)
                continue
            if token.nesting >= 0:
                line = _start(token)
                is_spaced = not (parents and lines[line - 1].strip("> \t"))
                gap |= self._gap if line == self._first_line else is_spaced
            quote = min(sum(each.tag == "blockquote" for each in parents), _DEEPEST)
            indent = min(sum(each.tag == "li" for each in parents), _DEEPEST - quote)
            if token.nesting > 0 and token.tag in ("blockquote", "ul", "ol", "li"):
                if token.tag == "li":
                    number = parents[-1].meta.get("next", parents[-1].attrs.get("start", 1))
                    number = self._numbers.get((line, token.level), number)
                    token.meta["number"], parents[-1].meta["next"] = number, number + 1
                    marker = f"{number}{token.markup}" if token.info else "•◦"[indent % 2]
                parents.append(token)
                continue
            # An empty item is drawn when it closes.
            if token.nesting >= 0 or (marker and token.tag == "li"):
                kind = _KINDS.get(token.type, "text")
                follows_other_kind = (
                    line > self._first_line and bool(leaves) and leaves[-1].layout.kind != kind
                )
                gap |= kind != "text" or (follows_other_kind and not marker)
                level = int(token.tag[1]) if kind == "heading" else 0
                layout = Paragraph(kind, (), gap, indent, marker, quote, level)
                if token.type == "definition":
                    token.content = "\n".join(lines[_start(token) : _end(token)])
                opening = parents[-1] if token.nesting < 0 else token
                leaves.append(_Leaf([opening], tuple(parents), layout))
                marker, gap = "", False
            if token.nesting < 0:
                parents.pop()
        return leaves


def _may_settle(tail: list[str]) -> bool:
    """Whether the last line is worth a parse. Only a fence must be noticed at once."""
    line = tail[-1]
    is_due = len(tail) % _LINES_PER_PARSE == 0 or len(tail) == _MOST_TABLE_LINES
    return is_due or _is_too_long(tail) or "```" in line or "~~~" in line


def _is_too_long(lines: list[str]) -> bool:
    return len(lines) > _MOST_LINES or sum(map(len, lines)) > _LONGEST_BLOCK


def _draw(leaf: _Leaf, drawn: int, inline: InlineReader) -> Iterator[Paragraph]:
    token, layout = leaf.tokens[0], leaf.layout
    text = "".join(each.content for each in leaf.tokens)
    if layout.kind == "table" and _end(token) > drawn:
        rows: list[list[tuple[Span, ...]]] = []
        for each in leaf.tokens:
            if each.type == "tr_open":
                rows.append([])
            elif each.type == "inline":
                rows[-1].append(inline.spans(each.content, is_cell=True))
        yield evolve(layout, cells=tuple(map(tuple, rows)))
    elif _start(token) < drawn:
        return
    elif token.type == "fence":  # The message ended on the line that opens it.
        yield evolve(layout, kind="text", spans=(Span(token.markup + token.info),))
    elif token.tag == "code":
        for line in text.removesuffix("\n").split("\n"):
            yield evolve(layout, kind="code", spans=(Span(line),))
            layout = evolve(layout, gap=False, marker="")
    elif token.type == "definition":  # Shown, since a link that is settled cannot use it.
        yield evolve(layout, spans=inline.spans(_without_markers(text).replace("[", "\\[")))
    else:
        if layout.marker and text[:4] in _BOXES:
            layout, text = evolve(layout, marker=_BOXES[text[:4]]), text[4:]
        yield evolve(layout, spans=inline.spans(text))


def _empty_item(line: str) -> str:
    """It holds an empty heading, since no later line can continue one."""
    markers = line.removesuffix(_without_markers(line))
    return f"{markers}#" if markers[-1:].isspace() else f"{markers} #"


def _without_markers(line: str) -> str:
    """Without what quotations and items have put at its start."""
    return _MARKERS.sub("", line, count=1)


def _start(token: Token) -> int:
    return token.map[0] if token.map else 0


def _end(token: Token) -> int:
    return token.map[1] if token.map else 0
