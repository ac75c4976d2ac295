"""Pumping a connection from an event loop, in short slices. All who attach share one wake-up."""

from collections.abc import Callable
from math import ceil
from threading import get_ident
from time import perf_counter
from typing import NamedTuple, Protocol

from reactivex.disposable import CompositeDisposable, Disposable

_FRAME_SECONDS = 0.016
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

    def close(self) -> None:
        """Never call it again."""


class Pacer:
    """The connection rings again whenever a pump leaves input behind, so no timer runs idle."""

    def __init__(
        self, pump: Callable[[float], object], make_alarm: Callable[[Callable[[], None]], Alarm]
    ) -> None:
        self._pump = pump
        self._due = 0.0
        self._slice = _LONGEST_SLICE
        self.alarm = make_alarm(self._rung)

    def _rung(self) -> None:
        now = perf_counter()
        if now < self._due:
            self.alarm.ring_in(ceil((self._due - now) * 1000))
            return
        self._due = now + _FRAME_SECONDS
        self._pump(self._slice)
        end = perf_counter()
        self._due = max(self._due, end + _REST_SECONDS)
        fitting = self._slice * _PUMP_SECONDS / max(end - now, _SHORTEST_SLICE)
        self._slice = min(max(fitting, _SHORTEST_SLICE), _LONGEST_SLICE)


class Attachment(NamedTuple):
    make_alarm: Callable[[Callable[[], None]], Alarm]
    is_dead: Callable[[], bool]
    is_standby: bool


class SharedWakeup:
    """The wake-up of all who attach. The oldest pumps, but a standby gives way to any other."""

    def __init__(self, pump: Callable[[float], object], install: Callable[..., None]) -> None:
        self._pump, self._install = pump, install
        self._thread = get_ident()
        self._attached: dict[CompositeDisposable, Attachment] = {}
        self._pumping: CompositeDisposable | None = None
        self._alarm: Alarm | None = None
        self._is_replaced = False

    def __call__(self) -> None:
        if alarm := self._alarm:
            alarm.ring()

    def add(self, attachment: Attachment) -> CompositeDisposable:
        handle = CompositeDisposable()
        handle.add(Disposable(lambda: self._remove(handle)))
        self._attached[handle] = attachment
        self._choose()
        # An asyncio loop closes without a word, and its attachment would keep the pump for ever.
        for older, each in reversed(list(self._attached.items())):
            if each.is_dead():
                older.dispose()
        return handle

    def end(self) -> None:
        """The connection has closed, or has been given another wake-up."""
        self._is_replaced = True
        if get_ident() == self._thread:  # Any other thread must leave the toolkit alone.
            for handle in list(self._attached):
                handle.dispose()

    def _remove(self, handle: CompositeDisposable) -> None:
        del self._attached[handle]
        self._choose()

    def _choose(self) -> None:
        able = {} if self._is_replaced else self._attached
        chosen = min(able, key=lambda each: able[each].is_standby, default=None)
        if chosen is self._pumping:
            return
        if self._alarm:
            self._alarm.close()
        self._pumping, self._alarm = chosen, None
        if chosen is not None:
            self._alarm = Pacer(self._pump, able[chosen].make_alarm).alarm
            self._install(self)
        elif not self._is_replaced:
            self._install(None)
