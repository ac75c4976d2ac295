"""An app's functions, offered to one session's agent. Only a store that has some imports this."""

import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from secrets import token_hex
from threading import get_ident

from silo_state._acp import commands, jsonrpc
from silo_state._acp.fields import Object
from silo_state._acp.requests import is_stopping
from silo_state._acp.session import Session
from silo_state._acp.wire import OUR_SERVERS
from silo_state._state import queries
from silo_state._state.errors import INVALID_PARAMS, UsageError
from silo_state._state.frozen import dig_text
from silo_state._state.ledger import WorkerId
from silo_state._state.settings import HttpMcpServer, StdioMcpServer
from silo_state._store.engine import Engine
from silo_state._store.tools import relay
from silo_state._store.tools.functions import Tool, described, failure, result_of
from silo_state._store.tools.listener import Listener
from silo_state._store.tools.server import STATELESS, Call, Server
from silo_state._transports.interface import facts_of

__all__ = ["Toolbox", "described"]

_NEVER_ASKED = (
    "The agent has not asked for the app's tools by the end of its first turn. It may ignore MCP "
    "servers, or run where it cannot reach this machine's loopback, as in a container."
)


class Toolbox:
    """It serves from `open` until `close`, and can be opened again.

    Each request is a future of its outcome, which any thread may cancel.
    """

    def __init__(
        self, tools: dict[str, Tool], engine: Engine, session: Session, others: Iterable[Object]
    ) -> None:
        self._server, self._tool_names = Server(tools), list(tools)
        self._engine, self._wire, self._session = engine, engine.wire, session
        self._other_names = [each.get("name") for each in others]
        self._entry: Object | None = None
        self._listener: Listener | None = None
        self._open: dict[Future[Object], tuple[Hashable, WorkerId]] = {}
        self._waiting: deque[tuple[Call, Future[Object]]] = deque()
        self._unfinished: set[Future[object]] = set()  # The futures that tools have returned.
        self._first_turn: int | None = None
        self._is_running = self._has_warned = False

    # The ways to the agent

    def open(self) -> Object:
        """Give the entry for `mcpServers`, or raise `UsageError` if the agent is out of reach."""
        if self._entry is None:
            # Some agents keep one table of servers for all of their sessions.
            taken = [*self._other_names, *self._wire.server_names]
            names = ("app" if number == 1 else f"app{number}" for number in count(1))
            self._entry = self._serve_as(next(each for each in names if each not in taken))
            self._wire.server_names.add(name := self._entry["name"])
            tools = [{"name": each} for each in self._tool_names]
            self._session.note("tools_offered", server=name, tools=tools)
        return self._entry

    def close(self) -> None:
        entry, self._entry = self._entry, None
        if entry:
            self._wire.server_names.discard(entry["name"])
            self._wire.servers.pop(entry.get("serverId", ""), None)
        for answer in self._open.copy():
            answer.cancel()
        for work in self._unfinished.copy():  # Word from another thread is lost with the agent.
            self._call_off(work)
        if self._listener:
            self._listener.close()
            self._listener = None

    def _serve_as(self, name: str) -> Object:
        wire = self._wire
        assert wire.agent is not None
        takes = partial(commands.takes_servers, wire.agent)
        if takes("acp"):
            server_id = OUR_SERVERS + token_hex(8)
            wire.servers[server_id] = self._receive
            return {"type": "acp", "name": name, "serverId": server_id}
        if facts_of(self._engine.transport).is_remote:
            raise _out_of_reach("it is on another machine, and does not take MCP over ACP")
        if not takes("http") and not takes("stdio"):
            raise _out_of_reach("it takes no MCP server over ACP, HTTP or stdio")
        if not takes("http") and not _can_start_python():
            raise _out_of_reach("it takes only stdio servers, and the app has no Python to run one")
        try:
            listener = self._listener = Listener(self._ask, self._cancel, self._engine.limits)
        except OSError as error:
            raise _out_of_reach(f"the app cannot listen on loopback: {error}") from error
        address, token = listener.address, listener.token
        wire.secrets.add(token)
        wire.secrets.add(address)
        if takes("http"):
            url, headers = f"http://{address}/silo-state/mcp", {"Authorization": f"Bearer {token}"}
            return commands.mcp_servers([HttpMcpServer(name=name, url=url, headers=headers)])[0]
        args, env = ("-I", relay.__file__), {relay.ADDRESS: address, relay.TOKEN: token}
        program = StdioMcpServer(name=name, command=sys.executable, args=args, env=env)
        return commands.mcp_servers([program])[0]

    def _receive(self, message: Object) -> None:
        """Take an `mcp/message`, or the withdrawal of any request."""
        params = message["params"]
        if "id" not in message:
            self._cancel(repr(params.get("requestId")))
            return
        request_id, method = message["id"], dig_text(params, "method")
        if method is None or params.get("requestId") is None:
            cause = "An mcp/message needs a requestId and a method."
            self._wire.respond(jsonrpc.refusal(request_id, INVALID_PARAMS, cause))
            return

        def respond(answer: Future[Object]) -> None:
            if answer.cancelled():
                self._wire.respond(jsonrpc.cancelled(request_id))
            else:
                self._wire.respond(jsonrpc.success(request_id, answer.result()))

        _, worker = self._wire.router.find(dig_text(params, "sessionId")) or (None, None)
        answer = self._ask(repr(request_id), method, params.get("params"), STATELESS, worker)
        answer.add_done_callback(respond)

    # The calls

    def cancel_calls(self, of: WorkerId = None) -> None:
        """A worker in the background goes on, but only `mcp/message` says whose a call is."""
        for answer, (_, worker) in self._open.copy().items():
            if worker == of or is_stopping(self._session, worker):
                answer.cancel()

    def note_turns(self) -> None:
        state = self._session.state
        if self._server.was_asked or self._has_warned:
            return
        if self._first_turn is None:  # Earlier ones are from a journal or a replay.
            self._first_turn = len(state.turns) - 1 if queries.is_in_turn(state) else None
        elif any(not turn.open for turn in state.turns[self._first_turn :]):
            self._has_warned = True
            self._session.diagnose("tools", _NEVER_ASKED)

    def _ask(
        self,
        key: Hashable,
        method: str,
        params: object,
        version: str | None,
        worker: WorkerId = None,
    ) -> Future[Object]:
        """Any thread may call this. Only a call of a tool has to wait for a pump."""
        answer: Future[Object] = Future()
        found = self._server.answer(method, params, version)
        if not isinstance(found, Call):
            answer.set_result(found)
            return answer
        self._open[answer] = key, worker
        answer.add_done_callback(self._open.pop)
        if self._entry is None:  # It crossed `close`.
            answer.cancel()
        self._on_our_thread(partial(self._queue, found, answer, worker))
        return answer

    def _cancel(self, key: Hashable) -> None:
        for answer, (its_key, _) in self._open.copy().items():
            if its_key == key:
                answer.cancel()

    def _queue(self, call: Call, answer: Future[Object], worker: WorkerId) -> None:
        if is_stopping(self._session, worker):  # It crossed the user's cancel.
            answer.cancel()
        self._waiting.append((call, answer))
        self._engine.errands.append(self._run_next)

    def _run_next(self) -> None:
        """A tool's dialog goes on pumping, but the next tool does not start under it."""
        if self._is_running or not self._waiting:
            return
        call, answer = self._waiting.popleft()
        self._is_running = True
        try:
            if not answer.cancelled():
                self._answer_with(partial(call.tool.call, call.arguments), call, answer)
        finally:
            self._is_running = False
            if self._waiting:
                self._engine.errands.append(self._run_next)

    def _answer_with(self, get: Callable[[], object], call: Call, answer: Future[Object]) -> None:
        try:
            value = get()
            if isinstance(value, Future):
                self._await(value, call, answer)
                return
            result = result_of(value)
        except CancelledError:
            result = failure("The app cancelled the call.")
        except (Exception, SystemExit) as error:  # An agent's bad argument must not end the app.
            result = failure(self._wire.secrets.hide(f"{type(error).__name__}: {error}"))
        except BaseException:
            answer.cancel()
            raise
        with suppress(InvalidStateError):  # It has been cancelled.
            answer.set_result(call.outcome(result))

    def _await(self, work: Future[object], call: Call, answer: Future[Object]) -> None:
        finish = partial(self._answer_with, work.result, call, answer)
        self._unfinished.add(work)
        work.add_done_callback(self._unfinished.discard)
        work.add_done_callback(lambda _: self._on_our_thread(finish))
        answer.add_done_callback(lambda _: self._on_our_thread(lambda: self._call_off(work)))

    def _call_off(self, work: Future[object]) -> None:
        with self._engine.rounds.calling_out():
            work.cancel()

    def _on_our_thread(self, action: Callable[[], None]) -> None:
        if get_ident() == self._engine.rounds.thread:
            action()
        else:
            self._engine.inbox.post(action)


def _out_of_reach(why: str) -> UsageError:
    return UsageError(f"This agent cannot be given the app's tools, since {why}.")


def _can_start_python() -> bool:
    """In a frozen app, or one that embeds Python, `sys.executable` is the app itself."""
    is_python = Path(sys.executable or "").name.lower().startswith(("python", "pypy"))
    return is_python and Path(relay.__file__).is_file()
