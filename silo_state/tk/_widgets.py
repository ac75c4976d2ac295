"""Small flat widgets that look the same on every platform."""

import tkinter
from collections.abc import Callable
from functools import partial

from silo_state.chat import Action
from silo_state.tk._theme import font, paint, showable

# A button's text, its ground, its ground under the pointer, and its outline.
_LOOKS = {
    "plain": ("text", "background", "border", "border"),
    "primary": ("background", "accent", "accent", "accent"),
    "flat": ("dim", "background", "surface", "background"),
    "choice": ("text", "background", "surface", "background"),
    "disabled": ("dim", "surface", "surface", "surface"),
}


def perform(widget: tkinter.Misc, action: Action) -> None:
    if action.copies is not None:
        widget.clipboard_clear()
        widget.clipboard_append(showable(action.copies))
    action.run()


def label(
    master: tkinter.Misc, text: str = "", colour: str = "text", *styles: str
) -> tkinter.Label:
    made = tkinter.Label(master, text=showable(text), anchor="w", justify="left", padx=0, bd=0)
    made.configure(font=font(made, *styles))
    return paint(made, foreground=colour)


def wrapping(made: tkinter.Label) -> tkinter.Label:
    """For a label that fills its master's width."""
    made.configure(width=1)
    made.bind("<Configure>", lambda event: made.configure(wraplength=event.width - 12), add=True)
    return made


class Hint:
    """A tooltip, which exists only while it shows."""

    def __init__(self, widget: tkinter.Misc) -> None:
        self._widget = widget
        self._window: tkinter.Toplevel | None = None
        self._text = ""
        for sequence in ("<Leave>", "<FocusOut>", "<Unmap>"):
            widget.bind(sequence, lambda _: self.show(""), add=True)

    def show(self, text: str, x: int = 0, y: int = 0) -> None:
        if text == self._text:
            return
        if self._window:
            self._window.destroy()
        self._text, self._window = text, None
        if text:
            widget = self._widget
            self._window = window = paint(tkinter.Toplevel(widget), background="border")
            window.overrideredirect(True)
            words = paint(label(window, text[:600]), background="surface")
            words.configure(wraplength=420, padx=6, pady=3)
            words.pack(padx=1, pady=1)
            left = min(widget.winfo_rootx() + x, widget.winfo_vrootwidth() - words.winfo_reqwidth())
            window.geometry(f"+{left}+{widget.winfo_rooty() + y + 4}")


class Button(tkinter.Label):
    """A label, since macOS does not let a button be coloured. A click gives it no focus."""

    def __init__(self, master: tkinter.Misc, action: Action, look: str = "") -> None:
        super().__init__(master, font="TkDefaultFont", justify="left", bd=0, highlightthickness=1)
        self.configure(padx=5 if look in ("flat", "choice") else 10, pady=3)
        self.show(action, look)
        self._hint = Hint(self)
        self.bind("<Enter>", partial(self._hover, True))
        self.bind("<Leave>", partial(self._hover, False), add=True)
        self.bind("<FocusIn>", partial(self._hover, True))
        self.bind("<FocusOut>", partial(self._hover, False), add=True)
        self.bind("<ButtonRelease-1>", self._released)
        self.bind("<space>", self.invoke)
        self.bind("<Return>", self.invoke)

    def show(self, action: Action, look: str = "") -> None:
        self._action, self._look = action, look or ("primary" if action.is_primary else "plain")
        text, ground, _, outline = _LOOKS[self._look]
        is_enabled = look != "disabled"
        self.configure(text=showable(action.label), takefocus=is_enabled)
        self.configure(cursor="hand2" if is_enabled else "")
        paint(
            self,
            foreground=text,
            background=ground,
            highlightbackground=outline,
            highlightcolor="text",
        )

    def invoke(self, *_: object) -> str:
        self._hint.show("")
        if self._look != "disabled":
            perform(self, self._action)
        return "break"

    def _hover(self, is_over: bool, event: object) -> None:
        _, ground, hover_ground, _ = _LOOKS[self._look]
        paint(self, background=hover_ground if is_over else ground)
        self._hint.show(self._action.hint if is_over else "", 0, self.winfo_height())

    def _released(self, event: "tkinter.Event[tkinter.Label]") -> None:
        if 0 <= event.x < self.winfo_width() and 0 <= event.y < self.winfo_height():
            self.invoke()


def button(master: tkinter.Misc, text: str, run: Callable[[], object], look: str = "") -> Button:
    return Button(master, Action(text, run), look)


class Flow(tkinter.Frame):
    """Lays buttons out in as many lines as they need."""

    def __init__(self, master: tkinter.Misc, gap: int = 6) -> None:
        super().__init__(master)
        self._gap = gap
        paint(self).bind("<Configure>", self.arrange)

    def arrange(self, *_: object) -> None:
        width = self.winfo_width() if self.winfo_width() > 1 else 320
        x = y = bottom = 0
        for child in self.winfo_children():
            if isinstance(child, Button):
                child.configure(wraplength=max(width - 24, 40))
                if x and x + child.winfo_reqwidth() > width:
                    x, y = 0, bottom + self._gap
                child.place(x=x, y=y)
                x += child.winfo_reqwidth() + self._gap
                bottom = max(bottom, y + child.winfo_reqheight())
        self.configure(height=max(bottom, 1))


def traverse(text: tkinter.Text, is_forward: bool, *_: object) -> str:
    """Do as Tab does in other widgets; a `Text` keeps that key for itself."""
    if other := text.tk_focusNext() if is_forward else text.tk_focusPrev():
        text.tk.call("tk::TabToWindow", other)
    return "break"


def reveal(widget: tkinter.Widget, is_shown: object) -> None:
    """For a widget that has been given its place in a grid."""
    if is_shown and not widget.winfo_manager():
        widget.grid()
    elif not is_shown and widget.winfo_manager():
        widget.grid_remove()
        if not widget.master.grid_slaves():  # An emptied grid would keep its last size.
            widget.master.configure({"height": 1})
