"""MCP over HTTP on loopback, for the one agent that has the token."""

import socket
import sys
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from hmac import compare_digest
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from secrets import token_urlsafe
from selectors import EVENT_READ, DefaultSelector
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any, TypeAlias

from typing_extensions import override

from silo_state._acp import jsonrpc
from silo_state._acp.fields import Object
from silo_state._state.errors import METHOD_NOT_FOUND, UNREADABLE
from silo_state._state.frozen import dig, dig_text
from silo_state._state.settings import Limits
from silo_state._store.tools import relay
from silo_state._store.tools.server import STATELESS, WITH_HANDSHAKE, refusal, version_in

# Takes a key to cancel the request by, its method, its parameters and the carrier's version.
Ask: TypeAlias = Callable[[Hashable, str, object, str | None], Future[Object]]

_LARGEST_BODY = 4 * 2**20
_INVALID_REQUEST, _HEADER_MISMATCH = -32600, -32020


class Listener(ThreadingTCPServer):
    """It listens from when it is made until `close`. Its own threads call `ask` and `cancel`."""

    daemon_threads = True
    request_queue_size = socket.SOMAXCONN
    timeout = 0.5  # Not every system wakes a thread whose socket is closed.

    def __init__(self, ask: Ask, cancel: Callable[[Hashable], None], limits: Limits) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.ask, self.cancel, self.limits = ask, cancel, limits
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.token = token_urlsafe(32)
        self.clients: set[socket.socket] = set()
        self.is_closed = False
        Thread(target=self._accept, name="silo_state tools", daemon=True).start()

    def close(self) -> None:
        """Unlike `shutdown`, it waits for no thread. An answer that is on its way still goes."""
        self.is_closed = True
        for each in (self.socket, *self.clients.copy()):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RD)
        self.server_close()

    @override
    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A client may hang up at any time.
            super().handle_error(request, client_address)

    def _accept(self) -> None:
        with suppress(OSError, ValueError):  # The socket was closed meanwhile.
            while not self.is_closed:
                self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # So that headers and body go as one packet.
    timeout = 10  # Until it has shown the token.

    @override
    def handle(self) -> None:
        self.server.clients.add(self.connection)
        try:
            if not self.server.is_closed:
                super().handle()
        finally:
            self.server.clients.discard(self.connection)

    @override
    def handle_expect_100(self) -> bool:
        if not self._why_refused():
            super().handle_expect_100()
            self.wfile.flush()
        return True

    @override
    def log_message(self, format: str, *args: Any) -> None:
        """The app's stderr is not ours to write to."""

    def do_POST(self) -> None:
        if status := self._why_refused():
            self._send(status, None, Connection="close", Allow="POST")
            return
        self.connection.settimeout(None)
        text = self.rfile.read(int(self.headers["Content-Length"])).decode(errors="replace")
        limits = self.server.limits
        message = jsonrpc.parse_plain(text.strip(), limits.nesting, limits.values)
        kind = jsonrpc.kind_of(message)
        if message is None or kind is None:
            code = _INVALID_REQUEST if message else UNREADABLE
            self._send(400, jsonrpc.refusal(None, code, "Send one JSON-RPC message."))
        elif kind == "request":
            self._answer(message)
        else:
            if message.get("method") == "notifications/cancelled":
                self.server.cancel(self._key(dig(message, "params", "requestId")))
            self._send(202, None)

    do_GET = do_DELETE = do_OPTIONS = do_POST

    def _why_refused(self) -> HTTPStatus | None:
        """It goes by the headers alone, so that a stranger's body is never read."""
        ours, length = f"http://{self.server.address}", self.headers.get("Content-Length", "")
        shown = self.headers.get("Authorization", "").encode()
        if self.headers.get("Origin", ours) != ours:
            return HTTPStatus.FORBIDDEN
        if not compare_digest(shown, f"Bearer {self.server.token}".encode()):
            return HTTPStatus.UNAUTHORIZED
        if self.command != "POST":
            return HTTPStatus.METHOD_NOT_ALLOWED
        if not length.isdecimal():
            return HTTPStatus.LENGTH_REQUIRED
        if float(length) > _LARGEST_BODY:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        return None

    def _answer(self, request: Object) -> None:
        method, params = request["method"], request.get("params")
        version, is_relayed = self.headers["MCP-Protocol-Version"], self.path == relay.PATH
        envelope = {"jsonrpc": "2.0", "id": request["id"]}
        if not is_relayed and (header := self._mismatch(method, params)):
            self._send(400, envelope | refusal(_HEADER_MISMATCH, f"{header} is not the body's."))
            return
        answer = self.server.ask(self._key(request["id"]), method, params, version)
        try:
            outcome = self._wait(answer, ends_with_client=is_relayed or version == STATELESS)
        except CancelledError:
            self._send(200, jsonrpc.cancelled(request["id"]))
            return
        status = 200
        if "error" in outcome and version not in (None, *WITH_HANDSHAKE):
            status = 404 if outcome["error"]["code"] == METHOD_NOT_FOUND else 400
        # Each client numbers its own requests, so a cancel must say whose it means.
        named = {"Mcp-Session-Id": token_urlsafe()} if method == "initialize" else {}
        self._send(status, envelope | outcome, **named)

    def _mismatch(self, method: str, params: object) -> str | None:
        if version_in(params) is None:
            return None
        repeated = {"MCP-Protocol-Version": version_in(params), "Mcp-Method": method}
        if method == "tools/call":
            repeated["Mcp-Name"] = dig_text(params, "name")
        return next((name for name, said in repeated.items() if self.headers[name] != said), None)

    def _wait(self, answer: Future[Object], *, ends_with_client: bool) -> Object:
        while True:
            with suppress(TimeoutError):
                return answer.result(0.1 if ends_with_client else None)
            if self._has_hung_up():
                answer.cancel()

    def _has_hung_up(self) -> bool:
        with DefaultSelector() as selector, suppress(ConnectionError):
            selector.register(self.connection, EVENT_READ)
            return bool(selector.select(0)) and not self.connection.recv(1, socket.MSG_PEEK)
        return True

    def _key(self, request_id: object) -> Hashable:
        return self.headers["Mcp-Session-Id"], repr(request_id)

    def _send(self, status: int, message: Object | None, **headers: str) -> None:
        body = jsonrpc.serialise(message) if message else b""
        self.send_response_only(status)
        if body:
            headers["Content-Type"] = "application/json"
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
