"""One agent, which any number of stores can share."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Self

from silo_state._connection.checks import checked_link, checked_transport, unadvertised
from silo_state._connection.handlers import Handler
from silo_state._connection.link import Link, error_from
from silo_state._connection.reply import Reply
from silo_state._errors import AgentError, DisconnectedError
from silo_state._limits import Limits
from silo_state._protocol import calls, commands
from silo_state._protocol.commands import Command
from silo_state._protocol.parsing import checked_json, checked_text
from silo_state._state.agent import AgentInfo, SessionInfo
from silo_state._state.failure import INTERNAL_ERROR, Failure
from silo_state._state.frozen import Json, freeze
from silo_state._transports.interface import Transport

_MOST_PAGES = 10_000


class Connection:
    """Starts `transport` and the handshake, and returns at once. It belongs to this thread.

    `handlers` answer the agent's requests by method. `capabilities` are laid over those that we
    advertise. `protocol_version=2` offers the draft version, and falls back to 1.
    """

    def __init__(
        self,
        transport: Transport,
        *,
        protocol_version: int = 1,
        handlers: Mapping[str, Handler] | None = None,
        capabilities: Mapping[str, object] | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._link = checked_link(protocol_version, handlers, capabilities, limits)
        self._link.connect(checked_transport(transport))

    @classmethod
    def _over(cls, link: Link) -> Self:
        connection = cls.__new__(cls)
        connection._link = link
        return connection

    @property
    def agent(self) -> AgentInfo | None:
        """The agent's answer to the handshake, while it is connected."""
        return self._link.wire.agent

    def pump(self, budget: float | None = None) -> bool:
        """Reduce what is queued, for at most about `budget` seconds, and publish once.

        It never blocks, and returns whether more is waiting. Inside a subscriber it does nothing.
        """
        return self._link.pump(budget)

    def set_wakeup(self, fn: Callable[[], object] | None) -> None:
        """Have `fn` called, on any thread, when there is something to pump.

        It must neither block nor pump. It replaces the one before; `None` removes it.
        """
        self._link.set_wakeup(fn)

    def authenticate(self, method_id: str) -> Reply[None]:
        """Sign in by one of the agent's `auth_methods`; whatever waited for that then goes on."""
        checked_text(method_id, "A sign-in method's id")
        return self._command(lambda version: commands.authenticate(method_id, version))

    def logout(self) -> Reply[None]:
        """Sign out, which leaves every session in `needs_auth`."""
        return self._command(commands.logout, needs="logout")

    def delete_session(self, session_id: str) -> Reply[None]:
        """Have the agent delete a session that it keeps."""
        checked_text(session_id, "A session's id")
        return self._command(lambda _: commands.delete_session(session_id), needs="delete_session")

    def list_sessions(
        self, cwd: str | os.PathLike[str] | None = None
    ) -> Reply[tuple[SessionInfo, ...]]:
        """The sessions that the agent keeps, from all pages; with `cwd`, those of that folder."""
        link, folder = self._link, None if cwd is None else os.path.abspath(cwd)
        found: dict[str, SessionInfo] = {}
        cursors: set[str] = set()

        def turn_page(reply: Reply[Any], result: object) -> None:
            sessions, cursor = calls.session_page(result, link.wire.problems)
            found.update((each.session_id, each) for each in sessions)
            if len(cursors) >= _MOST_PAGES:
                message = f"The agent's list of sessions had no end in {_MOST_PAGES:,} pages."
                link.replies.settle(reply, error=AgentError(INTERNAL_ERROR, message))
            elif cursor and cursor not in cursors:
                cursors.add(cursor)
                self._call(commands.list_sessions(folder, cursor), reply, turn_page)
            else:
                link.replies.settle(reply, tuple(found.values()))

        first_page = commands.list_sessions(folder, None)
        return self._command(lambda _: first_page, needs="list_sessions", on_result=turn_page)

    def request(self, method: str, params: Mapping[str, object] | None = None) -> Reply[Json]:
        """Send a request that the library has no command for, such as a vendor's own."""
        command, replies = _own_command(method, params), self._link.replies
        return self._command(
            lambda _: command, on_result=lambda reply, result: replies.settle(reply, freeze(result))
        )

    def notify(self, method: str, params: Mapping[str, object] | None = None) -> None:
        """Send a notification that the library has no command for."""
        link, command = self._link, _own_command(method, params)
        link.check_usable()
        if link.loss is None:
            link.handshake.afterwards(lambda: link.notify(command))
        link.rounds.run()

    def reconnect(self, transport: Transport) -> None:
        """Replace the transport. Every store keeps its subscribers and rows, and reopens."""
        link = self._link
        link.check_usable()
        checked_transport(transport)
        link.lose("The transport was replaced.")
        for member in link.rounds.members:
            member.reconnecting()
        link.close_transport()
        link.connect(transport)
        link.rounds.run()

    def close(self) -> None:
        """Close every store and the transport. Closing twice is harmless."""
        link = self._link
        link.rounds.check_thread()
        if link.is_closed:
            return
        link.is_closed = True
        try:
            for member in link.rounds.members:
                member.close()
            link.lose("The connection was closed.")
            link.rounds.run()
        finally:
            link.set_wakeup(None)
            link.close_transport()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _command(
        self,
        make: Callable[[int], Command],
        needs: str | None = None,
        on_result: Callable[[Reply[Any], object], None] | None = None,
    ) -> Reply[Any]:
        link = self._link
        link.check_usable()
        if error := unadvertised(link.wire.agent, needs):
            raise error
        reply = link.replies.issue()

        def send() -> None:
            if error := unadvertised(link.wire.agent, needs):
                link.replies.settle(reply, error=error)
            else:
                self._call(make(link.wire.version), reply, on_result)

        if link.loss is None:
            link.handshake.afterwards(send)
        else:
            link.replies.settle(reply, error=DisconnectedError(link.loss))
        link.rounds.run()
        return reply

    def _call(
        self,
        command: Command,
        reply: Reply[Any],
        on_result: Callable[[Reply[Any], object], None] | None,
    ) -> None:
        def answered(result: object, failure: Failure | None) -> None:
            if failure is None and on_result:
                on_result(reply, result)
            else:
                self._link.replies.settle(reply, error=error_from(failure))

        self._link.call(command, None, answered)


def _own_command(method: str, params: Mapping[str, object] | None) -> Command:
    return checked_text(method, "A method"), checked_json(params or {})
