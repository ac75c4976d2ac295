"""Serving a connection's file requests one at a time, with the disk's work on another thread."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from time import monotonic
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

from silo_state import AgentError, AgentRequest
from silo_state._connection.engine import Engine
from silo_state._connection.inbox import Inbox
from silo_state._state.failure import INTERNAL_ERROR
from silo_state.hosts._params import refusing

T = TypeVar("T")
# A handler's body. It runs on the store's thread, and pauses at each `yield from on_disk(...)`.
Steps: TypeAlias = Generator[Future[Any], None, T]

# How long one pump waits for the disk in all, so that a quick disk is answered within it.
_SECONDS_TO_WAIT = 0.1

_queues: "WeakKeyDictionary[Inbox, _Queue]" = WeakKeyDictionary()


def on_disk(work: Callable[[], T]) -> Steps[T]:
    # Its thread is no daemon, so a write that has begun is finished before the app exits.
    executor = ThreadPoolExecutor(1, "silo_state_disk")
    outcome = executor.submit(work)
    executor.shutdown(wait=False)
    yield outcome
    with refusing():
        return outcome.result()


def serve_in_order(request: AgentRequest, steps: Steps[object]) -> object:
    """Return or raise what `steps` do, as a handler would, or defer if the disk is slow."""
    engine, inbox = _connection_of(request)
    if inbox not in _queues:
        _queues[inbox] = _Queue()
        engine.cleanups.setdefault(None, []).append(partial(_queues.pop, inbox))
    return _queues[inbox].serve(request, steps)


class _Queue:
    """Only the store's thread changes it. The first request in it is the one under way."""

    def __init__(self) -> None:
        self._requests: deque[tuple[AgentRequest, Steps[object]]] = deque()
        self._deadline: float | None = None

    def serve(self, request: AgentRequest, steps: Steps[object]) -> object:
        if self._requests:
            self._requests.append((request, _unless_cancelled(request, steps)))
            request.defer()
            return None
        self._requests.append((request, steps))
        if self._deadline is None:
            self._deadline = monotonic() + _SECONDS_TO_WAIT
            engine, _ = _connection_of(request)
            engine.rounds.after(self._forget_deadline)  # Behind this pump's other requests.
        try:
            self._advance(self._deadline)
        except StopIteration as end:
            return end.value
        request.defer()
        return None

    def _forget_deadline(self) -> None:
        self._deadline = None

    def _advance(self, deadline: float) -> None:
        """Run the first request until the disk is late. Its end raises `StopIteration`."""
        _, steps = self._requests[0]
        try:
            work = next(steps)
            while wait([work], deadline - monotonic()).done:
                work = next(steps)
        except BaseException:
            self._requests.popleft()
            if self._requests:
                self._resume_in_a_later_pump()
            raise
        work.add_done_callback(lambda _: self._resume_in_a_later_pump())

    def _resume_in_a_later_pump(self) -> None:
        engine, inbox = _connection_of(self._requests[0][0])
        inbox.post(partial(engine.rounds.after, self._resume))

    def _resume(self) -> None:
        request, _ = self._requests[0]
        try:
            self._advance(deadline=monotonic())
        except StopIteration as end:
            request.respond(end.value)
        except AgentError as error:
            request.fail(error.code, error.message, error.data)
        except Exception as error:
            request.fail(INTERNAL_ERROR, str(error) or type(error).__name__)
            engine, _inbox = _connection_of(request)
            engine.report(error)


def _unless_cancelled(request: AgentRequest, steps: Steps[object]) -> Steps[object]:
    """An agent that was told "cancelled" while it waited must not find the file written."""
    if request.open:
        return (yield from steps)
    return None


def _connection_of(request: AgentRequest) -> tuple[Engine, Inbox]:
    # A request has no public way back to the store's thread.
    return request._engine, request._inbox  # noqa: SLF001
