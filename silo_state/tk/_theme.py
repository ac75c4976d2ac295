"""The app's colours and fonts, on classic widgets, which need no ttk style of ours."""

import re
import tkinter
from tkinter import ttk
from typing import TypeVar
from weakref import WeakKeyDictionary

from silo_state._toolkits.colours import Rgb, colours

W = TypeVar("W", bound=tkinter.Misc)

_roles: WeakKeyDictionary[tkinter.Misc, dict[str, str]] = WeakKeyDictionary()
_UNSHOWABLE = re.compile("[\0\ud800-\udfff]")


def palette(widget: tkinter.Misc) -> dict[str, str]:
    """From `tk_setPalette` if the app has called that, and else from its ttk theme."""
    root, style = widget.nametowidget("."), ttk.Style(widget)

    def rgb(name: object) -> Rgb:
        red, green, blue = widget.winfo_rgb(str(name))
        return red >> 8, green >> 8, blue >> 8

    def is_light(colour: Rgb) -> bool:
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
    return colours(ground, text, accents, accents)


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
