"""A paragraph as runs of tagged text.

What is tagged `aside` is drawn, but never copied. `joint` says that a line goes on from the last.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from silo_state.chat import Action, Paragraph, Span
from silo_state.chat._legible import GOES_ON
from silo_state.tk._looks import CODE_KINDS, GROUNDS, Block, Columns, Letters, Looks
from silo_state.tk._theme import showable

_STYLES = {"heading": ("bold",), "note": ("dim",), "code_header": ("dim",), "error": ("red",)}
_STYLES |= dict.fromkeys(CODE_KINDS, ("code",))
_SCALES = {1: 1.4, 2: 1.2, 3: 1.1}
_DEEPEST = 8
_LONGEST_LINE = 3000
_LONGEST_MEASURED = 500


class Run(NamedTuple):
    text: str
    tags: tuple[str, ...]
    action: Action | None = None


class TableLayout(NamedTuple):
    columns: Columns
    least_width: int
    """In less room than this the table is stacked."""


class Typesetter:
    def __init__(self, looks: Looks) -> None:
        self._looks = looks
        self.width = 320

    def runs(self, paragraph: Paragraph, layout: TableLayout | None = None) -> list[Run]:
        """They end with a line break."""
        gap = []
        if paragraph.gap:
            gap = [Run("\n", ("gap",))]
            if paragraph.kind in ("user", "heading"):
                gap.append(Run("\n", ("gap", "aside")))
        if paragraph.kind == "rule":
            return [*gap, Run("\n", ("rule",))]
        body = self._table(paragraph, layout) if layout else self._line(paragraph)
        return [*gap, *_in_short_lines(body)]

    def lay_out(self, table: Paragraph) -> TableLayout:
        """In columns, of which the last may wrap; or, with no room for that, a line for a cell."""
        step = self._looks.step
        widths = [0] * max(1, *map(len, table.cells))
        for number, row in enumerate(table.cells):
            for column, cell in enumerate(row):
                width = self._measure(cell, () if number else ("bold",))
                widths[column] = max(widths[column], width + step)
        left = min(table.indent, _DEEPEST) * step
        starts = tuple(accumulate(widths[:-1], initial=left))
        least_width = starts[-1] + min(widths[-1], 9 * step)
        if least_width <= self.width:
            return TableLayout(Columns(starts, starts[-1]), least_width)
        return TableLayout(Columns((left,), left + step), least_width)

    def _line(self, paragraph: Paragraph) -> list[Run]:
        kind, tag = paragraph.kind, self._looks.tag
        styles: tuple[str, ...] = _STYLES.get(kind, ())
        if paragraph.quote:
            styles += ("dim", "italic")
        marker = _marker(paragraph)
        depth = min(paragraph.indent + max(paragraph.quote - 1, 0), _DEEPEST)
        if depth and paragraph.marker and kind != "row":
            depth -= 1  # A list's marker hangs in its last step.
        tags: tuple[str, ...] = (tag(Block(kind, depth, len(marker))),)
        if _is_aside(paragraph):
            tags += ("aside",)
        runs = []
        if marker:
            aside = () if paragraph.marker and kind != "row" else ("aside",)
            runs.append(Run(marker + "\t", (*tags, tag(Letters(("dim",))), *aside)))
        scale = _SCALES.get(paragraph.level, 1) if kind == "heading" else 1
        spans = paragraph.spans
        if spans[:1] == (GOES_ON,):
            runs += self._spans(spans[:1], (*tags, "aside", "joint"), styles)
            spans = spans[1:]
        runs += self._spans(spans, tags, styles, scale, has_ground=kind in GROUNDS)
        runs.append(Run("\n", (*tags, tag(Letters(styles, scale)))))
        padding = [Run("\n", (*tags, "gap", "aside"))] if kind in ("user", "error") else []
        return padding + runs + padding

    def _spans(
        self,
        spans: Iterable[Span],
        block: tuple[str, ...],
        styles: tuple[str, ...] = (),
        scale: float = 1,
        *,
        has_ground: bool = False,
    ) -> Iterator[Run]:
        last = None
        for span in spans:
            if not span.text:
                continue
            if last and span.action and span.action is not last:
                yield Run(" ", block)  # Each action is found by its own range of the tag.
            last = span.action
            is_boxed = "code" in span.styles and not has_ground
            tags = (*block, self._looks.tag(Letters(span.styles + styles, scale, is_boxed)))
            if last:
                tags += ("action",) if last.copies is None else ("action", "aside")
            yield Run(showable(span.text), tags, last)

    def _table(self, table: Paragraph, layout: TableLayout) -> Iterator[Run]:
        block = (self._looks.tag(layout.columns),)
        plain = (*block, self._looks.tag(Letters()))
        heading, *rows = table.cells
        fits = layout.least_width <= self.width
        for number, row in enumerate(table.cells if fits else rows or [heading]):
            is_heading = number == 0 and (fits or not rows)
            for column, cell in enumerate(row):
                if not fits and rows and column < len(heading) and heading[column]:
                    yield from self._spans([*heading[column], Span(":  ")], block, ("dim",))
                for run in self._spans(cell, block, ("bold",) if is_heading else ()):
                    # A cell's further lines go on under its first.
                    under = "\n" + "\t" * column if fits else "\n"
                    yield Run(run.text.replace("\n", under), run.tags, run.action)
                yield Run("\t" if fits and column < len(row) - 1 else "\n", plain)
            if fits:
                yield Run("\n", ("rule" if is_heading else "faint", "aside"))
            else:
                yield Run("\n", ("rule",))

    def _measure(self, cell: Iterable[Span], styles: tuple[str, ...]) -> int:
        """The width of its widest line."""
        widths = [0]
        for span in cell:
            look = Letters(span.styles + styles)
            first, *others = showable(span.text[:_LONGEST_MEASURED]).split("\n")
            widths[-1] += self._looks.width(first, look)
            widths += [self._looks.width(line, look) for line in others]
        return max(widths)


def _marker(paragraph: Paragraph) -> str:
    if paragraph.marker:
        return paragraph.marker
    if paragraph.kind == "row":
        return " "  # One that does not open lines up with the rest.
    return "❝" if paragraph.quote and paragraph.kind == "text" else ""


def _is_aside(paragraph: Paragraph) -> bool:
    """A header over code or an offer to show more is the panel's own, unless it names a place."""
    if paragraph.kind not in ("code_header", "note"):
        return False
    actions = [span.action for span in paragraph.spans if span.text.strip()]
    if any(each and each.hint and each.copies is None for each in actions):
        return False
    return paragraph.kind == "code_header" or all(actions)


def _in_short_lines(runs: Iterable[Run]) -> Iterator[Run]:
    """To show any part of a line Tk lays out all before it, so a very long one is broken."""
    room = _LONGEST_LINE
    for run in runs:
        text, start = run.text, 0
        while len(text) - start > room:
            stop = start + room
            if ending := text.rfind("\n", start, stop) + 1:
                yield run._replace(text=text[start:ending])
            else:
                ending = text.rfind(" ", max(start, stop - 80), stop) + 1 or stop
                yield run._replace(text=text[start:ending])
                yield Run("\n", (*run.tags, "aside"), run.action)
            start, room = ending, _LONGEST_LINE
        yield run._replace(text=text[start:]) if start else run
        _, newline, tail = text[start:].rpartition("\n")
        room = (_LONGEST_LINE if newline else room) - len(tail)
