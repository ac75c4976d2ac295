"""Opening the session, each way that the agent offers in turn; and the commands that wait."""

from collections.abc import Callable
from typing import Any

from silo_state._acp import commands, local_events
from silo_state._acp.commands import check_advertised
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state import queries
from silo_state._state.errors import (
    DisconnectedError,
    Failure,
    SiloError,
    UsageError,
    asks_for_sign_in,
)
from silo_state._state.secrets import OVERHEARD
from silo_state._store.reply import Replies, Reply

_NO_WAY_TO_REOPEN = "This agent can neither resume nor load a session; call new_session() to go on."


class Opener:
    def __init__(
        self,
        wire: Wire,
        session: Session,
        replies: Replies,
        setup: commands.Setup,
        on_opened: Callable[[], None],
    ) -> None:
        self.ready: Reply[None] = replies.already(None)
        self._wire = wire
        self._session = session
        self._replies = replies
        self._setup = setup
        self._on_opened = on_opened
        self._ways: list[str] = []
        self._is_calling = False
        self._waiting: list[tuple[Reply[Any], Callable[[], object]]] = []

    def open_by_default(self) -> None:
        """Resuming keeps the rows that we have; with none, loading fetches them."""
        state = self._session.state
        if state.session_id is None:
            self._ways = ["new"]
        else:
            self._ways = ["resume", "load"] if state.transcript else ["load", "resume"]
            if queries.is_unused(state):  # An agent may not keep it, and it has nothing to lose.
                self._ways.append("new")
        self._is_calling = False
        self.ready = self._replies.issue()
        self._wire.after_handshake(self.advance)

    def check_can_open(self) -> None:
        if self._wire.loss is not None:
            raise UsageError(f"The agent is gone; call reconnect() first. {self._wire.loss}")
        if self._is_calling or queries.is_in_turn(self._session.state):
            raise UsageError("The session is still opening or in a turn; wait for that to end.")

    def open_by(self, way: str) -> Reply[None]:
        self.check_can_open()
        state = self._session.state
        if way == "new":
            self._abandon()
        else:
            check_advertised(state.agent, f"{way}_session")
            if state.session_id is None:
                raise UsageError("There is no session to reopen; call new_session().")
        self._ways = [way]
        if self.ready not in self._replies:
            self.ready = self._replies.issue()
        self._try_next_way()
        return self.ready

    def when_open(self, action: Callable[[Reply[Any]], object]) -> Reply[Any]:
        """Run `action` now, where misuse raises, or once open, where misuse fails its reply."""
        reply = self._replies.issue()
        if queries.is_open(self._session.state) and not self._waiting:
            try:
                action(reply)
            except SiloError as error:
                self._replies.settle(reply, error=error)
                raise
        else:
            self._waiting.append((reply, lambda: action(reply)))
        return reply

    def advance(self) -> None:
        state = self._session.state
        is_blocked = self._is_calling or queries.needs_sign_in(state) or queries.is_in_turn(state)
        if self._ways and not is_blocked and self.ready in self._replies:
            self._try_next_way()

    def release_waiting(self) -> None:
        """The session is open, or it has ended and their replies have failed."""
        waiting, self._waiting = self._waiting, []
        for reply, action in waiting:
            if reply in self._replies:
                with self._replies.failing(reply):
                    action()

    def _try_next_way(self) -> None:
        if self._wire.agent is None:
            return
        offered = self._wire.agent.capabilities
        self._ways = [way for way in self._ways if getattr(offered, f"{way}_session", True)]
        if what := commands.unaccepted(self._setup, offered):
            self._give_up(UsageError(f"This agent does not take {what}."))
        elif self._setup.has_secrets and self._wire.is_overheard:
            self._give_up(UsageError(f"An MCP server's settings hold a secret. {OVERHEARD}"))
        elif not self._ways:
            self._give_up(DisconnectedError(_NO_WAY_TO_REOPEN))
        else:
            if self._ways[0] == "new" and self._session.id:
                self._abandon()
            self._is_calling, session_id = True, self._session.state.session_id
            command = commands.open_session(
                self._ways[0], session_id, self._setup, self._wire.version
            )
            self._wire.call(command, self._session, self._answered)

    def _answered(self, result: object, failure: Failure | None) -> None:
        self._is_calling = False
        if self.ready not in self._replies or (failure and asks_for_sign_in(failure)):
            return
        self._ways = self._ways[1:] if failure else []
        if self._ways:
            self._try_next_way()
        else:
            self._replies.settle_by(self.ready, failure)
            if failure is None:
                self._on_opened()

    def _abandon(self) -> None:
        self._wire.release(self._session)
        self._session.apply_local(local_events.session_abandoned())

    def _give_up(self, error: SiloError) -> None:
        self._ways = []
        self._session.apply_local(local_events.open_failed(str(error)))
        self._replies.settle(self.ready, error=error)
