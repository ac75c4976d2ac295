"""Waking Tk's event loop from a transport's thread, which must never call Tk itself."""

import socket
import tkinter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import RLock
from typing import Any, cast

from reactivex.abc import DisposableBase
from reactivex.disposable import Disposable

from silo_state import Connection, SessionStore
from silo_state._toolkits import wakeups
from silo_state._toolkits.pacing import FRAME_MS
from silo_state.tk._lifetime import dispose_with


def attach(store: SessionStore | Connection, widget: tkinter.Misc) -> DisposableBase:
    """Have Tk's event loop pump a connection, or a store's, until disposed of or that closes.

    Destroying `widget` disposes of it too. Off the store's thread it raises `UsageError`.
    Attachments to one connection are counted, and the last to end stops the pumping.
    """
    return _attach(store, widget, is_standby=False)


def stand_by(store: SessionStore, widget: tkinter.Misc) -> DisposableBase:
    """Pump the store while nothing else does."""
    return _attach(store, widget, is_standby=True)


def _attach(
    store: SessionStore | Connection, widget: tkinter.Misc, *, is_standby: bool
) -> DisposableBase:
    alarm = _SocketAlarm if hasattr(widget.tk, "createfilehandler") else _PollingAlarm
    attachment = wakeups.attach(
        store, partial(alarm, widget.nametowidget(".")), is_standby=is_standby
    )
    attachment.add(dispose_with(widget, attachment))  # However it ends, the widget lets go of it.
    return attachment


def call_later(owner: tkinter.Misc, callback: Callable[[], None]) -> None:
    """On a later turn of the event loop, unless `owner` is destroyed first."""

    def call() -> None:
        waiting.dispose()
        callback()

    timer = owner.after(1, call)  # With no delay, Tk would never be idle, and so never paint.
    waiting = dispose_with(owner, Disposable(lambda: owner.after_cancel(timer)))


class _Timer:
    def __init__(self, root: tkinter.Misc, callback: Callable[[], None]) -> None:
        self._root = root
        self._command = root.register(callback)
        self._pending: str | None = None

    def start(self, milliseconds: int) -> None:
        self._cancel()
        self._pending = self._root.tk.call("after", milliseconds, self._command)

    def close(self) -> None:
        self._cancel()
        self._root.deletecommand(self._command)

    def _cancel(self) -> None:
        if self._pending:
            self._root.tk.call("after", "cancel", self._pending)


class _SocketAlarm:
    def __init__(self, root: tkinter.Misc, callback: Callable[[], None]) -> None:
        self._tk = cast(Any, root.tk)  # On Windows, its type has no file handlers.
        self._callback = callback
        self._timer = _Timer(root, callback)
        self._lock = RLock()  # Or a byte could go to whatever reuses a closed socket's number.
        self._ear, self._bell = socket.socketpair()
        self._ear.setblocking(False)
        self._bell.setblocking(False)
        self._tk.createfilehandler(self._ear, tkinter.READABLE, self._heard)

    def ring(self) -> None:
        with self._lock, suppress(OSError):  # A full socket has rung, and a closed one need not.
            self._bell.send(b"\0")

    def ring_in(self, milliseconds: int) -> None:
        self._timer.start(milliseconds)

    def close(self) -> None:
        self._tk.deletefilehandler(self._ear)
        with self._lock:
            self._bell.close()
        self._ear.close()
        self._timer.close()

    def _heard(self, file: object, mask: int) -> None:
        # Read first, or a dialog's nested loop would find the socket ready again and again.
        with suppress(BlockingIOError):
            self._ear.recv(4096)
        self._callback()


class _PollingAlarm:
    """For Windows, where Tk cannot watch a socket."""

    def __init__(self, root: tkinter.Misc, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._has_rung = False
        self._timer = _Timer(root, self._poll)
        self._timer.start(FRAME_MS)

    def ring(self) -> None:
        self._has_rung = True

    def ring_in(self, milliseconds: int) -> None:
        self._has_rung = True
        self._timer.start(milliseconds)

    def close(self) -> None:
        self._timer.close()

    def _poll(self) -> None:
        self._timer.start(FRAME_MS)  # First, since the callback may close the alarm.
        if self._has_rung:
            self._has_rung = False
            self._callback()
