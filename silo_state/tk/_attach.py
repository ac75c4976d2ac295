"""Tying a store to Tk: waking the event loop, ending with a widget, and a bound combo box."""

import socket
import tkinter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import RLock
from tkinter import ttk
from typing import Any, Literal, cast

from reactivex.abc import DisposableBase
from reactivex.disposable import CompositeDisposable, Disposable

from silo_state import Connection, SessionStore, SiloError
from silo_state.chat import Choices, OptionBinding, Workspace

_POLL_MS = 16


def listen(widget: tkinter.Misc, sequence: str, callback: Callable[[], object]) -> Disposable:
    """To one widget, under a bind tag of our own, which the app's `bind` cannot replace."""
    root: tkinter.Misc = widget.nametowidget(".")
    tags = widget.bindtags()
    # The command's name is unique, so it serves as the tag too.
    name = root.register(callback)
    # Tk gathers an event's scripts before it runs any, and an earlier one may stop this one.
    root.tk.call("bind", name, sequence, f"if {{[info commands {name}] ne {{}}}} {name}")
    widget.bindtags((name, *tags))

    def stop() -> None:
        with suppress(tkinter.TclError):  # The widget may be gone, or the whole application.
            widget.bindtags([tag for tag in widget.bindtags() if tag != name])
        with suppress(tkinter.TclError):
            root.tk.call("bind", name, sequence, "")
            root.deletecommand(name)

    return Disposable(stop)


def dispose_with(widget: tkinter.Misc, disposable: DisposableBase) -> DisposableBase:
    """Dispose of `disposable` when `widget` is destroyed, or sooner through the result."""
    both = CompositeDisposable(disposable)
    both.add(listen(widget, "<Destroy>", lambda: both.dispose()))
    return both


def attach(store: SessionStore | Connection | Workspace, widget: tkinter.Misc) -> DisposableBase:
    """Have Tk's event loop pump a store, a connection or a workspace, until disposed of or closed.

    Destroying `widget` disposes of it too. Off the store's thread it raises `UsageError`.
    Attachments to one connection are counted, and the last to end stops the pumping.
    """
    return _attach(store.connection if isinstance(store, SessionStore) else store, widget)


def _attach(
    connection: Connection | Workspace, widget: tkinter.Misc, is_standby: bool = False
) -> DisposableBase:
    alarm = _SocketAlarm if hasattr(widget.tk, "createfilehandler") else _PollingAlarm
    attachment = connection.attach(partial(alarm, widget.nametowidget(".")), is_standby=is_standby)
    attachment.add(dispose_with(widget, attachment))  # However it ends, the widget lets go of it.
    return attachment


def call_later(
    owner: tkinter.Misc, callback: Callable[[], None], milliseconds: int | Literal["idle"] = 1
) -> DisposableBase:
    """Unless `owner` is destroyed first. With no delay, Tk would never be idle, nor paint."""

    def call() -> None:
        waiting.dispose()
        callback()

    timer = owner.after(milliseconds, call)
    waiting = dispose_with(owner, Disposable(lambda: owner.after_cancel(timer)))
    return waiting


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
        self._timer.start(_POLL_MS)

    def ring(self) -> None:
        self._has_rung = True

    def ring_in(self, milliseconds: int) -> None:
        self._has_rung = True
        self._timer.start(milliseconds)

    def close(self) -> None:
        self._timer.close()

    def _poll(self) -> None:
        self._timer.start(_POLL_MS)  # First, since the callback may close the alarm.
        if self._has_rung:
            self._has_rung = False
            self._callback()


def bind_option(
    store: SessionStore,
    option_id: str,
    combo: ttk.Combobox,
    *,
    on_error: Callable[[SiloError], object] | None = None,
) -> DisposableBase:
    """Keep `combo` showing an option, and write what is picked in it, until it is destroyed.

    When a write fails the box snaps back, and `on_error` is told why. The box is disabled while
    there is no such option or no open session. It pumps the store, unless the app does.
    """

    def draw(choices: Choices) -> None:
        # `call` hands Tcl a list as it is, where `configure` would quote it into a string.
        labels = tuple(entry.label for entry in choices.entries)
        combo.tk.call(combo, "configure", "-values", labels)
        combo.state(["readonly", "!disabled" if choices.is_enabled else "disabled"])
        if choices.selected < 0:
            combo.set("")
        else:
            combo.current(choices.selected)

    binding = OptionBinding(store, option_id, draw, on_error)
    picks = listen(combo, "<<ComboboxSelected>>", lambda: binding.pick(combo.current()))
    pumping = _attach(store.connection, combo, is_standby=True)
    return dispose_with(combo, CompositeDisposable(picks, Disposable(binding.dispose), pumping))
