"""Pumping a connection from an event loop, in short slices. All who attach share one wake-up."""

import weakref
from collections.abc import Callable
from math import ceil
from threading import get_ident
from time import perf_counter
from typing import Protocol, TypeAlias

from reactivex.disposable import CompositeDisposable, Disposable

from silo_state._store.connection import Connection
from silo_state._store.store import SessionStore

FRAME_MS = 16
# Drawing a slice can take several times as long as reducing it, so a slow pump shortens the next.
_SHORTEST_SLICE, _LONGEST_SLICE = 0.001, 0.003
_PUMP_SECONDS = 0.006
# However long the subscribers took, the loop gets this long to paint and to read input.
_REST_SECONDS = 0.004


class Alarm(Protocol):
    """A toolkit's two ways to have its thread call the function that the alarm was made with."""

    def ring(self) -> None:
        """Call it soon. Safe on any thread, also after `close`, and never blocks."""

    def ring_in(self, milliseconds: int) -> None:
        """Call it after a delay, which replaces any delay that is running."""

    def close(self) -> None: ...


MakeAlarm: TypeAlias = Callable[[Callable[[], None]], Alarm]


class Pacer:
    """The connection rings again whenever a pump leaves input behind, so no timer runs idle."""

    def __init__(self, connection: Connection, make_alarm: MakeAlarm) -> None:
        self._connection = connection
        self._due = 0.0
        self._slice = _LONGEST_SLICE
        self.alarm = make_alarm(self._rung)

    def _rung(self) -> None:
        now = perf_counter()
        if now < self._due:
            self.alarm.ring_in(ceil((self._due - now) * 1000))
            return
        self._due = now + FRAME_MS / 1000
        self._connection.pump(self._slice)
        end = perf_counter()
        self._due = max(self._due, end + _REST_SECONDS)
        fitting = self._slice * _PUMP_SECONDS / max(end - now, _SHORTEST_SLICE)
        self._slice = min(max(fitting, _SHORTEST_SLICE), _LONGEST_SLICE)


# Sharing a connection's one wake-up between all who attach it. One of them pumps. That is the
# oldest. A *standby*, which a bound widget makes, gives way to any other.


class _Attachments:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._thread = get_ident()
        self._alarms: dict[CompositeDisposable, MakeAlarm] = {}
        self._is_dead: dict[CompositeDisposable, Callable[[], bool]] = {}
        self._standbys: set[CompositeDisposable] = set()
        self._pumping: CompositeDisposable | None = None

    def add(
        self, make_alarm: MakeAlarm, is_dead: Callable[[], bool], is_standby: bool
    ) -> CompositeDisposable:
        attachment = CompositeDisposable()
        attachment.add(Disposable(lambda: self._remove(attachment)))
        self._alarms[attachment] = make_alarm
        self._is_dead[attachment] = is_dead
        if is_standby:
            self._standbys.add(attachment)
        self._choose()
        # An asyncio loop closes without a word, and its attachment would keep the pump for ever.
        for older in reversed(list(self._alarms)):
            if self._is_dead[older]():
                older.dispose()
        return attachment

    def _remove(self, attachment: CompositeDisposable) -> None:
        del self._alarms[attachment], self._is_dead[attachment]
        self._standbys.discard(attachment)
        self._choose()

    def _choose(self) -> None:
        chosen = min(self._alarms, key=lambda each: each in self._standbys, default=None)
        if chosen is not self._pumping:
            if self._pumping is not None:
                self._stop()
            self._pumping = chosen
            if chosen is not None:
                self._start(self._alarms[chosen])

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
            # The one that pumps goes last, or another would take its place.
            for attachment in sorted(self._alarms, key=lambda each: each is self._pumping):
                attachment.dispose()


_attached: dict[Connection, _Attachments] = {}


def attach(
    store: SessionStore | Connection,
    make_alarm: MakeAlarm,
    is_dead: Callable[[], bool] = lambda: False,
    *,
    is_standby: bool = False,
) -> CompositeDisposable:
    connection = store if isinstance(store, Connection) else store.connection
    # Each public call that checks the thread also does something.
    engine = connection._engine  # noqa: SLF001
    engine.rounds.check_thread()
    if is_standby and engine.inbox.wakeup and connection not in _attached:
        return CompositeDisposable()  # The app has set a wake-up of its own.
    attachments = _attached.get(connection) or _Attachments(connection)
    return attachments.add(make_alarm, is_dead, is_standby)
