"""Waking Qt's event loop from a transport's thread, by a queued signal."""

import atexit
from collections.abc import Callable
from contextlib import suppress
from threading import RLock

from qtpy import QtCore
from reactivex.abc import DisposableBase

from silo_state import Connection, SessionStore
from silo_state._toolkits import wakeups


def attach(store: SessionStore | Connection) -> DisposableBase:
    """Have Qt's event loop pump a connection, or a store's, until disposed of or that closes.

    Off the store's thread it raises `UsageError`. Attachments to one connection are counted, and
    the last to end stops the pumping.
    """
    return wakeups.attach(store, _Alarm)


def stand_by(store: SessionStore) -> DisposableBase:
    """Pump the store while nothing else does."""
    return wakeups.attach(store, _Alarm, is_standby=True)


def call_later(owner: QtCore.QObject, callback: Callable[[], None]) -> None:
    """On a later turn of the event loop, unless `owner` is destroyed first."""
    timer = QtCore.QTimer(owner)
    timer.setSingleShot(True)
    timer.timeout.connect(timer.deleteLater)
    timer.timeout.connect(lambda: callback())  # Qt would not keep a bound method's object alive.
    timer.start(0)


class _Alarm(QtCore.QObject):
    """A binding may delete it along with the application; using it then is a `RuntimeError`."""

    _rang = QtCore.Signal()

    def __init__(self, callback: Callable[[], None]) -> None:
        super().__init__()
        self._callback: Callable[[], None] | None = callback
        self._lock = RLock()  # Emitting frees the GIL, and the object must not go meanwhile.
        self._timer = QtCore.QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setTimerType(QtCore.Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._call)
        self._rang.connect(self._call, QtCore.Qt.ConnectionType.QueuedConnection)
        # At exit the binding deletes its objects, while a reader may still be ringing.
        atexit.register(self._silence)

    def ring(self) -> None:
        with self._lock, suppress(RuntimeError):
            if self._callback:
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
        if self._callback:
            self._callback()
