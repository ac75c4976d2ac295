"""Pumping a connection from an event loop: in short slices, and at most once a frame."""

from collections.abc import Callable
from math import ceil
from time import perf_counter
from typing import Protocol, TypeAlias

from silo_state import Connection

FRAME_MS = 16
_SLICE_SECONDS = 0.003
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
        self.alarm = make_alarm(self._rung)

    def _rung(self) -> None:
        now = perf_counter()
        if now < self._due:
            self.alarm.ring_in(ceil((self._due - now) * 1000))
            return
        self._due = now + FRAME_MS / 1000
        self._connection.pump(_SLICE_SECONDS)
        self._due = max(self._due, perf_counter() + _REST_SECONDS)
