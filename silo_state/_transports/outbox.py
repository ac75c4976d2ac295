"""What waits to be sent. Sending never blocks, so an agent that stops reading is given up."""

import threading
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from time import monotonic

from silo_state._transports.interface import MAX_MESSAGE_BYTES
from silo_state._transports.threads import start_thread

# What Python spends on holding a message, so that a flood of tiny ones is bounded too.
_ITEM_BYTES = 64
# How long an agent may read nothing while the outbox is over its capacity.
_SECONDS_TO_STALL = 10.0
# Memory is bounded even for an agent that reads, at this many times the capacity.
_MOST_CAPACITIES = 16


class Outbox:
    def __init__(self, max_message_bytes: int, on_overflow: Callable[[str], object]) -> None:
        """`on_overflow` is told what the agent did, on any thread, and must not block."""
        # A low limit on the agent's messages says nothing about the app's.
        self._capacity = max(max_message_bytes, MAX_MESSAGE_BYTES)
        self._on_overflow = on_overflow
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._size = 0
        self._stalls_at = 0.0
        self._is_watched = False
        self._ended = threading.Event()

    def put(self, message: bytes) -> None:
        ceiling = _MOST_CAPACITIES * self._capacity
        with self._lock:
            if self._ended.is_set():
                return
            # Only what is ahead counts, so that one message of any size goes.
            if self._size > self._capacity and not self._is_watched:
                self._is_watched = True
                self.note_progress()
                start_thread(self._watch_for_stall)
            if self._size <= ceiling:
                self._size += _ITEM_BYTES + len(message)
                self._queue.put(message)
                return
        self._give_up(f"fell too far behind (over {ceiling:,} bytes were waiting for it)")

    def note_progress(self) -> None:
        """The agent has taken a piece of a message."""
        self._stalls_at = monotonic() + _SECONDS_TO_STALL

    def end(self) -> None:
        """Take no more. Iterating stops after what is already here."""
        self._ended.set()
        self._queue.put(None)

    def discard(self) -> None:
        """Free what will never be sent, once the writer has gone."""
        self._ended.set()
        self._queue = SimpleQueue()

    def __iter__(self) -> Iterator[bytes]:
        while (message := self._queue.get()) is not None:
            with self._lock:
                self._size -= _ITEM_BYTES + len(message)
            yield message

    def _watch_for_stall(self) -> None:
        while not self._ended.wait(self._stalls_at - monotonic()):
            with self._lock:
                if self._size <= self._capacity:
                    self._is_watched = False
                    return
            if monotonic() >= self._stalls_at:
                self._give_up(
                    f"stopped reading (over {self._capacity:,} bytes were waiting for it)"
                )

    def _give_up(self, fault: str) -> None:
        self._ended.set()
        self._on_overflow(fault)
