"""A store in an asyncio program."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from reactivex.abc import DisposableBase

from silo_state import Connection, Reply, SessionStore, UsageError

if TYPE_CHECKING:  # A program with no panel need not load one.
    from silo_state.chat import Workspace

__all__ = ["attach", "result"]

T = TypeVar("T")


def attach(store: "SessionStore | Connection | Workspace") -> DisposableBase:
    """Have the running loop pump a store, a connection or a workspace, until disposed of or closed.

    The pump runs in a copy of the caller's `contextvars` context. Attachments to one connection
    are counted, and the oldest pumps. It raises `UsageError` if no loop is running, or off the
    store's thread.
    """
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        raise UsageError("No asyncio loop is running; call attach() in a coroutine.") from None
    pumped = store.connection if isinstance(store, SessionStore) else store
    return pumped.attach(partial(_Alarm, loop, copy_context()), is_dead=loop.is_closed)


async def result(reply: Reply[T]) -> T:
    """Give the reply's value or raise its failure, once its attached connection has it.

    Cancelling ends only the wait. Off the store's thread, a pending reply raises `UsageError`.
    """
    done = asyncio.Event()
    reply.add_done_callback(lambda _: done.set())
    await done.wait()
    return reply.result()


class _Alarm:
    def __init__(
        self, loop: asyncio.AbstractEventLoop, context: Context, callback: Callable[[], None]
    ) -> None:
        self._loop = loop
        self._context = context  # Or the pump would run in that of the thread that rang.
        self._callback: Callable[[], None] | None = callback
        self._timer: asyncio.TimerHandle | None = None

    def ring(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._call, context=self._context)

    def ring_in(self, milliseconds: int) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(milliseconds / 1000, self._call, context=self._context)

    def close(self) -> None:
        self._callback = None

    def _call(self) -> None:
        if self._callback:
            self._callback()
