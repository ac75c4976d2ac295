"""The two ends of an in-memory wire: the agent's, and what any store would make of it."""

import json
import os
import re
import subprocess
from collections.abc import Callable
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from silo_state import Diagnostic, Limits, Message, Receiver, SessionStore, Transport, UsageError
from silo_state._acp import updates, user_requests
from silo_state._acp.fields import Fields
from silo_state._acp.jsonrpc import parse, request
from silo_state._acp.session import Session
from silo_state._acp.wire import OUR_SERVERS, Wire
from silo_state._state.frozen import dig, dig_text
from silo_state._state.queries import has_ended
from silo_state._state.snapshot import rows_of
from silo_state.testing._shapes import encoded

# The id, the URL or the variable by which a store's own MCP server is known.
_OURS = re.compile(f'"serverId": "{OUR_SERVERS}|/silo-state/mcp"|"SILO_STATE_TOOLS_TOKEN"')
_MCP_VERSION = "2026-07-28"
_MCP_META = {
    "io.modelcontextprotocol/protocolVersion": _MCP_VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Peer:
    def __init__(self) -> None:
        self.sent: list[dict[str, Any]] = []
        """Every message that the client has sent, parsed, in order."""
        self.is_closed: bool = False
        """Whether the client has closed this transport."""
        self._receiver: Receiver | None = None
        self._store: SessionStore | None = None
        # The last MCP server that each session was given, and who waits for which `mcp/message`.
        self._servers: dict[str, dict[str, Any]] = {}
        self._awaited: dict[object, Callable[[dict[str, Any]], None]] = {}

    def start(self, receiver: Receiver) -> None:
        """`Transport.start`."""
        self._receiver, self.is_closed = receiver, False

    def send(self, message: bytes) -> None:
        """`Transport.send`: what the client sends is parsed and kept in `sent`."""
        self.sent.append(sent := json.loads(message))
        if "method" not in sent and (tell := self._awaited.pop(sent["id"], None)):
            tell(sent.get("result", sent))

    def close(self) -> None:
        """`Transport.close`."""
        self.is_closed = True

    def sent_params(self, method: str) -> list[dict[str, Any]]:
        """The parameters of each message of this method that the client has sent."""
        return [each["params"] for each in self.sent if each.get("method") == method]

    def _server_of(self, session_id: str) -> dict[str, Any]:
        """A store lists its own server last. One that the app has listed is never called."""
        server = self._servers.get(session_id, {})
        if not _OURS.search(json.dumps(server)):
            raise UsageError("The session has no tools; give some, as in connect(tools=[plot]).")
        return server

    def _call_tool(
        self,
        server: dict[str, Any],
        call: dict[str, Any],
        ids: dict[str, str],
        tell: Callable[[dict[str, Any]], None],
    ) -> None:
        """`tell` is given a `result` or an `error`, on this thread."""
        request_id, call = f"mcp-{ids['toolCallId']}", call | {"_meta": _MCP_META}
        if "serverId" in server:
            inner = {"requestId": request_id, "method": "tools/call", "params": call}
            self._awaited[request_id] = tell
            params = inner | ids | {"serverId": server["serverId"]}
            self._deliver(request(request_id, "mcp/message", params))
            return
        from concurrent.futures import ThreadPoolExecutor, wait  # Only tools need these.

        with ThreadPoolExecutor() as pool:
            exchange = _post if "url" in server else _pipe
            answer = pool.submit(exchange, server, request(request_id, "tools/call", call))
            while not wait([answer], timeout=0.001).done:
                self._pump()
        tell(json.loads(answer.result()))

    def _connect(self, transport: Transport | None, **options: Any) -> SessionStore:
        self._store = SessionStore(transport, **options)
        self._pump()
        return self._store

    def _deliver(self, message: object) -> None:
        self._started().message(encoded(message))

    def _started(self) -> Receiver:
        if self._receiver is None:
            raise UsageError("No store is connected to this yet; call connect() first.")
        return self._receiver

    def _pump(self) -> None:
        while self._store and self._store.pump():
            pass


def _post(server: dict[str, Any], message: dict[str, Any]) -> bytes:
    from http.client import HTTPConnection

    url = urlsplit(server["url"])
    headers = {each["name"]: each["value"] for each in server["headers"]}
    headers |= {"MCP-Protocol-Version": _MCP_VERSION, "Mcp-Method": message["method"]}
    headers["Mcp-Name"] = message["params"]["name"]
    with closing(HTTPConnection(url.netloc, timeout=30)) as connection:
        connection.request("POST", url.path, encoded(message), headers)
        return connection.getresponse().read()


def _pipe(server: dict[str, Any], message: dict[str, Any]) -> bytes:
    env = os.environ | {each["name"]: each["value"] for each in server["env"]}
    command, pipe = [server["command"], *server["args"]], subprocess.PIPE
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, bufsize=0) as relay:
        assert relay.stdin and relay.stdout
        relay.stdin.write(encoded(message) + b"\n")
        return relay.stdout.readline()


class Watcher:
    """It folds both sides' messages as a replay would, to tell what any store makes of them."""

    def __init__(self) -> None:
        self.wire = Wire(Limits())
        self._skipped: list[Diagnostic] = []
        first = Session()
        first.diagnostics = self._skipped
        self.wire.follow(first)

    def streaming_id(self, session_id: str, role: str) -> str | None:
        """The id of the last row, if that is a message that more text would continue."""
        address = self.wire.router.find(session_id)
        rows = rows_of(address[0].snapshot(), address[1]) if address else ()
        last = rows[-1] if rows else None
        # No public field says whether a message is still open.
        if isinstance(last, Message) and last.role == role and last._takes_chunks:  # noqa: SLF001
            return last.message_id
        return None

    def check(self, data: bytes) -> None:
        """Raise for what a store drops without a diagnostic, or keeps for later."""
        for message in parse(data.decode(errors="replace"), Limits().nesting, Limits().values, []):
            if type(params := dig(message, "params")) is dict:
                self._check_call(dig_text(message, "method") or "", params)

    def raise_skipped(self) -> None:
        faults = " ".join(dict.fromkeys(map(str, self._skipped)))
        self._skipped.clear()
        if faults:
            raise UsageError(f"A store would not take all of this. {faults}")

    def _check_call(self, method: str, params: dict[str, Any]) -> None:
        if "sessionId" not in params:
            return
        address = self.wire.router.find(dig_text(params, "sessionId"))
        if address is None or has_ended(address[0].state):
            raise UsageError(
                f"There is no open session or known worker {params['sessionId']!r}. "
                "Call connect(), drive() or start_worker() first."
            )
        session, worker = address
        session.diagnostics = self._skipped
        problems: list[str] = []
        kind = dig_text(params, "update", "sessionUpdate")
        # A kind that starts with an underscore is a vendor's own, for `on_update` and extensions.
        if method == updates.METHOD and kind is not None and not kind.startswith("_"):
            events = updates.decode(Fields(params["update"], problems), worker, self.wire.version)
        elif user_requests.kind_of(method):
            events = user_requests.asked(method, Fields(params, problems), "", worker)
        else:
            return
        if problems or not events:
            cause = " ".join(dict.fromkeys(problems)) or "Check its name, fields and sender."
            raise UsageError(
                f"A store would ignore all or part of this {kind or method!r}. {cause}"
            )
