"""Putting Ctrl-C off for a moment. Raised between two steps, it could lose a message."""

# The public module turns each handler into an enum, which costs more than parsing a line.
from _signal import SIGINT, getsignal, signal  # type: ignore[import-not-found]
from threading import current_thread, main_thread
from types import FrameType
from typing import Any


class HeldInterrupts:
    """The first Ctrl-C waits for the end of this context. A second does not, in case we hang."""

    def __init__(self) -> None:
        self.is_pending = False
        self._is_main_thread = current_thread() is main_thread()
        self._handler: Any = None
        self._depth = 0

    def __enter__(self) -> None:
        if not self._depth and self._is_main_thread and callable(handler := getsignal(SIGINT)):
            self._handler = handler
            signal(SIGINT, self._hold)
        self._depth += 1

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        if not self._depth and (handler := self._handler):
            signal(SIGINT, handler)
            self._handler = None
            if self.is_pending:
                self.is_pending = False
                handler(SIGINT, None)

    def _hold(self, number: int, frame: FrameType | None) -> None:
        self.is_pending = not self.is_pending
        if not self.is_pending:
            self._handler(number, frame)
