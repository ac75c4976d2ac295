"""Reading and writing pipes on threads that can be stopped, whoever else holds the other end.

Windows cannot poll a pipe. There no process can leave the agent's job, so ending that ends them.
"""

import os
import selectors
import sys
from collections.abc import Callable, Iterator

_READ_BYTES = 64 * 1024
# On Windows a write blocks until all of it is taken, so a long one would show no progress.
_WRITE_BYTES = 64 * 1024
# More than any pipe holds, so that what was written before the stop is all read.
_DRAIN_BYTES = 1024 * 1024


class Pipes:
    def __init__(self) -> None:
        self._stopped, self._stopper = os.pipe()

    def read(self, descriptor: int) -> Iterator[bytes]:
        """Yield what comes, until the pipe ends or is found empty after `stop`."""
        allowance = _DRAIN_BYTES
        while allowance > 0:
            is_ready, is_stopped = self._wait(descriptor, selectors.EVENT_READ)
            if not is_ready or not (data := os.read(descriptor, _READ_BYTES)):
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

    def stop(self) -> None:
        os.write(self._stopper, b"x")

    def close(self) -> None:
        os.close(self._stopped)
        os.close(self._stopper)

    def _wait(self, descriptor: int, event: int) -> tuple[bool, bool]:
        """Block until the pipe is ready or `stop` has been called, and say which."""
        if sys.platform == "win32":
            return True, False
        with selectors.PollSelector() as selector:
            selector.register(descriptor, event)
            selector.register(self._stopped, selectors.EVENT_READ)
            ready = {key.fd for key, _ in selector.select()}
        return descriptor in ready, self._stopped in ready
