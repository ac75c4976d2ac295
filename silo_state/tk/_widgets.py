"""What the parts are made of: the app's look, and flat widgets that are alike on every platform."""

import re
import tkinter
from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter
from tkinter import ttk
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from reactivex import operators
from reactivex.disposable import Disposable

from silo_state import SessionStore
from silo_state.chat import Action, ChatModel, ChatState, colours
from silo_state.tk._attach import attach, dispose_with

W = TypeVar("W", bound=tkinter.Misc)

_roles: WeakKeyDictionary[tkinter.Misc, dict[str, str]] = WeakKeyDictionary()
_colours = lru_cache(maxsize=8)(colours)  # Each of a panel's many widgets asks for the same.
_UNSHOWABLE = re.compile("[\0\ud800-\udfff]")
# A frame of this name is never shown. Its bindings are those of all the keys in its master.
PANEL_KEYS = "silo_state_keys"
_READING = "<Up> <Down> <Left> <Right> <Prior> <Next> <Home> <End> <<SelectAll>>"
_WRITING = "<BackSpace> <Delete> <<Copy>> <<Cut>> <<Paste>> <<Undo>> <<Redo>>"
# A button's text, its ground, its ground under the pointer, and its outline.
_LOOKS = {
    "plain": ("text", "background", "border", "border"),
    "primary": ("background", "accent", "accent", "accent"),
    "flat": ("dim", "background", "surface", "background"),
    "sunk": ("dim", "surface", "border", "surface"),
    "choice": ("text", "background", "surface", "background"),
    "disabled": ("dim", "surface", "surface", "surface"),
}


def palette(widget: tkinter.Misc) -> dict[str, str]:
    """From `tk_setPalette` if the app has called that, and else from its ttk theme."""
    root, style = widget.nametowidget("."), ttk.Style(widget)

    def rgb(name: object) -> tuple[int, int, int]:
        red, green, blue = widget.winfo_rgb(str(name))
        return red >> 8, green >> 8, blue >> 8

    def is_light(colour: tuple[int, int, int]) -> bool:
        return sum(colour) > 384

    chosen = root.option_get("background", "Background")
    ground = rgb(chosen or style.lookup(".", "background") or root["background"])
    text = rgb(
        root.option_get("foreground", "Foreground") or style.lookup(".", "foreground") or "black"
    )
    # Content lies on the theme's paper, not on the grey of its dialogs.
    paper = rgb(style.lookup("Treeview", "background") or "white")
    if not chosen and is_light(paper) == is_light(ground):
        ground = paper
    if is_light(text) == is_light(ground):
        text = (0, 0, 0) if is_light(ground) else (230, 230, 230)
    # Tk has no colour for links. That of a selection serves, unless it is only a grey.
    selections = (
        root.option_get("selectBackground", "SelectBackground"),
        style.lookup(".", "selectbackground"),
    )
    accents = [each for each in map(rgb, filter(None, selections)) if max(each) - min(each) > 40]
    return _colours(ground, text, tuple(accents), tuple(accents))


def font(widget: tkinter.Misc, *styles: str, scale: float = 1) -> tuple[str, int, str]:
    named = "TkFixedFont" if "code" in styles else "TkDefaultFont"
    family = widget.tk.call("font", "actual", named, "-family")
    size = int(widget.tk.call("font", "actual", named, "-size"))
    looks = " ".join(each for each in ("bold", "italic") if each in styles)
    return str(family), round(size * scale * (0.92 if "code" in styles else 1)), looks


def line_height(widget: tkinter.Misc) -> int:
    return int(widget.tk.call("font", "metrics", "TkDefaultFont", "-linespace"))


def paint(widget: W, **roles: str) -> W:
    """Give each option the colour of that name, now and whenever the theme changes."""

    def apply(*_: object) -> None:
        found = palette(widget)
        widget.configure({option: found[role] for option, role in _roles[widget].items()})

    if widget not in _roles:
        _roles[widget] = {"background": "background"}
        widget.winfo_id()  # Until it has a window, it gets no events.
        widget.bind("<<ThemeChanged>>", apply, add=True)
    elif roles.items() <= _roles[widget].items():
        return widget
    _roles[widget] |= roles
    apply()
    return widget


def colour_of(styles: tuple[str, ...], otherwise: str = "text") -> str:
    if "found" in styles:
        return "text"
    hues = ("link", "red", "green", "yellow", "blue", "magenta", "cyan", "dim")
    return next((each for each in hues if each in styles), otherwise)


def showable(text: str) -> str:
    """Tcl refuses half of a surrogate pair, and ends a text at a null."""
    return _UNSHOWABLE.sub("\ufffd", text)


class ChatWidget(tkinter.Frame):
    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master)
        self.model: ChatModel = ChatModel.of(source)
        """The model that it draws: the one that it was given, or its own for a store."""
        self._say = self.model.say
        if self.model is not source:
            dispose_with(self, Disposable(self.model.dispose))
        attach(self.model.store, self)
        paint(self).columnconfigure(0, weight=1)

    def _watch(self, draw: Callable[[Any], Any], *names: str) -> None:
        """Call `draw` with those fields of the state, now and when they change."""
        read: Callable[[ChatState], object] = attrgetter(*names)
        values = operators.map(read)(self.model.on_state_changed)
        dispose_with(self, values.pipe(operators.distinct_until_changed()).subscribe(draw))


def keep_keys(widget: tkinter.Misc) -> None:
    """The panel's keys act before the widget's, and neither kind goes on to the app's window."""
    own, kind, *outer = widget.bindtags()
    holder: tkinter.Misc | None = widget
    while holder and PANEL_KEYS not in holder.children:
        holder = holder.master
    panel = [str(holder.children[PANEL_KEYS])] if holder else []
    kept = []
    if isinstance(widget, tkinter.Text | tkinter.Entry | tkinter.Listbox):
        kept = ["SiloStateReading"]
        for sequence in _READING.split():
            widget.bind_class("SiloStateReading", sequence, "break")
    if isinstance(widget, tkinter.Text | tkinter.Entry) and widget["state"] == "normal":
        kept.append("SiloStateWriting")
        bind = partial(widget.bind_class, "SiloStateWriting")
        for sequence in _WRITING.split():
            bind(sequence, "break")
        bind("<Key>", "if {[string is print -strict %A]} break")
        for modifier in (command_key(widget), "Control", "Alt"):
            bind(f"<{modifier}-Key>", "# A shortcut, and no letter.")
    widget.bindtags((*panel, own, kind, *kept, *outer))


def command_key(widget: tkinter.Misc) -> str:
    return "Command" if widget.tk.call("tk", "windowingsystem") == "aqua" else "Control"


def has_focus(widget: tkinter.Misc | None) -> bool:
    """Whether it has, or anything inside it."""
    return widget is not None and f"{widget.tk.call('focus')}.".startswith(f"{widget}.")


def perform(widget: tkinter.Misc, action: Action) -> None:
    if action.copies is not None:
        widget.clipboard_clear()
        widget.clipboard_append(showable(action.copies))
    action.run()


def label(
    master: tkinter.Misc, text: str = "", colour: str = "text", *styles: str, scale: float = 1
) -> tkinter.Label:
    made = tkinter.Label(master, text=showable(text), anchor="w", justify="left", padx=0, bd=0)
    made.configure(font=font(made, *styles, scale=scale))
    return paint(made, foreground=colour)


def entry(master: tkinter.Misc) -> tkinter.Entry:
    made = tkinter.Entry(master, font="TkDefaultFont", relief="flat", bd=3, highlightthickness=1)
    keep_keys(made)
    paint(made, foreground="text", insertbackground="text", highlightbackground="border")
    return paint(
        made, highlightcolor="link", selectbackground="link", selectforeground="background"
    )


def listbox(master: tkinter.Misc) -> tkinter.Listbox:
    made = tkinter.Listbox(master, font="TkDefaultFont", activestyle="none", bd=0)
    made.configure(takefocus=False, exportselection=False, selectborderwidth=0)
    paint(made, foreground="text", selectforeground="text", selectbackground="user")
    return paint(made, highlightbackground="border", highlightcolor="border")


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
        keep_keys(self)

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


def is_wheel_up(event: "tkinter.Event[Any]") -> bool:
    """Under X11, Tk 8 reports the wheel as two buttons."""
    return event.num == 4 or event.delta > 0


def swiped_up(event: "tkinter.Event[Any]") -> int:
    """A touchpad's delta has the signed number of pixels upwards in its low 16 bits."""
    return (event.delta + 0x8000) % 0x10000 - 0x8000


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
        return self._scroll_by(-swiped_up(event), event.widget)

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
