"""A command's output, in bounded memory. One thread adds to it while others read."""

import threading
from codecs import getincrementaldecoder

KEPT_BYTES = 1024 * 1024


class Output:
    def __init__(self) -> None:
        self._decoder = getincrementaldecoder("utf-8")("replace")
        self._lock = threading.Lock()
        self._tail = bytearray()  # Valid UTF-8, but for a character cut at its start.
        self._total = self._reported = 0

    def add(self, data: bytes, *, is_last: bool = False) -> None:
        valid = self._decoder.decode(data, is_last).encode()
        with self._lock:
            self._total += len(valid)
            self._tail += valid
            del self._tail[:-KEPT_BYTES]

    def tail(self, limit: int | None = None) -> tuple[str, bool]:
        """The whole characters in the last `limit` bytes, and whether more came before."""
        with self._lock:
            kept = self._tail[0 if limit is None else max(0, len(self._tail) - limit) :]
            return kept.decode(errors="ignore"), len(kept) < self._total

    def take_unreported(self) -> str:
        """What came since the last call; nothing once there is more than is kept."""
        with self._lock:
            if self._total > KEPT_BYTES:
                return ""
            start, self._reported = self._reported, self._total
            return self._tail[start:].decode()
