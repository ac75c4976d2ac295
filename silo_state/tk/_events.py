"""Listening to events, and stopping, with the app's own bindings left as they are."""

import tkinter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from reactivex.disposable import Disposable


def listen(widget: tkinter.Misc, sequence: str, callback: Callable[[], object]) -> Disposable:
    """To one widget, under a bind tag of our own, which the app's `bind` cannot replace."""
    root: tkinter.Misc = widget.nametowidget(".")
    tags = widget.bindtags()
    # The command's name is unique, so it serves as the tag too.
    name = root.register(callback)
    root.tk.call("bind", name, sequence, _script(name))
    widget.bindtags((name, *tags))

    def stop() -> None:
        with suppress(tkinter.TclError):  # The widget may be gone, or the whole application.
            widget.bindtags([tag for tag in widget.bindtags() if tag != name])
        with suppress(tkinter.TclError):
            root.tk.call("bind", name, sequence, "")
            root.deletecommand(name)

    return Disposable(stop)


def listen_in_window(
    widget: tkinter.Misc, sequence: str, callback: Callable[[], object]
) -> Disposable:
    """To all that is in the widget's window, which has the window's name as a bind tag."""
    bind = partial(widget.tk.call, "bind", str(widget.winfo_toplevel()), sequence)
    script = _script(widget.register(callback))
    bind(f"+{script}")

    def stop() -> None:
        with suppress(tkinter.TclError):
            bind("\n".join(line for line in str(bind()).split("\n") if line != script))

    return Disposable(stop)


def _script(command: str) -> str:
    """Tk gathers an event's scripts before it runs any, and an earlier one may stop this one."""
    return f"if {{[info commands {command}] ne {{}}}} {command}"
