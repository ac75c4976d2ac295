"""Putting a message together from its pieces, without holding more than a limit."""

from collections.abc import Callable

from silo_state._errors import UsageError
from silo_state._transports.interface import Receiver

_END_BYTES = 200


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
