"""Paragraphs written into a read-only `Text`, a splice at a time."""

import struct
import tkinter
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, groupby
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from silo_state.chat import Action, Paragraph, Span, Splice, Translator
from silo_state.tk._formats import CODE_KINDS, GROUNDS, Block, Columns, Letters, Looks
from silo_state.tk._widgets import showable

_STYLES = {"heading": ("bold",), "note": ("dim",), "code_header": ("dim",), "error": ("red",)}
_STYLES |= dict.fromkeys(CODE_KINDS, ("code",))
_SCALES = {1: 1.4, 2: 1.2, 3: 1.1}
_DEEPEST = 8
_LONGEST_LINE = 3000
# Tk's cost for a line grows as the square of its changes of look. So a paragraph with more
# spans than ordinary prose has is set in lines of so many runs.
_CROWDED, _MOST_RUNS = 80, 32
_LONGEST_MEASURED = 500
_MOST_PIXELS = 16_000_000
_THUMBNAIL = (240, 160)
_TALLEST_PICTURE = 720


class _Run(NamedTuple):
    text: str
    tags: tuple[str, ...]
    action: Action | None = None


class _TableLayout(NamedTuple):
    columns: Columns
    least_width: int
    """In less room than this the table is stacked."""


class _Typesetter:
    """What is tagged `aside` is drawn but never copied. A `joint` goes on from the last line."""

    def __init__(self, looks: Looks) -> None:
        self._looks = looks
        self.width = 320

    def runs(self, paragraph: Paragraph, layout: _TableLayout | None = None) -> list[_Run]:
        """They end with a line break."""
        gap = []
        if paragraph.gap:
            gap = [_Run("\n", ("gap",))]
            if paragraph.kind in ("user", "heading"):
                gap.append(_Run("\n", ("gap", "aside")))
        if paragraph.kind == "rule":
            return [*gap, _Run("\n", ("rule",))]
        body: Iterable[_Run] = self._table(paragraph, layout) if layout else self._line(paragraph)
        if len(paragraph.spans) > _CROWDED:
            body = _in_simple_lines(body)
        return [*gap, *_in_short_lines(body)]

    def lay_out(self, table: Paragraph) -> _TableLayout:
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
            return _TableLayout(Columns(starts, starts[-1]), least_width)
        return _TableLayout(Columns((left,), left + step), least_width)

    def _line(self, paragraph: Paragraph) -> list[_Run]:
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
            runs.append(_Run(marker + "\t", (*tags, tag(Letters(("dim",))), *aside)))
        scale = _SCALES.get(paragraph.level, 1) if kind == "heading" else 1
        spans = paragraph.spans
        if paragraph.continues:
            runs += self._spans(spans[:1], (*tags, "aside", "joint"), styles)
            spans = spans[1:]
        runs += self._spans(spans, tags, styles, scale, has_ground=kind in GROUNDS)
        runs.append(_Run("\n", (*tags, tag(Letters(styles, scale)))))
        padding = [_Run("\n", (*tags, "gap", "aside"))] if kind in ("user", "error") else []
        return padding + runs + padding

    def _spans(
        self,
        spans: Iterable[Span],
        block: tuple[str, ...],
        styles: tuple[str, ...] = (),
        scale: float = 1,
        *,
        has_ground: bool = False,
    ) -> Iterator[_Run]:
        last = None
        for span in spans:
            if not span.text:
                continue
            if last and span.action and span.action is not last:
                yield _Run(" ", block)  # Each action is found by its own range of the tag.
            last = span.action
            is_boxed = "code" in span.styles and not has_ground
            tags = (*block, self._looks.tag(Letters(span.styles + styles, scale, is_boxed)))
            if last:
                tags += ("action",) if last.copies is None else ("action", "aside")
            yield _Run(showable(span.text), tags, last)

    def _table(self, table: Paragraph, layout: _TableLayout) -> Iterator[_Run]:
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
                    yield _Run(run.text.replace("\n", under), run.tags, run.action)
                yield _Run("\t" if fits and column < len(row) - 1 else "\n", plain)
            if fits:
                yield _Run("\n", ("rule" if is_heading else "faint", "aside"))
            else:
                yield _Run("\n", ("rule",))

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


def _in_simple_lines(runs: Iterable[_Run]) -> Iterator[_Run]:
    count = 0
    for run in runs:
        count = 0 if "\n" in run.text else count + 1
        word, space, rest = run.text.partition(" ")
        if count > _MOST_RUNS and space and not run.action:
            count = 0
            yield _Run(word + space, run.tags)
            yield _Run("\n", (*run.tags, "aside"))
            yield _Run(rest, run.tags)
        else:
            yield run


def _in_short_lines(runs: Iterable[_Run]) -> Iterator[_Run]:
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
                yield _Run("\n", (*run.tags, "aside"), run.action)
            start, room = ending, _LONGEST_LINE
        yield run._replace(text=text[start:]) if start else run
        _, newline, tail = text[start:].rpartition("\n")
        room = (_LONGEST_LINE if newline else room) - len(tail)


def _line_count(runs: Iterable[_Run]) -> int:
    return sum(run.text.count("\n") for run in runs)


def picture(master: tkinter.Misc, data: bytes, room: tuple[int, int]) -> tkinter.PhotoImage | None:
    """A PNG or GIF, shrunk to fit. A small file can claim a huge size, so that is read first."""
    with suppress(tkinter.TclError, struct.error):
        kind, layout = ("gif", "<6xHH") if data.startswith(b"GIF") else ("png", ">16xII")
        width, height = struct.unpack_from(layout, data)
        if 0 < width * height <= _MOST_PIXELS:
            whole = tkinter.PhotoImage(master=master, data=data, format=kind)
            shrink = ceil(max(width / room[0], height / room[1]))
            return whole.subsample(shrink) if shrink > 1 else whole
    return None


class _Drawn(NamedTuple):
    paragraph: Paragraph
    actions: tuple[Action, ...]
    layout: _TableLayout | None = None
    picture: tkinter.PhotoImage | None = None  # Tk drops an image that Python does not hold.


class Contents:
    """It counts whole lines only, since Tcl and Python count characters differently.

    A click on a picture asks for it to be drawn again, through `redraw`.
    """

    def __init__(
        self,
        text: tkinter.Text,
        looks: Looks,
        redraw: Callable[[list[Splice]], object],
        say: Translator,
    ) -> None:
        self._say = say
        self._text, self._looks, self._redraw = text, looks, redraw
        self._typesetter = _Typesetter(looks)
        self.drawn: list[_Drawn] = []
        self._line_counts: list[int] = []
        self._enlarged: set[bytes] = set()
        text.tag_add("gap", "1.0", "end")  # The last line, which is always empty.

    def splice(self, splice: Splice) -> None:
        text, replaced = self._text, slice(splice.start, splice.start + splice.removed)
        old = self.drawn[replaced]
        first = self.line_of(splice.start)
        end = first + sum(self._line_counts[replaced])
        # Tk would sweep the selection and the marks out of lines that are set again.
        selection = [str(each) for each in text.tag_ranges("sel")]
        marks = {str(name): text.index(name) for name in text.mark_names()}
        kept = self._runs_kept(old[0], splice.paragraphs[0]) if old and splice.paragraphs else []
        text.configure(state="normal")
        text.delete(f"{first + _line_count(kept)}.0", f"{end}.0")
        self.drawn[replaced], counts = self._insert(first, splice.paragraphs, kept)
        text.configure(state="disabled")
        self._line_counts[replaced] = counts
        new_end = first + sum(counts)

        def moved(index: str) -> str:
            row, column = map(int, index.split("."))
            if row >= end:
                return f"{row + new_end - end}.{column}"
            return index if row < new_end else f"{new_end}.0"

        for name, index in marks.items():
            text.mark_set(name, moved(index))
        if selection:
            text.tag_add("sel", *map(moved, selection))
        for each in old:
            if each.layout:
                self._looks.drop_if_unused(each.layout.columns)

    def fit_to(self, width: int) -> list[Splice]:
        """Take a new width, and tell what must be set again for it."""
        narrow, wide = sorted((width, self._typesetter.width))
        self._typesetter.width = width

        def is_outdated(drawn: _Drawn) -> bool:
            if drawn.layout:
                return narrow < drawn.layout.least_width <= wide
            return bool(drawn.picture and drawn.picture.width() > width)

        return self._again(is_outdated) if narrow != wide else []

    def tables(self) -> list[Splice]:
        """What sets each table again."""
        return self._again(attrgetter("layout"))

    def line_of(self, position: int) -> int:
        """Counted from the nearer end, so that a long document costs a stream nothing."""
        if position < len(self.drawn) / 2:
            return 1 + sum(self._line_counts[:position])
        last = int(self._text.index("end-1c").split(".")[0])
        return last - sum(self._line_counts[position:])

    def first_lines(self) -> list[int]:
        """The line on which each paragraph begins, and then the line after the last."""
        return list(accumulate(self._line_counts, initial=1))

    def action_at(self, index: str) -> Action | None:
        text = self._text
        if "action" not in text.tag_names(index):
            return None
        firsts = self.first_lines()
        position = bisect_right(firsts, int(text.index(index).split(".")[0])) - 1
        end = f"{firsts[position]}.0"
        for action in self.drawn[position].actions:
            end = (text.tag_nextrange("action", end) or ["end"])[-1]
            if text.compare(index, "<", end):
                return action
        return None

    def _again(self, is_wanted: Callable[[_Drawn], object]) -> list[Splice]:
        found = enumerate(self.drawn)
        return [Splice(at, 1, (each.paragraph,)) for at, each in found if is_wanted(each)]

    def _runs_kept(self, old: _Drawn, new: Paragraph) -> list[_Run]:
        """The whole lines with which a paragraph of many spans still begins, as it streams."""
        if len(old.paragraph.spans) <= _CROWDED or old.picture or new.image or new.cells:
            return []
        runs, count = self._typesetter.runs(new), 0
        before = self._typesetter.runs(old.paragraph, old.layout)
        for at, (was, run) in enumerate(zip(before, runs, strict=False), 1):
            if (was.text, was.tags) != (run.text, run.tags):
                break
            if run.text.endswith("\n"):
                count = at
        return runs[:count]

    def _insert(
        self, first: int, paragraphs: Iterable[Paragraph], kept: list[_Run]
    ) -> tuple[list[_Drawn], list[int]]:
        text = self._text
        new, counts, all_runs = [], [], []
        for paragraph in paragraphs:
            drawn, runs = self._set(paragraph)
            new.append(drawn)
            counts.append(_line_count(runs))
            all_runs += runs
        # Tk's time goes on each change of tags, so neighbours that look alike are joined.
        arguments: list[object] = []
        for tags, alike in groupby(all_runs[len(kept) :], attrgetter("tags")):
            arguments += ["".join([run.text for run in alike]), tags]
        if arguments:
            text.tk.call(text, "insert", f"{first + _line_count(kept)}.0", *arguments)
        for drawn, last in zip(new, accumulate(counts), strict=True):
            if drawn.picture:
                at = f"{first + last - 1}.0"
                tags = text.tag_names(at)
                text.image_create(at, image=drawn.picture, pady=2)
                for tag in (*tags, "action"):
                    text.tag_add(tag, at)
        return new, counts

    def _set(self, paragraph: Paragraph) -> tuple[_Drawn, list[_Run]]:
        typesetter, data = self._typesetter, paragraph.image
        if data and (shown := picture(self._text, data, self._room_for(paragraph))):
            runs = typesetter.runs(Paragraph(gap=paragraph.gap, indent=paragraph.indent))
            hint = self._say("Make smaller") if data in self._enlarged else self._say("Enlarge")
            action = Action(hint, partial(self._toggle_size, data), hint)
            return _Drawn(paragraph, (action,), picture=shown), runs
        layout = typesetter.lay_out(paragraph) if paragraph.cells else None
        runs = typesetter.runs(paragraph, layout)
        actions = tuple(action for action, _ in groupby(run.action for run in runs) if action)
        return _Drawn(paragraph, actions, layout), runs

    def _room_for(self, image: Paragraph) -> tuple[int, int]:
        width = max(self._typesetter.width - image.indent * self._looks.step, 40)
        if image.image in self._enlarged:
            return width, _TALLEST_PICTURE
        return min(width, _THUMBNAIL[0]), _THUMBNAIL[1]

    def _toggle_size(self, data: bytes) -> None:
        self._enlarged ^= {data}
        self._redraw(self._again(lambda drawn: drawn.paragraph.image == data))
