"""Moving bytes between threads in bounded memory: messages in pieces, queues and pipes."""

import os
import selectors
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from tempfile import SpooledTemporaryFile
from time import monotonic
from typing import IO

from silo_state._state.errors import UsageError
from silo_state._transports.interface import MAX_MESSAGE_BYTES, Receiver

_END_BYTES = 200
# What Python spends on holding a message, so that a flood of tiny ones is bounded too.
_ITEM_BYTES = 64
# How long an agent may read nothing while the outbox is over its capacity.
_SECONDS_TO_STALL = 10.0
# Memory is bounded even for an agent that reads, at this many times the capacity.
_MOST_CAPACITIES = 16
_READ_BYTES = 64 * 1024
# On Windows a write blocks until all of it is taken, so a long one would show no progress.
_WRITE_BYTES = 64 * 1024
# More than any pipe holds, so that what was written before the stop is all read.
_DRAIN_BYTES = 1024 * 1024
_MEMORY_BYTES = 8 * 2**20
_FILE_BYTES = 256 * 2**20
_LENGTH_BYTES = 4


def start_thread(target: Callable[..., None], *args: object) -> threading.Thread:
    name = f"silo_state{target.__name__}"
    thread = threading.Thread(target=target, args=args, name=name, daemon=True)
    thread.start()
    return thread


class Assembler:
    def __init__(
        self,
        limit: int,
        on_whole: Callable[[bytes], None],
        on_dropped: Callable[[int, bytes], None],
    ) -> None:
        """`on_dropped` gets the size of one past `limit`, and its ends with a NUL between."""
        self._limit = limit
        self._on_whole = on_whole
        self._on_dropped = on_dropped
        self._partial = bytearray()
        self._size = 0

    def add(self, piece: bytes) -> None:
        self._size += len(piece)
        self._partial += piece
        if self._size > self._limit:
            del self._partial[_END_BYTES:-_END_BYTES]

    def add_lines(self, data: bytes) -> None:
        """Take part of a stream in which LF, and nothing else, ends a message."""
        *lines, rest = data.split(b"\n")
        for line in lines:
            if self._size or len(line) > self._limit:
                self.add(line)
                self.finish()
            elif line:
                self._on_whole(line)
        self.add(rest)

    def finish(self) -> None:
        """End the message that is under way."""
        kept, size = bytes(self._partial), self._size
        self._partial, self._size = bytearray(), 0
        if size > self._limit:
            middle = len(kept) // 2
            self._on_dropped(size, kept[:middle] + b"\0" + kept[middle:])
        elif kept:
            self._on_whole(kept)


def messages_to(receiver: Receiver, limit: int) -> Assembler:
    def dropped(size: int, ends: bytes) -> None:
        receiver.log(f"Dropped a message of {size:,} bytes; max_message_bytes is {limit:,}.")
        receiver.message(ends)  # Its id is there, so the exchange can fail and not hang.

    return Assembler(limit, receiver.message, dropped)


def checked_limit(max_message_bytes: int) -> int:
    if max_message_bytes <= 0:
        raise UsageError("max_message_bytes must be above zero.")
    return max_message_bytes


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


class Pipes:
    """Reading and writing on threads that can be stopped, whoever else holds the other end.

    Windows cannot poll a pipe. There no process can leave the agent's job, whose end ends them.
    """

    def __init__(self) -> None:
        self._stopped, self._stopper = os.pipe()
        self._threads: list[threading.Thread] = []

    def start(self, target: Callable[..., None], *args: object) -> None:
        """Call `target(self, *args)` on a thread that `close` waits for."""
        self._threads.append(start_thread(target, self, *args))

    def read(self, pipe: IO[bytes]) -> Iterator[bytes]:
        """Yield what comes, until the pipe ends or is found empty after a stop. Then close it."""
        allowance = _DRAIN_BYTES
        with pipe, suppress(OSError):
            while allowance > 0:
                is_ready, is_stopped = self._wait(pipe.fileno(), selectors.EVENT_READ)
                if not is_ready or not (data := os.read(pipe.fileno(), _READ_BYTES)):
                    return
                allowance -= len(data) if is_stopped else 0
                yield data

    def write(self, descriptor: int, data: bytes, on_progress: Callable[[], None]) -> bool:
        """Write all of `data`, unless stopped first. Whether it was written."""
        if sys.platform != "win32":
            os.set_blocking(descriptor, False)
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(descriptor, rest[:_WRITE_BYTES]) :]
                on_progress()
            except BlockingIOError:
                if self._wait(descriptor, selectors.EVENT_WRITE)[1]:
                    return False
        return True

    def close(self) -> None:
        """Stop the threads, and wait for them."""
        os.write(self._stopper, b"x")
        for thread in self._threads:
            thread.join()
        os.close(self._stopped)
        os.close(self._stopper)

    def _wait(self, descriptor: int, event: int) -> tuple[bool, bool]:
        """Block until the pipe is ready or the threads are to stop, and say which."""
        if sys.platform == "win32":
            return True, False
        with selectors.PollSelector() as selector:
            selector.register(descriptor, event)
            selector.register(self._stopped, selectors.EVENT_READ)
            ready = {key.fd for key, _ in selector.select()}
        return descriptor in ready, self._stopped in ready


class Spool:
    """What has been read and not yet delivered: a little in memory, and the rest on disk.

    A ping comes behind all that was sent before it, so only a reader that goes on can answer it.
    One thread fills a file while another empties the one before it.
    """

    def __init__(self) -> None:
        self.is_full = False
        self._file: SpooledTemporaryFile[bytes] | None = None
        self._changed = threading.Condition()
        self._has_ended = False

    def put(self, piece: bytes) -> None:
        """Blocks while the file is full."""
        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or not self.is_full)
            if not self._has_ended:
                self._file = self._file or SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
                self._file.write(len(piece).to_bytes(_LENGTH_BYTES) + piece)
                self.is_full = self._file.tell() > _FILE_BYTES
                self._changed.notify_all()

    def end(self) -> None:
        """Take no more. Iterating stops after what is already here."""
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def close(self) -> None:
        self.end()
        if file := self._take():
            file.close()

    def __iter__(self) -> Iterator[bytes]:
        while file := self._take():
            with file:
                file.seek(0)
                while length := file.read(_LENGTH_BYTES):
                    yield file.read(int.from_bytes(length))

    def _take(self) -> SpooledTemporaryFile[bytes] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._file or self._has_ended)
            file, self._file, self.is_full = self._file, None, False
            self._changed.notify_all()
            return file
