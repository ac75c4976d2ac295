"""markdown-it's blocks as paragraphs. Only the tail that a later line may change is parsed."""

import re
from collections.abc import Callable, Iterator

from attrs import evolve, frozen
from markdown_it.rules_block import StateBlock, paragraph, table
from markdown_it.token import Token
from markdown_it.utils import EnvType

from silo_state.chat._fences import Fence
from silo_state.chat._inline import InlineReader
from silo_state.chat._inline_syntax import new_parser
from silo_state.chat._values import Action, Paragraph, Span

_DEEPEST = 8
# The tail is drawn for each chunk, so a longer block is ended early.
_LONGEST_BLOCK = 8000
_MOST_LINES = 120
_MOST_TABLE_LINES = 42
_MOST_COLUMNS = 30

_ITEM = re.compile(r"(?:[-+*]|\d{1,9}[.)])(?=\s|$)")
_MARKERS = re.compile(rf"(?:[ \t>]|{_ITEM.pattern})*")
_HALF_FENCE = re.compile(r"``?|~~?|```[^`]*|~~~.*")
_BOXES = {"[ ] ": "☐", "[x] ": "☑", "[X] ": "☑"}
_KINDS = {"heading_open": "heading", "table_open": "table", "hr": "rule", "fence": "code_header"}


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
    def __init__(self, link: Callable[[str], Action | None]) -> None:
        self._inline = InlineReader(link)
        self.settled: list[Paragraph] = []
        # The lines of the last top-level block or item, but for the code in its fences.
        # The first `_drawn` of them are settled, and stay only as the parser's context.
        self._tail: list[str] = []
        self._drawn = 0
        # If the tail is an item of a list: its number, and whether it has space above it.
        self._number: int | None = None
        self._gap = True
        self._env: EnvType = {"references": {}}
        self._fence: Fence | None = None
        self._was_cut = False

    def read(self, line: str, *, is_cut: bool) -> int:
        """Take a line, or a piece of one. Gives how many of `settled` stay as they were."""
        kept, fence = len(self.settled), self._fence
        if fence and (code := self._code_in(line)) is not None:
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
            code = self._code_in(line) if line.strip() else ""
            if code is not None and not is_last:
                return kept, fence.preview(code, is_last=False)
            kept = fence.start
            closed = [fence.header(is_closed=True, last_line=code or ""), *self.settled[kept + 1 :]]
            if code is not None:
                return kept, closed + fence.preview(code, is_last=True)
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

    def _code_in(self, line: str) -> str | None:
        """None if `line` ends the fence."""
        if self._was_cut:
            return line
        indent = self._tail[-1].partition("```")[0]
        if not indent.strip(" ") and line.startswith(indent) and "```" not in line:
            return line.removeprefix(indent)  # Or all of a long item would be parsed for each.
        last = self._parse([*self._tail, line], {})[-1].tokens[0]
        is_code = last.type == "fence" and _start(last) < self._drawn and last.content
        return last.content[:-1] if is_code else None

    def _settle(self, *, is_cut: bool) -> None:
        """Settle all before the last top-level block or item, and that too if it is too long."""
        lines = self._tail
        leaves = self._parse(lines, self._env)
        if not leaves:
            self._settle_before(len(lines), leaves)
            return
        last, token = leaves[-1], leaves[-1].tokens[0]
        outermost = next(each for each in (*last.parents, token) if each.tag not in ("ul", "ol"))
        block = lines[_start(outermost) :]
        is_table = outermost.tag == "table" and _end(token) == len(lines)
        if token.type == "fence" and _start(token) == len(lines) - 1:
            self.settled += self._paragraphs(leaves[:-1], self._env)
            self._drawn = len(lines)
            self._settle_before(_start(outermost), leaves)
            self._fence = Fence(last.layout, len(self.settled), token.markup, token.info)
            self.settled.append(self._fence.header(is_closed=False))
        elif is_cut:
            self._settle_before(len(lines), leaves)
        elif is_table and (len(block) >= _MOST_TABLE_LINES or _is_too_long(block)):
            self._settle_before(len(lines), leaves)
            self._tail, self._drawn = block[:2], 2  # The next rows go under the same heading.
        elif not _is_too_long(block):
            self._settle_before(_start(outermost), leaves)
        elif _start(token) > max(_start(outermost), self._drawn):
            self._settle_before(_start(token), leaves)
        else:
            self._settle_before(len(lines), leaves)

    def _settle_before(self, line: int, leaves: list[_Leaf]) -> None:
        above = [leaf for leaf in leaves if _start(leaf.tokens[0]) < line]
        self.settled += self._paragraphs(above, self._env)
        self._tail, self._drawn = self._tail[line:], max(0, self._drawn - line)
        self._number, self._gap = None, True
        if len(above) < len(leaves):
            first = leaves[len(above)]
            self._gap = first.layout.gap
            if first.parents[1:] and _start(first.parents[1]) == line:
                self._number = first.parents[1].meta.get("number")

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
        if self._number is not None and tokens[0].tag == "ol":
            tokens[0].attrs["start"] = self._number
        for token in tokens:
            if token.level > len(parents) or (token.nesting < 0 and token.level == len(parents)):
                leaves[-1].tokens.append(token)
                continue
            if token.nesting >= 0:
                line = _start(token)
                gap |= not (parents and lines[line - 1].strip("> \t")) if line else self._gap
            quote = min(sum(each.tag == "blockquote" for each in parents), _DEEPEST)
            indent = min(sum(each.tag == "li" for each in parents), _DEEPEST - quote)
            if token.nesting > 0 and token.tag in ("blockquote", "ul", "ol", "li"):
                if token.tag == "li":
                    number = parents[-1].meta.get("next", parents[-1].attrs.get("start", 1))
                    token.meta["number"], parents[-1].meta["next"] = number, number + 1
                    marker = f"{number}{token.markup}" if token.info else "•◦"[indent % 2]
                parents.append(token)
                continue
            # An empty item is drawn when it closes.
            if token.nesting >= 0 or (marker and token.tag == "li"):
                kind = _KINDS.get(token.type, "text")
                follows_other_kind = bool(leaves) and leaves[-1].layout.kind != kind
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
    follows_blank = len(tail) > 1 and not tail[-2].strip()
    may_begin_block = _ITEM.match(line) or (follows_blank and line[:1].strip())
    is_long = len(tail) == _MOST_TABLE_LINES or _is_too_long(tail)
    return bool(may_begin_block) or is_long or "```" in line or "~~~" in line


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


def _without_markers(line: str) -> str:
    """Without what quotations and items have put at its start."""
    return _MARKERS.sub("", line, count=1)


def _start(token: Token) -> int:
    return token.map[0] if token.map else 0


def _end(token: Token) -> int:
    return token.map[1] if token.map else 0
