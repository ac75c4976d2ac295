"""`silo-state chat`: a chat panel in a window of its own."""

import gc
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import closing
from threading import Event
from typing import Protocol

from silo_state import InstalledAgent, UsageError
from silo_state._cli.conversations import Conversations, Dialogs

_QT_REMEDY = "install 'silo-state[qt]' and a binding, such as PySide6"


class _Window(Dialogs, Protocol):
    def run(self, conversations: Conversations, is_over: Callable[[], bool]) -> None:
        """Show the open conversation, until the window is closed or `is_over`.

        It polls that, since Python handles no signal while a toolkit's loop is idle.
        """


def chat(
    agents: Sequence[InstalledAgent], toolkit: str | None, cwd: str | None, *, is_new: bool
) -> None:
    window = _open_window(toolkit)  # First, so that no agent is started if there can be none.
    conversations = Conversations(agents, os.path.realpath(cwd or "."), window, is_new=is_new)
    # Raised inside a toolkit's callback, `KeyboardInterrupt` would be printed and forgotten.
    interrupted = Event()
    before = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    gc.freeze()  # Or each full collection would stall the window to walk the toolkit's objects.
    try:
        with closing(conversations):
            window.run(conversations, interrupted.is_set)
    finally:
        gc.unfreeze()
        signal.signal(signal.SIGINT, before)
    if interrupted.is_set():
        raise KeyboardInterrupt


def _open_window(toolkit: str | None) -> _Window:
    if toolkit != "tk":
        try:
            from silo_state._cli.qt_window import QtWindow
        except ImportError as error:
            if toolkit:
                raise UsageError(f"Qt cannot be loaded ({error}): {_QT_REMEDY}.") from error
        else:
            return QtWindow()
    try:
        from silo_state._cli.tk_window import TkWindow
    except ImportError as error:
        raise UsageError(f"This Python has no tkinter. To use Qt, {_QT_REMEDY}.") from error
    return TkWindow()
