"""Paragraphs in a read-only `Text`, changed a splice at a time.

Positions are worked out in whole lines only, since Tcl and Python count characters differently.
"""

import tkinter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from silo_state.chat import Action, Paragraph, Splice
from silo_state.tk._actions import ActionKeys
from silo_state.tk._scrolling import Thumb
from silo_state.tk._theme import line_height, paint
from silo_state.tk._typesetter import Typesetter


class _DrawnParagraph(NamedTuple):
    paragraph: Paragraph
    lines: int
    actions: list[Action]
    picture: tkinter.PhotoImage | None  # Tk drops an image that Python does not hold.


class Page(tkinter.Frame):
    """With `most_lines` it is as tall as its text, up to that. Without, it follows its end."""

    def __init__(self, master: tkinter.Misc, most_lines: float = 0, margin: int = 12) -> None:
        super().__init__(master, width=320, height=1 if most_lines else 240)
        self._most_lines = most_lines
        self._is_following = not most_lines
        self._drawn: list[_DrawnParagraph] = []
        self.on_scrolled: Callable[[], object] = lambda: None
        self._text = text = tkinter.Text(paint(self), font="TkDefaultFont", wrap="word")
        text.configure(state="disabled", takefocus=True, bd=0, highlightthickness=0)
        text.configure(
            padx=margin - 7, pady=0, tabstyle="wordprocessor", yscrollcommand=self._scrolled
        )
        paint(text, foreground="text", selectforeground="background", selectbackground="link")
        paint(text, inactiveselectbackground="dim")
        # Clear of the thumb, or each move of that would have every line drawn again.
        text.place(x=7, width=-14, relwidth=1, relheight=1)
        self._thumb = Thumb(self, text.yview_moveto)
        self._typesetter = Typesetter(text)
        text.tag_add("gap", "1.0", "end")  # The last line, which is always empty.
        ActionKeys(text, self._action_at)
        text.bind("<Configure>", self._resized)
        text.bind("<<ThemeChanged>>", self._restyle, add=True)

    def show(self, paragraphs: Sequence[Paragraph]) -> None:
        if list(paragraphs) != [each.paragraph for each in self._drawn]:
            self.apply([Splice(0, len(self._drawn), tuple(paragraphs))])

    def apply(self, splices: Iterable[Splice]) -> None:
        self._note_following()
        self._edit(splices)

    def lines_outside(self) -> tuple[int, int]:
        """How many paragraphs begin above the view, and how many end below it."""
        text, height = self._text, self._text.winfo_height()
        top, bottom = text.index("@0,0"), text.index(f"@0,{height}")
        first, last = (int(index.split(".")[0]) for index in (top, bottom))
        opening, closing = text.bbox(f"{first}.0"), text.dlineinfo(f"{last}.end")
        if not opening or opening[1] < 0:
            first += 1
        if not closing or closing[1] + closing[3] > height:
            last -= 1
        ends = list(accumulate((each.lines for each in self._drawn), initial=0))
        return sum(end + 1 < first for end in ends[:-1]), sum(end > last for end in ends[1:])

    def _edit(self, splices: Iterable[Splice]) -> None:
        text = self._text
        top = place = text.index("@0,0")
        if self._drawn and self._drawn[0].paragraph.kind == "note" and top == "1.0":
            place = f"{self._line_of(1)}.0"  # Earlier rows come in under the offer of them.
        text.mark_set("place", place)
        had_place = bool(self._drawn)
        text.configure(state="normal")
        for splice in splices:
            self._splice(splice)
        text.configure(state="disabled")
        if self._most_lines:
            height = text.tk.call(text, "count", "-update", "-ypixels", "1.0", "end")
            self.configure(height=min(int(height), round(self._most_lines * line_height(self))))
        if self._is_following:
            text.see("end-1c")
        elif had_place and text.index("place") != (text.index("@0,0") if top == place else place):
            text.yview("place")

    def _splice(self, splice: Splice) -> None:
        text, stop = self._text, splice.start + splice.removed
        old = self._drawn[splice.start : stop]
        first = self._line_of(splice.start)
        end = first + sum(each.lines for each in old)
        # Tk would sweep the selection and the marks out of lines that are set again.
        selection = [str(each) for each in text.tag_ranges("sel")]
        marks = {str(name): text.index(name) for name in text.mark_names()}
        text.delete(f"{first}.0", f"{end}.0")
        line, new = first, []
        for paragraph in splice.paragraphs:
            new.append(self._insert(line, paragraph))
            line += new[-1].lines
        self._drawn[splice.start : stop] = new

        def moved(index: str) -> str:
            row, column = map(int, index.split("."))
            if row >= end:
                return f"{row + line - end}.{column}"
            return index if row < line else f"{line}.0"

        for name, index in marks.items():
            text.mark_set(name, moved(index))
        if selection:
            text.tag_add("sel", *map(moved, selection))
        if any(each.paragraph.cells for each in old):
            self._typesetter.sweep()
        if not self._drawn:
            self._is_following = not self._most_lines

    def _insert(self, line: int, paragraph: Paragraph) -> _DrawnParagraph:
        picture = self._typesetter.picture(paragraph.image) if paragraph.image else None
        bare = Paragraph(gap=paragraph.gap, indent=paragraph.indent)
        runs = self._typesetter.runs(bare if picture else paragraph)
        if runs:
            self._text.insert(f"{line}.0", *(each for run in runs for each in run[:2]))  # type: ignore[arg-type]
        if picture:
            at = f"{line + paragraph.gap}.0"
            self._text.image_create(at, image=picture)
            self._text.tag_add(runs[-1].tags[0], at)
        actions = [action for action, _ in groupby(run.action for run in runs) if action]
        return _DrawnParagraph(
            paragraph, sum(run.text.count("\n") for run in runs), actions, picture
        )

    def _line_of(self, position: int) -> int:
        """Counted from the nearer end, so that a long document costs a stream nothing."""
        if position < len(self._drawn) / 2:
            return 1 + sum(each.lines for each in self._drawn[:position])
        last = int(self._text.index("end-1c").split(".")[0])
        return last - sum(each.lines for each in self._drawn[position:])

    def _action_at(self, index: str) -> Action | None:
        text = self._text
        if "action" not in text.tag_names(index):
            return None
        line, first = int(text.index(index).split(".")[0]), 1
        for drawn in self._drawn:
            if first + drawn.lines > line:
                end = f"{first}.0"
                for action in drawn.actions:
                    end = (text.tag_nextrange("action", end) or ["end"])[-1]
                    if text.compare(index, "<", end):
                        return action
            first += drawn.lines
        return None

    def _note_following(self) -> None:
        if not self._most_lines and self._text.winfo_viewable() and self._text.winfo_height() > 8:
            self._is_following = self._text.dlineinfo("end-1c") is not None

    def _scrolled(self, first: float, last: float) -> None:
        self._thumb.set(float(first), float(last))
        self.on_scrolled()
        self._note_following()

    def _resized(self, event: "tkinter.Event[tkinter.Text]") -> None:
        width, before = event.width - 2 * int(self._text["padx"]), self._typesetter.width
        self._typesetter.width = width
        self._edit(
            Splice(position, 1, (each.paragraph,))
            for position, each in enumerate(self._drawn if width != before else ())
            if each.paragraph.cells or each.picture
        )

    def _restyle(self, _: object) -> None:
        self._typesetter.restyle()
        self._edit([Splice(0, len(self._drawn), tuple(each.paragraph for each in self._drawn))])
