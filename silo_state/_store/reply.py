"""The answer to a command, which comes later, and waiting for it."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import TIMEOUT_MAX, Event
from time import monotonic
from typing import Any, Generic, TypeVar

from typing_extensions import override

from silo_state._state.errors import AgentError, DisconnectedError, Failure, SiloError, UsageError
from silo_state._store.engine import Engine

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

# A wait pumps in slices, so that a flood cannot carry it past its time-out or starve another agent.
_SLICE_SECONDS = 0.05
# On Windows, Ctrl-C is only seen between sleeps.
_LONGEST_SLEEP = 0.1 if sys.platform == "win32" else TIMEOUT_MAX


class Reply(Generic[T_co]):
    """A command returns a reply at once, and the reply later has the command's outcome.

    It is done after the round that shows the command's effect. While it is pending, every method
    but `done` raises `UsageError` off the store's thread. Once it is done, any thread may read it.
    """

    def __init__(self, issuer: "Replies") -> None:
        self._issuer = issuer
        self._is_done = False
        self._value: Any = None
        self._error: SiloError | None = None
        self._callbacks: list[Callable[[Reply[T_co]], object]] = []

    def done(self) -> bool:
        """Return whether the outcome is known. This does not pump."""
        return self._is_done

    def result(self, timeout: float | None = None) -> T_co:
        """Wait as `exception` does, then return the value or raise the error."""
        if error := self.exception(timeout):
            raise error
        return self._value  # type: ignore[no-any-return]

    def exception(self, timeout: float | None = None) -> SiloError | None:
        """Pump until the reply is done, then return its error, or `None` if it succeeded.

        It raises `TimeoutError` after `timeout` seconds, which ends only the wait and not the
        command. Having to wait inside a subscriber or a callback raises `UsageError`.
        """
        if not self._is_done:
            pump_until([self._issuer.engine], self.done, timeout)
        return self._error

    def add_done_callback(self, fn: "Callable[[Reply[T_co]], object]") -> None:
        """Have `fn` called with this reply when it is done, on the store's thread.

        If it is done already, `fn` is called now. What it raises goes to `on_subscriber_error`.
        """
        if self._is_done:
            self._call(fn)
        else:
            self._issuer.engine.rounds.check_thread()
            self._callbacks.append(fn)

    @override
    def __repr__(self) -> str:
        outcome = repr(self._error or self._value) if self._is_done else "pending"
        return f"<Reply {outcome}>"

    def _finish(self, value: object, error: SiloError | None) -> None:
        self._value, self._error, self._is_done = value, error, True
        while self._callbacks:
            self._call(self._callbacks.pop(0))

    def _call(self, callback: "Callable[[Reply[T_co]], object]") -> None:
        try:
            callback(self)
        except Exception as error:
            self._issuer.report(error)


def wait(
    replies: Iterable[Reply[T]], timeout: float | None = None, *, first: bool = False
) -> tuple[Reply[T], ...]:
    """Pump the replies' connections until every reply is done, or with `first` until any is.

    It returns those that are done, failed ones too, in the order given. It raises `TimeoutError`
    after `timeout` seconds, which ends only the wait. It raises `UsageError` for what is not a list
    of replies, and if it has to wait inside a subscriber or off the connections' thread.
    """
    given = tuple(replies) if isinstance(replies, Iterable) else None
    if given is None or not all(isinstance(reply, Reply) for reply in given):
        raise UsageError("Give a list of replies, such as [store.ready].")

    def is_over() -> bool:
        return (any if first else all)(reply.done() for reply in given)

    if given and not is_over():
        # Without its underscore, the attribute would be public.
        issuers = [reply._issuer for reply in given]  # noqa: SLF001
        pump_until(dict.fromkeys(each.engine for each in issuers), is_over, timeout)
    return tuple(reply for reply in given if reply.done())


class Replies:
    """Issues replies and settles each once, so that all that are open can be failed together."""

    def __init__(self, engine: Engine, report: Callable[[Exception], None]) -> None:
        self.engine = engine
        self.report = report
        self._open: dict[Reply[Any], Callable[[object, SiloError | None], None]] = {}

    def __contains__(self, reply: Reply[Any] | None) -> bool:
        return reply in self._open

    def issue(self) -> Reply[Any]:
        reply: Reply[Any] = Reply(self)
        self._open[reply] = reply._finish  # noqa: SLF001 (Only its issuer may finish a reply.)
        return reply

    def already(self, value: T) -> Reply[T]:
        reply = self.issue()
        self._open.pop(reply)(value, None)
        return reply

    def settle(
        self, reply: Reply[Any], value: object = None, error: SiloError | None = None
    ) -> None:
        if finish := self._open.pop(reply, None):
            self.engine.rounds.after(partial(finish, value, error))

    def settle_by(
        self,
        reply: Reply[Any],
        failure: Failure | None,
        value: object = None,
        refusal: type[AgentError] = AgentError,
    ) -> None:
        error: SiloError | None = None
        if failure and failure.code is None:
            error = DisconnectedError(failure.message)
        elif failure and failure.code is not None:
            error = refusal(failure.code, failure.message, failure.data)
            if failure.detail:
                error.add_note(failure.detail)
        self.settle(reply, value, error)

    @contextmanager
    def failing(self, reply: Reply[Any]) -> Iterator[None]:
        """For a command that had to wait, so that its caller is no longer there to catch misuse."""
        try:
            yield
        except SiloError as error:
            self.settle(reply, error=error)

    def fail_all(self, reason: str) -> None:
        for reply in list(self._open):
            self.settle(reply, error=DisconnectedError(reason))


def pump_until(
    engines: Collection[Engine], is_over: Callable[[], bool], timeout: float | None
) -> None:
    for engine in engines:
        engine.rounds.check_thread()
        if engine.rounds.is_running:
            raise UsageError(
                "Waiting inside a subscriber or callback would deadlock; "
                "use add_done_callback or a subscription instead."
            )
    deadline = None if timeout is None else monotonic() + timeout
    while not is_over():
        for engine in engines:
            engine.pump(_SLICE_SECONDS)
        if is_over():
            return
        remaining = _LONGEST_SLEEP if deadline is None else deadline - monotonic()
        if remaining <= 0:
            raise TimeoutError(f"No answer within {timeout} s.{_hold_up(engines)}")
        # Asked anew each time, since a subscriber may have reconnected, or waited itself.
        arrival = Event()
        for engine in engines:
            engine.inbox.announce(arrival)
        arrival.wait(min(remaining, _LONGEST_SLEEP))


def _hold_up(engines: Collection[Engine]) -> str:
    statuses = {status for each in engines for status in each.wire.statuses()}
    if "needs_auth" in statuses:
        return " The agent needs sign-in; call authenticate()."
    return " The agent is waiting for the user's answer." if "waiting" in statuses else ""
