"""The one place where threads meet: transports put, and the owning thread takes."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TypeAlias

# A message, or something else that must happen in its turn.
Item: TypeAlias = bytes | Callable[[], None]

# What Python spends on holding an item, so that a flood of tiny ones is bounded too.
_ITEM_BYTES = 64
_LOG_SHARE = 32
# A flooding thread gives up the GIL this often. Tk waits for it again after each of its calls.
_MESSAGES_A_TURN = 256

_log = logging.getLogger("silo_state")


class Inbox:
    """The `Receiver` of one transport."""

    def __init__(
        self, capacity: int, on_log: Callable[[str], None], on_closed: Callable[[str], None]
    ) -> None:
        # What the owner has taken and not yet applied. No other thread changes it.
        self.taken: deque[Item] = deque()
        self.wakeup: Callable[[], object] | None = None
        self._capacity = capacity
        self._on_log = on_log
        self._on_closed = on_closed
        self._owner = threading.get_ident()
        self._lock = threading.RLock()  # It guards all that follows.
        self._room = threading.Condition(self._lock)
        self._queued: list[Item] = []
        self._size = self._log_size = self._logs_dropped = 0
        self._arrival: threading.Event | None = None
        self._is_armed = True
        self._is_shut = False

    def message(self, data: bytes) -> None:
        if type(data) is not bytes:
            data = bytes(memoryview(data))  # Text is refused here, where its sender sees why.
        may_wait = threading.get_ident() != self._owner
        with self._lock:
            while may_wait and self._size > self._capacity and not self._is_shut:
                self._room.wait()
            self._size += _ITEM_BYTES + len(data)
            must_wake = self._add(data)
            has_had_its_turn = may_wait and len(self._queued) % _MESSAGES_A_TURN == 0
        if must_wake:
            self._wake()
        elif has_had_its_turn:
            time.sleep(0)

    def log(self, text: str) -> None:
        """Never blocks, as an agent stalls on a full stderr. Past its share, a line is dropped."""
        with self._lock:
            if self._log_size > self._capacity // _LOG_SHARE:
                self._logs_dropped += 1
                return
            self._log_size += 4 * _ITEM_BYTES + len(text)
        self.post(lambda: self._on_log(text))

    def closed(self, reason: str) -> None:
        self.post(lambda: self._on_closed(reason))

    def post(self, action: Callable[[], None]) -> None:
        """Have the owning thread run `action`, after what is already queued. Never blocks."""
        with self._lock:
            must_wake = self._add(action)
        if must_wake:
            self._wake()

    def is_empty(self) -> bool:
        with self._lock:
            return not self.taken and not self._queued

    def take(self) -> None:
        """Move all that is queued to `taken`, which makes room for as much again."""
        with self._lock:
            queued, self._queued = self._queued, []
            self.taken += queued
            if dropped := self._logs_dropped:
                text = f"({dropped:,} lines of the log were dropped.)"
                self.taken.append(lambda: self._on_log(text))
            if self._size > self._capacity:
                self._room.notify_all()
            self._size = self._log_size = self._logs_dropped = 0

    def rearm(self) -> bool:
        """Wake the owner at the next arrival, or now if something waits. Whether it does."""
        with self._lock:
            self._is_armed = is_empty = not self.taken and not self._queued
        if not is_empty:
            self._wake()
        return not is_empty

    def announce(self, arrival: threading.Event) -> None:
        """Set `arrival` at the next arrival, or now if something waits. The wake-up fires too."""
        with self._lock:
            if self.is_empty():
                self._arrival = arrival
            else:
                arrival.set()

    def shut(self) -> None:
        """Drop what is here and all that comes later, and let a blocked reader go."""
        with self._lock:
            self._is_shut = True
            self.taken.clear()
            self._queued.clear()
            self._room.notify_all()

    def _add(self, item: Item) -> bool:
        """Whether to call the wake-up. That is the app's code, so it runs outside the lock."""
        if self._is_shut:
            return False
        self._queued.append(item)
        if arrival := self._arrival:
            self._arrival = None
            arrival.set()
        was_armed, self._is_armed = self._is_armed, False
        return was_armed

    def _wake(self) -> None:
        if wakeup := self.wakeup:
            try:
                wakeup()
            except Exception:  # It must not end the transport's thread.
                _log.exception("The wake-up function raised.")
