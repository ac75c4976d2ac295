"""Tying a store to Qt: waking the event loop, ending with an object, and a bound combo box."""

import atexit
from collections.abc import Callable
from contextlib import suppress
from html import escape
from threading import RLock

from qtpy import QtCore
from qtpy.QtCore import QObject, Qt
from qtpy.QtWidgets import QComboBox
from reactivex.abc import DisposableBase
from reactivex.disposable import CompositeDisposable, Disposable

from silo_state import Connection, SessionStore, SiloError
from silo_state.chat import Choices, OptionBinding, Workspace

# PyQt lets the collector empty a slot and then calls it as the object dies, which crashes.
# Held here, a disposable and all that it reaches stay whole until then, as they do with PySide.
_waiting: set[DisposableBase] = set()
_LONGEST_TOOLTIP = 2000


def attach(store: SessionStore | Connection | Workspace) -> DisposableBase:
    """Have Qt's event loop pump a store, a connection or a workspace, until disposed of or closed.

    Off the store's thread it raises `UsageError`. Attachments to one connection are counted, and
    the last to end stops the pumping.
    """
    return (store.connection if isinstance(store, SessionStore) else store).attach(Alarm)


def call_later(owner: QtCore.QObject, callback: Callable[[], None]) -> None:
    """On a later turn of the event loop, unless `owner` is destroyed first."""
    timer = QtCore.QTimer(owner)
    timer.setSingleShot(True)
    timer.timeout.connect(timer.deleteLater)
    timer.timeout.connect(lambda: callback())  # Qt would not keep a bound method's object alive.
    timer.start(0)


class Alarm(QtCore.QObject):
    """A binding may delete it along with the application; using it then is a `RuntimeError`."""

    _rang = QtCore.Signal()

    def __init__(self, callback: Callable[[], None]) -> None:
        super().__init__()
        self._callback: Callable[[], None] | None = callback
        self._is_ringing = False  # One queued signal is enough, since the call is still to come.
        self._lock = RLock()  # Emitting frees the GIL, and the object must not go meanwhile.
        self._timer = QtCore.QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setTimerType(QtCore.Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._call)
        self._rang.connect(self._call, QtCore.Qt.ConnectionType.QueuedConnection)
        # At exit the binding deletes its objects, while a reader may still be ringing.
        atexit.register(self._silence)

    def ring(self) -> None:
        if self._is_ringing:
            return
        with self._lock, suppress(RuntimeError):
            if self._callback:
                self._is_ringing = True
                self._rang.emit()

    def ring_in(self, milliseconds: int) -> None:
        self._timer.start(milliseconds)

    def close(self) -> None:
        if self._callback:
            self._silence()
            atexit.unregister(self._silence)
            with suppress(RuntimeError):
                self._timer.stop()
                self.deleteLater()

    def _silence(self) -> None:
        with self._lock:
            self._callback = None

    @QtCore.Slot()
    def _call(self) -> None:
        self._is_ringing = False
        if self._callback:
            self._callback()


def dispose_with(widget: QObject, disposable: DisposableBase) -> DisposableBase:
    """Dispose of `disposable` when `widget`, or any `QObject`, is destroyed.

    Disposing of the result does so sooner. A window that is only closed is not destroyed, unless
    it has `WA_DeleteOnClose`. Nor is one that is dropped while `disposable` still refers to it.
    """
    both = CompositeDisposable(disposable)
    _waiting.add(both)
    # A bound method, since PyQt forgets any other slot of an object that is being collected.
    hook = widget.destroyed.connect(both.dispose)

    def unhook() -> None:
        _waiting.remove(both)
        QObject.disconnect(hook)

    both.add(Disposable(unhook))
    return both


def bind_option(
    store: SessionStore,
    option_id: str,
    combo: QComboBox,
    *,
    on_error: Callable[[SiloError], object] | None = None,
) -> DisposableBase:
    """Keep `combo` showing an option, and write what is picked in it, until it is destroyed.

    When a write fails the box snaps back, and `on_error` is told why. The box is disabled while
    there is no such option or no open session. It pumps the store, unless the app does.
    """
    listed: object = None

    def draw(choices: Choices) -> None:
        nonlocal listed
        if choices.entries != listed:  # Refilling would disturb a list that is open.
            listed = choices.entries
            combo.clear()
            for index, entry in enumerate(listed):
                combo.addItem(entry.label, entry.value)
                tooltip = plain_tooltip(entry.description)
                combo.setItemData(index, tooltip, Qt.ItemDataRole.ToolTipRole)
        combo.setCurrentIndex(choices.selected)
        combo.setEnabled(choices.is_enabled)

    binding = OptionBinding(store, option_id, draw, on_error)
    hook = combo.currentIndexChanged.connect(lambda index: binding.pick(index))

    def unbind() -> None:
        binding.dispose()
        QObject.disconnect(hook)

    pumping = store.connection.attach(Alarm, is_standby=True)
    return dispose_with(combo, CompositeDisposable(Disposable(unbind), pumping))


def plain_tooltip(text: str | None) -> str | None:
    if not text:
        return None
    shown = text if len(text) <= _LONGEST_TOOLTIP else text[:_LONGEST_TOOLTIP] + "…"
    return f'<p style="white-space: pre-wrap">{escape(shown)}</p>'
