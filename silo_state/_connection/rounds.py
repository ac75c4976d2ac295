"""Publishing in rounds. What happens during one is published by the next, never inside it."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import get_ident

from attrs import frozen

from silo_state._errors import UsageError
from silo_state._wire.session import Session

_log = logging.getLogger("silo_state")


@frozen
class Member:
    """A store, as its connection sees it."""

    prepare: Callable[[], None]  # Sends what is due, and fixes the snapshot for the round.
    publish: Callable[[], None]
    advance: Callable[[], None]  # Sends what is due, or fails the replies of an ended session.
    reopen: Callable[[], None]
    close: Callable[[], None]


class Rounds:
    def __init__(self, changed: dict[Session, None], rearm: Callable[[], object]) -> None:
        self.members: dict[Session, Member] = {}
        self.is_running = False
        self.thread = get_ident()
        # A nested event loop may use up a wake-up on a pump that can do nothing.
        self.refused_a_pump = False
        self._changed = changed
        self._rearm = rearm
        self._prepared: dict[Session, Member] = {}
        self._afterwards: deque[Callable[[], None]] = deque()

    def check_thread(self) -> None:
        if get_ident() != self.thread:
            raise UsageError(
                "A store belongs to the thread that made its connection, and this is another "
                "thread. Hand the call to that one; only `snapshot` can be read from anywhere."
            )

    def after(self, action: Callable[[], None]) -> None:
        """Run `action` once everything that has happened so far is published."""
        self._afterwards.append(action)

    def prepare(self) -> None:
        """The first half of a round, which calls no subscriber."""
        was_running, self.is_running = self.is_running, True
        try:
            for session in [*self._changed]:
                if member := self.members.get(session):
                    member.prepare()
                    self._prepared[session] = member
                del self._changed[session]
        finally:
            self.is_running = was_running

    def run(self) -> None:
        if self.is_running:
            return
        self.is_running = True
        changed, prepared, afterwards = self._changed, self._prepared, self._afterwards
        try:
            while changed or prepared or afterwards:
                if changed:
                    self.prepare()
                ready = len(afterwards)
                for member in prepared.values():
                    member.publish()
                prepared.clear()  # Not before, so that the next round finishes an interrupted one.
                while ready:
                    ready -= 1
                    afterwards.popleft()()
        finally:
            self.is_running = False
            if self.refused_a_pump:
                self.refused_a_pump = False
                self._rearm()

    @contextmanager
    def calling_out(self) -> Iterator[None]:
        """Call the app's code between rounds, under the same rules as in one."""
        was_running, self.is_running = self.is_running, True
        try:
            yield
        finally:
            self.is_running = was_running


def log_subscriber_error(error: Exception) -> None:
    _log.error("A subscriber raised.", exc_info=error)
