"""The one place where threads meet: transports put, and the owning thread takes."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from threading import get_ident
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
    """The `Receiver` of one transport.

    The queue has no lock. A sender adds an item and then looks whether the owner waits; the owner
    says that it waits and then looks for items. So at least one of them sees the other. A race may
    leave the size wrong, but an item always follows, and taking that resets it.
    """

    def __init__(
        self, capacity: int, on_log: Callable[[str], None], on_closed: Callable[[str], None]
    ) -> None:
        self.items: deque[Item] = deque()
        # How many of them the owner has taken on. It counts this down as it removes them.
        self.taken = 0
        self.wakeup: Callable[[], object] | None = None
        self._size = self._log_size = self._logs_dropped = 0
        self._capacity = capacity
        self._on_log = on_log
        self._on_closed = on_closed
        self._owner = get_ident()
        self._log_lock = threading.Lock()
        self._room = threading.Condition()
        self._sleepers = 0
        self._arrival: threading.Event | None = None
        self._is_armed = True
        self._is_shut = False

    def message(self, data: bytes) -> None:
        if type(data) is not bytes:
            data = bytes(memoryview(data))  # Text is refused here, where its sender sees why.
        if self._size > self._capacity and get_ident() != self._owner:
            self._wait_for_room()
        self._size += _ITEM_BYTES + len(data)
        self.items.append(data)
        if self._is_armed or self._arrival:
            self._tell_owner()
        elif len(self.items) % _MESSAGES_A_TURN == 0 and get_ident() != self._owner:
            time.sleep(0)

    def log(self, text: str) -> None:
        """Never blocks, as an agent stalls on a full stderr. Past its share, a line is dropped."""
        with self._log_lock:
            if self._log_size > self._capacity // _LOG_SHARE:
                self._logs_dropped += 1
                return
            self._log_size += 4 * _ITEM_BYTES + len(text)
        self.post(lambda: self._on_log(text))

    def closed(self, reason: str) -> None:
        self.post(lambda: self._on_closed(reason))

    def post(self, action: Callable[[], None]) -> None:
        """Have the owning thread run `action`, after what is already queued. Never blocks."""
        self.items.append(action)
        self._tell_owner()

    def take(self) -> None:
        """Take on all that is queued, which makes room for as much again."""
        if self._log_size:
            self._reopen_log()
        self._arrival = None  # Whoever waited is awake.
        self.taken, self._size = len(self.items), 0
        if self._sleepers:
            self._release_senders()

    def rearm(self) -> bool:
        """Wake the owner at the next arrival, or now if something waits. Whether it does."""
        self._is_armed = True
        if not self.items:
            return False
        self._is_armed = False
        self._wake()
        return True

    def announce(self, arrival: threading.Event) -> None:
        """Set `arrival` at the next arrival, or now if something waits. The wake-up fires too."""
        self._arrival = arrival
        if self.items:
            arrival.set()

    def shut(self) -> None:
        """Drop what is here and all that comes later, and let a blocked reader go."""
        self._is_shut, self.taken = True, 0
        self.items = deque(maxlen=0)  # It swallows whatever is still sent.
        self._release_senders()

    def _tell_owner(self) -> None:
        if arrival := self._arrival:
            arrival.set()
        if self._is_armed and not self._is_shut:
            self._is_armed = False
            if self.wakeup:
                self._wake()

    def _wait_for_room(self) -> None:
        with self._room:
            self._sleepers += 1
            try:
                self._room.wait_for(lambda: self._size <= self._capacity or self._is_shut)
            finally:
                self._sleepers -= 1

    def _release_senders(self) -> None:
        with self._room:
            self._room.notify_all()

    def _reopen_log(self) -> None:
        with self._log_lock:
            dropped = self._logs_dropped
            self._log_size = self._logs_dropped = 0
        if dropped:
            self.items.append(lambda: self._on_log(f"({dropped:,} lines of the log were dropped.)"))

    def _wake(self) -> None:
        if wakeup := self.wakeup:
            try:
                wakeup()
            except Exception:  # It must not end the transport's thread.
                _log.exception("The wake-up function raised.")
