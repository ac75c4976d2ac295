"""Cutting a stream of bytes into lines, at LF only, without holding more than a limit."""

from collections.abc import Callable

_END_BYTES = 200


class LineSplitter:
    def __init__(
        self, limit: int, on_line: Callable[[bytes], None], on_dropped: Callable[[int, bytes], None]
    ) -> None:
        """`on_dropped` gets the size of a line past `limit`, and its ends with a NUL between."""
        self._limit = limit
        self._on_line = on_line
        self._on_dropped = on_dropped
        self._partial = bytearray()
        self._size = 0

    def feed(self, data: bytes) -> None:
        *lines, rest = data.split(b"\n")
        for line in lines:
            if self._size or len(line) > self._limit:
                self._extend(line)
                self.finish()
            elif line:
                self._on_line(line)
        self._extend(rest)

    def finish(self) -> None:
        """End the line that is under way."""
        line, size = bytes(self._partial), self._size
        self._partial, self._size = bytearray(), 0
        if size > self._limit:
            self._on_dropped(size, line[:_END_BYTES] + b"\0" + line[_END_BYTES:])
        elif line:
            self._on_line(line)

    def _extend(self, data: bytes) -> None:
        self._size += len(data)
        self._partial += data
        if self._size > self._limit:
            del self._partial[_END_BYTES:-_END_BYTES]
