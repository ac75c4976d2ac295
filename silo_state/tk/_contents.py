"""The paragraphs in a read-only `Text`, changed a splice at a time.

Positions are worked out in whole lines only, since Tcl and Python count characters differently.
"""

import tkinter
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, groupby
from operator import attrgetter
from typing import NamedTuple

from silo_state._phrases import Translator
from silo_state.chat import Action, Paragraph, Splice
from silo_state.tk._looks import Looks
from silo_state.tk._pictures import picture
from silo_state.tk._typesetter import Run, TableLayout, Typesetter

_THUMBNAIL = (240, 160)
_TALLEST_PICTURE = 720


class _Drawn(NamedTuple):
    paragraph: Paragraph
    actions: list[Action]
    layout: TableLayout | None = None
    picture: tkinter.PhotoImage | None = None  # Tk drops an image that Python does not hold.


class Contents:
    """A click on a picture asks for it to be drawn again, through `redraw`."""

    def __init__(
        self,
        text: tkinter.Text,
        looks: Looks,
        redraw: Callable[[list[Splice]], object],
        say: Translator,
    ) -> None:
        self._say = say
        self._text, self._looks, self._redraw = text, looks, redraw
        self._typesetter = Typesetter(looks)
        self._drawn: list[_Drawn] = []
        self._line_counts: list[int] = []
        self._enlarged: set[bytes] = set()
        text.tag_add("gap", "1.0", "end")  # The last line, which is always empty.

    def __len__(self) -> int:
        return len(self._drawn)

    def __getitem__(self, position: int) -> Paragraph:
        return self._drawn[position].paragraph

    def paragraphs(self) -> list[Paragraph]:
        return [each.paragraph for each in self._drawn]

    def splice(self, splice: Splice) -> None:
        text, replaced = self._text, slice(splice.start, splice.start + splice.removed)
        old = self._drawn[replaced]
        first = self.line_of(splice.start)
        end = first + sum(self._line_counts[replaced])
        # Tk would sweep the selection and the marks out of lines that are set again.
        selection = [str(each) for each in text.tag_ranges("sel")]
        marks = {str(name): text.index(name) for name in text.mark_names()}
        text.configure(state="normal")
        text.delete(f"{first}.0", f"{end}.0")
        self._drawn[replaced], counts = self._insert(first, splice.paragraphs)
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
        if position < len(self) / 2:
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
        for action in self._drawn[position].actions:
            end = (text.tag_nextrange("action", end) or ["end"])[-1]
            if text.compare(index, "<", end):
                return action
        return None

    def _again(self, is_wanted: Callable[[_Drawn], object]) -> list[Splice]:
        found = enumerate(self._drawn)
        return [Splice(at, 1, (each.paragraph,)) for at, each in found if is_wanted(each)]

    def _insert(
        self, first: int, paragraphs: Iterable[Paragraph]
    ) -> tuple[list[_Drawn], list[int]]:
        text = self._text
        new, counts, all_runs = [], [], []
        for paragraph in paragraphs:
            drawn, runs = self._set(paragraph)
            new.append(drawn)
            counts.append(sum(run.text.count("\n") for run in runs))
            all_runs += runs
        # Tk's time goes on each change of tags, so neighbours that look alike are joined.
        arguments: list[object] = []
        for tags, alike in groupby(all_runs, attrgetter("tags")):
            arguments += ["".join([run.text for run in alike]), tags]
        if arguments:
            text.tk.call(text, "insert", f"{first}.0", *arguments)
        for drawn, last in zip(new, accumulate(counts), strict=True):
            if drawn.picture:
                at = f"{first + last - 1}.0"
                tags = text.tag_names(at)
                text.image_create(at, image=drawn.picture, pady=2)
                for tag in (*tags, "action"):
                    text.tag_add(tag, at)
        return new, counts

    def _set(self, paragraph: Paragraph) -> tuple[_Drawn, list[Run]]:
        typesetter, data = self._typesetter, paragraph.image
        if data and (shown := picture(self._text, data, self._room_for(paragraph))):
            runs = typesetter.runs(Paragraph(gap=paragraph.gap, indent=paragraph.indent))
            hint = self._say("Make smaller") if data in self._enlarged else self._say("Enlarge")
            action = Action(hint, partial(self._toggle_size, data), hint)
            return _Drawn(paragraph, [action], picture=shown), runs
        layout = typesetter.lay_out(paragraph) if paragraph.cells else None
        runs = typesetter.runs(paragraph, layout)
        actions = [action for action, _ in groupby(run.action for run in runs) if action]
        return _Drawn(paragraph, actions, layout), runs

    def _room_for(self, image: Paragraph) -> tuple[int, int]:
        width = max(self._typesetter.width - image.indent * self._looks.step, 40)
        if image.image in self._enlarged:
            return width, _TALLEST_PICTURE
        return min(width, _THUMBNAIL[0]), _THUMBNAIL[1]

    def _toggle_size(self, data: bytes) -> None:
        self._enlarged ^= {data}
        self._redraw(self._again(lambda drawn: drawn.paragraph.image == data))
