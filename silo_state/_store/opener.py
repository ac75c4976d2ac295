"""Opening the session: each way that the agent offers in turn, and again after signing in."""

from silo_state._connection.checks import unadvertised
from silo_state._connection.link import error_from
from silo_state._connection.reply import Reply
from silo_state._errors import DisconnectedError, SiloError, UsageError
from silo_state._protocol import calls, commands, local
from silo_state._protocol.fields import Object
from silo_state._state.agent import Capabilities
from silo_state._state.failure import SIGN_IN_REQUIRED, Failure
from silo_state._store.session import Session

_NO_WAY_TO_REOPEN = "This agent can neither resume nor load a session; call new_session() to go on."


class Opener:
    def __init__(self, session: Session, cwd: str, servers: list[Object]) -> None:
        self.ready: Reply[None] = session.replies.already(None)
        self._session = session
        self._cwd = cwd
        self._servers = servers
        self._ways: list[str] = []
        self._is_calling = False

    def open_by_default(self) -> None:
        """Resuming keeps the rows that we have; with none, loading fetches them."""
        state = self._session.state
        if state.session_id is None:
            self._ways = ["new"]
        else:
            self._ways = ["resume", "load"] if state.transcript else ["load", "resume"]
        self._is_calling = False
        self.ready = self._session.replies.issue()
        self._session.link.handshake.afterwards(self.advance)

    def open_by(self, way: str) -> Reply[None]:
        session, state = self._session, self._session.state
        if session.link.loss is not None:
            raise UsageError(f"The agent is gone; call reconnect() first. {session.link.loss}")
        if self._is_calling or state._ledger.turns:
            raise UsageError("The session is still opening or in a turn; wait for that to end.")
        if way == "new":
            self.let_go()
            session.conversation.apply_local(local.session_abandoned())
        elif error := unadvertised(state.agent, f"{way}_session"):
            raise error
        elif state.session_id is None:
            raise UsageError("There is no session to reopen; call new_session().")
        self._ways = [way]
        if self.ready not in session.replies:
            self.ready = session.replies.issue()
        self._try_next_way()
        return self.ready

    def advance(self) -> None:
        ledger = self._session.state._ledger
        is_blocked = self._is_calling or ledger.sign_in or ledger.turns
        if self._ways and not is_blocked and self.ready in self._session.replies:
            self._try_next_way()

    def let_go(self) -> None:
        """Tell an agent that lives on that we have no more use for the session."""
        session = self._session
        session.link.router.requests.cancel(session.conversation)
        session.link.wire.directory.retire(session.conversation)
        if session.is_ready:
            self._close_on_agent(session.id)

    def _close_on_agent(self, session_id: str) -> None:
        link = self._session.link
        if link.wire.agent and link.wire.agent.capabilities.close_session and not link.is_closed:
            link.call_unseen(commands.close_session(session_id))

    def _try_next_way(self) -> None:
        session, wire = self._session, self._session.link.wire
        if wire.agent is None:
            return
        offered = wire.agent.capabilities
        self._ways = [way for way in self._ways if _offers(offered, way)]
        if kind := commands.unaccepted_server(self._servers, offered):
            self._give_up(UsageError(f"This agent does not take MCP servers of type {kind!r}."))
        elif not self._ways:
            self._give_up(DisconnectedError(_NO_WAY_TO_REOPEN))
        else:
            self._is_calling = True
            command = commands.open_session(
                self._ways[0], session.state.session_id, self._cwd, self._servers, wire.version
            )
            session.call(command, self._answered)

    def _answered(self, result: object, failure: Failure | None) -> None:
        session = self._session
        self._is_calling = False
        if self.ready not in session.replies:  # The store was closed meanwhile.
            if failure is None:
                self._close_on_agent(calls.session_in(result) or session.id)
        elif failure is None:
            self._ways = []
            session.replies.settle(self.ready)
        elif failure.code != SIGN_IN_REQUIRED:
            del self._ways[0]
            if self._ways:
                self._try_next_way()
            else:
                session.replies.settle(self.ready, error=error_from(failure))

    def _give_up(self, error: SiloError) -> None:
        self._ways = []
        self._session.conversation.apply_local(local.open_failed(str(error)))
        self._session.replies.settle(self.ready, error=error)


def _offers(capabilities: Capabilities, way: str) -> bool:
    return {"load": capabilities.load_session, "resume": capabilities.resume_session}.get(way, True)
