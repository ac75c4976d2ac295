"""Publishing in rounds. What happens during one is published by the next, never inside it."""

import logging
from collections import deque
from collections.abc import Callable
from threading import get_ident
from typing import Protocol

from silo_state._errors import UsageError

_log = logging.getLogger("silo_state")


class Member(Protocol):
    """A store, as its connection sees it."""

    def prepare(self) -> None:
        """Send whatever is now due, and fix the snapshot that the round will show."""

    def publish(self) -> None: ...

    def reconnecting(self) -> None: ...

    def close(self) -> None: ...


class Rounds:
    def __init__(self, rearm: Callable[[], None]) -> None:
        # A nested event loop may use up a wake-up on a pump that can do nothing.
        self.refused_a_pump = False
        self._rearm = rearm
        self.members: tuple[Member, ...] = ()
        self.is_running = False
        self.owner = get_ident()
        self._is_due = False
        self._afterwards: deque[Callable[[], None]] = deque()

    def check_thread(self) -> None:
        if get_ident() != self.owner:
            raise UsageError(
                "A store belongs to the thread that made its connection, and this is another "
                "thread. Hand the call to that one; only `snapshot` can be read from anywhere."
            )

    def after(self, action: Callable[[], None]) -> None:
        """Run `action` once everything that has happened so far is published."""
        self._afterwards.append(action)

    def run(self) -> None:
        self._is_due = True
        if self.is_running:
            return
        self.is_running = True
        afterwards = self._afterwards
        try:
            while self._is_due or afterwards:
                members = self.members
                for member in members:
                    member.prepare()
                self._is_due = False
                ready = len(afterwards)
                for member in members:
                    member.publish()
                while ready:
                    ready -= 1
                    afterwards.popleft()()
        finally:
            self.is_running = False
            if self.refused_a_pump:
                self.refused_a_pump = False
                self._rearm()

    def run_as_round(self, action: Callable[[], None]) -> None:
        """Call a new subscriber under the same rules as any other."""
        if self.is_running:
            action()
            return
        self.is_running = True
        try:
            action()
        finally:
            self.is_running = False
        self.run()


def log_subscriber_error(error: Exception) -> None:
    _log.error("A subscriber raised.", exc_info=error)
