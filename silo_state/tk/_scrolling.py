"""A slim scroll bar, and a frame that grows with its content as far as a limit."""

import tkinter
from collections.abc import Callable
from typing import Any

from silo_state.tk._theme import line_height, paint


def is_wheel_up(event: "tkinter.Event[Any]") -> bool:
    """Under X11, Tk 8 reports the wheel as two buttons."""
    return event.num == 4 or event.delta > 0


class Thumb(tkinter.Frame):
    """Lies over its master's right or bottom edge while there is more to see."""

    def __init__(
        self, master: tkinter.Misc, move_to: Callable[[float], object], *, is_sideways: bool = False
    ) -> None:
        super().__init__(master, cursor="arrow")
        self._move_to, self._is_sideways = move_to, is_sideways
        self._first = self._hidden = self._travel = 0.0
        self._grip = (0, 0.0)
        paint(self, background="border")
        self.bind("<Enter>", lambda _: paint(self, background="dim"))
        self.bind("<Leave>", lambda _: paint(self, background="border"))
        self.bind("<Button-1>", self._gripped)
        self.bind("<B1-Motion>", self._dragged)

    def set(self, first: float, last: float) -> None:
        first, last = float(first), float(last)  # Tk passes strings.
        self._first, self._hidden = first, 1 - (last - first)
        if self._hidden < 0.001:
            self.place_forget()
            return
        self._travel = min(self._hidden, 0.92)
        start, length = first / self._hidden * self._travel, 1 - self._travel
        if self._is_sideways:
            self.place(rely=1, y=-1, anchor="sw", height=6, relx=start, relwidth=length)
        else:
            self.place(relx=1, x=-1, anchor="ne", width=6, rely=start, relheight=length)

    def _along(self, x: int, y: int) -> int:
        return x if self._is_sideways else y

    def _gripped(self, event: "tkinter.Event[tkinter.Frame]") -> None:
        self._grip = self._along(event.x_root, event.y_root), self._first

    def _dragged(self, event: "tkinter.Event[tkinter.Frame]") -> None:
        gripped_at, first = self._grip
        track = self._travel * self._along(self.master.winfo_width(), self.master.winfo_height())
        moved = self._along(event.x_root, event.y_root) - gripped_at
        self._move_to(first + moved / track * self._hidden)


class Scroller(tkinter.Frame):
    """Shows `inner`, at a height of at most so many `lines`."""

    def __init__(self, master: tkinter.Misc, lines: int) -> None:
        super().__init__(master, height=1)
        self._lines, self._top = lines, 0
        self.inner = paint(tkinter.Frame(paint(self)))
        self.inner.place(relwidth=1)
        self.on_scrolled: Callable[[], object] = lambda: None
        self._thumb = Thumb(self, lambda at: self._scroll(round(at * self.inner.winfo_height())))
        # Never shown: its name is a bind tag for all that is inside, and dies with us.
        self._ears = tkinter.Frame(self)
        self._ears.bind("<FocusIn>", self._focused)
        for sequence in ("<MouseWheel>", "<Button-4>", "<Button-5>"):
            self._ears.bind(sequence, self._wheeled)
        if tkinter.TkVersion >= 9:
            self._ears.bind("<TouchpadScroll>", self._swiped)
        self.inner.bind("<Configure>", self._fit)
        self.bind("<Configure>", lambda _: self._scroll(self._top))

    def adopt(self, widget: tkinter.Misc) -> None:
        """Have the wheel and the focus scroll to what has been put inside."""
        widget.bindtags((*widget.bindtags(), str(self._ears)))
        for child in widget.winfo_children():
            self.adopt(child)

    def pixels_outside(self) -> tuple[int, int]:
        """How much is above the view, and how much below."""
        return self._top, max(0, self.inner.winfo_reqheight() - self._top - self.winfo_height())

    def _fit(self, _: object) -> None:
        self.configure(height=min(self.inner.winfo_reqheight(), self._lines * line_height(self)))
        self._scroll(self._top)

    def _scroll(self, top: int) -> None:
        whole, shown = self.inner.winfo_reqheight(), self.winfo_height()
        self._top = max(0, min(top, whole - shown))
        self.inner.place(y=-self._top)
        self._thumb.set(self._top / whole, (self._top + shown) / whole)
        self.on_scrolled()

    def _wheeled(self, event: "tkinter.Event[tkinter.Frame]") -> str | None:
        return self._scroll_by(line_height(self) * (-2 if is_wheel_up(event) else 2), event.widget)

    def _swiped(self, event: "tkinter.Event[tkinter.Frame]") -> str | None:
        """The delta's low 16 bits are the signed number of pixels upwards."""
        upwards = (event.delta + 0x8000) % 0x10000 - 0x8000
        return self._scroll_by(-upwards, event.widget)

    def _scroll_by(self, pixels: int, under_pointer: tkinter.Misc) -> str | None:
        if isinstance(under_pointer, tkinter.Text) and under_pointer.yview() != (0, 1):
            return None
        before = self._top
        self._scroll(before + pixels)
        return "break" if self._top != before else None

    def _focused(self, event: "tkinter.Event[tkinter.Frame]") -> None:
        if not isinstance(event.widget, tkinter.Frame):  # Those above the focus are told too.
            top = event.widget.winfo_rooty() - self.inner.winfo_rooty()
            lowest = top + event.widget.winfo_height() - self.winfo_height()
            self._scroll(min(top, max(self._top, lowest)))
