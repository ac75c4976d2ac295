"""The handshake: its fall-back to version 1, its time limit, and what waits for it."""

import threading
from collections.abc import Callable
from time import monotonic
from typing import Any, TypeAlias

from silo_state._connection.inbox import Inbox
from silo_state._protocol import calls
from silo_state._protocol.commands import Command
from silo_state._protocol.fields import Object
from silo_state._state.failure import Failure
from silo_state._wire.wire import Wire

OnAnswer: TypeAlias = Callable[[Any, Failure | None], None]


class Handshake:
    def __init__(
        self,
        wire: Wire,
        version: int,
        seconds: float,
        *,
        offer: Callable[[int], Object],
        call: Callable[[Command, OnAnswer], object],
        give_up: Callable[[str], None],
    ) -> None:
        self.deadline: float | None = None
        self._wire = wire
        self._version = version
        self._seconds = seconds
        self._offer = offer
        self._call = call
        self._give_up = give_up
        self._waiting: list[Callable[[], None]] = []
        self._timer: threading.Timer | None = None

    def begin(self) -> None:
        self.deadline = monotonic() + self._seconds
        self._send(self._version)

    def afterwards(self, action: Callable[[], None]) -> None:
        if self._wire.agent:
            action()
        else:
            self._waiting.append(action)

    def watch(self, inbox: Inbox) -> None:
        """Have the time-out come through the inbox, behind an answer that is already there."""
        if self._timer is None and self.deadline is not None:
            seconds = min(self.deadline - monotonic(), threading.TIMEOUT_MAX)
            self._timer = threading.Timer(seconds, inbox.post, [self._time_out])
            self._timer.daemon = True
            self._timer.start()

    def abandon(self) -> None:
        self._stop_timer()
        self._waiting.clear()

    def _send(self, version: int) -> None:
        def answered(result: object, error: Failure | None) -> None:
            if error and version > 1:
                self._send(1)
            elif self._wire.agent is None:
                self._give_up(f"The handshake failed: {error or calls.unoffered_version(result)}")
            else:
                self._stop_timer()
                actions, self._waiting = self._waiting, []
                for action in actions:
                    action()

        self._call((calls.INITIALIZE, self._offer(version)), answered)

    def _time_out(self) -> None:
        if self.deadline is not None:
            self._give_up(
                f"The agent did not answer `initialize` in {self._seconds:g} s. Does it speak ACP?"
            )

    def _stop_timer(self) -> None:
        timer, self._timer, self.deadline = self._timer, None, None
        if timer:
            timer.cancel()
