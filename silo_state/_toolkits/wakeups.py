"""Sharing a connection's one wake-up between all who attach it. The oldest of them pumps."""

import weakref
from collections.abc import Callable
from threading import get_ident

from reactivex.disposable import CompositeDisposable, Disposable

from silo_state import Connection, SessionStore
from silo_state._toolkits.pacing import MakeAlarm, Pacer


class _Attachments:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._thread = get_ident()
        self._alarms: dict[CompositeDisposable, MakeAlarm] = {}
        self._is_dead: dict[CompositeDisposable, Callable[[], bool]] = {}

    def add(self, make_alarm: MakeAlarm, is_dead: Callable[[], bool]) -> CompositeDisposable:
        attachment = CompositeDisposable()
        attachment.add(Disposable(lambda: self._remove(attachment)))
        if not self._alarms:
            self._start(make_alarm)
        self._alarms[attachment] = make_alarm
        self._is_dead[attachment] = is_dead
        # An asyncio loop closes without a word, and its attachment would keep the pump for ever.
        for older in reversed(list(self._alarms)):
            if self._is_dead[older]():
                older.dispose()
        return attachment

    def _remove(self, attachment: CompositeDisposable) -> None:
        was_pumping = attachment is next(iter(self._alarms))
        del self._alarms[attachment], self._is_dead[attachment]
        if was_pumping:
            self._stop()
            if self._alarms:
                self._start(next(iter(self._alarms.values())))

    def _start(self, make_alarm: MakeAlarm) -> None:
        self._alarm = alarm = Pacer(self._connection, make_alarm).alarm

        def wake() -> None:
            alarm.ring()

        # A connection drops its wake-up when it closes or is given another. A store's end would
        # be the wrong sign, since other stores may go on.
        self._on_drop = weakref.finalize(wake, self._dropped)
        self._on_drop.atexit = False
        _attached[self._connection] = self
        self._connection.set_wakeup(wake)

    def _stop(self) -> None:
        if self._on_drop.detach():
            self._connection.set_wakeup(None)
        if _attached.get(self._connection) is self:
            del _attached[self._connection]
        self._alarm.close()

    def _dropped(self) -> None:
        del _attached[self._connection]
        # A reader that was just ringing may hold the last reference, and must leave the toolkit
        # alone. The idle alarm then goes with its attachment.
        if get_ident() == self._thread:
            for attachment in reversed(list(self._alarms)):
                attachment.dispose()


_attached: dict[Connection, _Attachments] = {}


def attach(
    store: SessionStore | Connection,
    make_alarm: MakeAlarm,
    is_dead: Callable[[], bool] = lambda: False,
) -> CompositeDisposable:
    connection = store if isinstance(store, Connection) else store.connection
    # Each public call that checks the thread also does something.
    connection._engine.rounds.check_thread()  # noqa: SLF001
    attachments = _attached.get(connection) or _Attachments(connection)
    return attachments.add(make_alarm, is_dead)
