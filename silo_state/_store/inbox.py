"""The one place where threads meet: transports put, and the owning thread takes."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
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
        # Any thread adds to these, under the lock. The owner takes them from the left, without.
        self.items: deque[Item] = deque()
        self.wakeup: Callable[[], object] | None = None
        self._capacity = capacity
        self._on_log = on_log
        self._on_closed = on_closed
        self._owner = threading.get_ident()
        self._lock = threading.RLock()  # It guards all that follows.
        self._room = threading.Condition(self._lock)
        self._size = 0  # Of the messages that have come since the owner last caught up.
        self._log_size = self._logs_dropped = 0
        self._arrival: threading.Event | None = None
        self._is_armed = True
        self._is_shut = False

    def message(self, data: bytes) -> None:
        if type(data) is not bytes:
            data = bytes(memoryview(data))  # Text is refused here, where its sender sees why.
        if self.items and threading.get_ident() != self._owner:
            self._give_way()
        self.post(data, _ITEM_BYTES + len(data))

    def log(self, text: str) -> None:
        """Never blocks, as an agent stalls on a full stderr. Past its share, a line is dropped."""
        size = 4 * _ITEM_BYTES + len(text)
        with self._lock:
            is_full = self._log_size > self._capacity // _LOG_SHARE
            if is_full:
                self._logs_dropped += 1
                if self._logs_dropped > 1:
                    return  # The note that counts them is queued already.
            else:
                self._log_size += size
        self.post(self._tell_dropped if is_full else partial(self._tell_log, text, size))

    def closed(self, reason: str) -> None:
        self.post(lambda: self._on_closed(reason))

    def post(self, item: Item, size: int = 0) -> None:
        """Have the owning thread take `item`, after what is already queued. Never blocks."""
        with self._lock:
            if self._is_shut:
                return
            self.items.append(item)
            self._size += size
            if self._arrival:
                self._arrival.set()
                self._arrival = None
            was_armed, self._is_armed = self._is_armed, False
        if was_armed:
            self._wake()

    def rearm(self) -> bool:
        """Wake the owner at the next arrival, or now if something waits. Whether it does."""
        with self._lock:
            if not self.items:
                if self._size > self._capacity:
                    self._room.notify_all()
                self._is_armed, self._size = True, 0
                return False
            self._is_armed = False
        self._wake()
        return True

    def announce(self, arrival: threading.Event) -> None:
        """Set `arrival` at the next arrival, or now if something waits. The wake-up fires too."""
        with self._lock:
            if self.items:
                arrival.set()
            else:
                self._arrival = arrival

    def shut(self) -> None:
        """Drop what is here and all that comes later, and let a blocked reader go."""
        with self._lock:
            self._is_shut = True
            self.items.clear()
            self._room.notify_all()

    def _give_way(self) -> None:
        with self._lock:
            while self._size > self._capacity and not self._is_shut:
                self.items.append(self._make_room)  # A busy log may never leave the inbox empty.
                self._room.wait()
        if len(self.items) % _MESSAGES_A_TURN == 0:
            time.sleep(0)

    def _make_room(self) -> None:
        with self._lock:
            self._size = 0
            self._room.notify_all()

    def _tell_log(self, text: str, size: int) -> None:
        with self._lock:
            self._log_size -= size
        self._on_log(text)

    def _tell_dropped(self) -> None:
        with self._lock:
            dropped, self._logs_dropped = self._logs_dropped, 0
        self._on_log(f"({dropped:,} lines of the log were dropped.)")

    def _wake(self) -> None:
        """It is the app's code, so it runs outside the lock."""
        if wakeup := self.wakeup:
            try:
                wakeup()
            except Exception:  # It must not end the transport's thread.
                _log.exception("The wake-up function raised.")
