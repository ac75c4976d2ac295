"""Listening to one widget under a bind tag of our own, which the app's `bind` cannot replace."""

import tkinter
from collections.abc import Callable
from contextlib import suppress

from reactivex.disposable import Disposable


def listen(widget: tkinter.Misc, sequence: str, callback: Callable[[], object]) -> Disposable:
    root: tkinter.Misc = widget.nametowidget(".")
    tags = widget.bindtags()
    # The command's name is unique, so it serves as the tag too.
    name = root.register(callback)
    # Tk gathers an event's scripts before it runs any, and an earlier one may stop this listener.
    root.tk.call("bind", name, sequence, f"if {{[info commands {name}] ne {{}}}} {name}")
    widget.bindtags((name, *tags))

    def stop() -> None:
        with suppress(tkinter.TclError):  # The widget may be gone, or the whole application.
            widget.bindtags([tag for tag in widget.bindtags() if tag != name])
        with suppress(tkinter.TclError):
            root.tk.call("bind", name, sequence, "")
            root.deletecommand(name)

    return Disposable(stop)
