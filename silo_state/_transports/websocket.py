"""A remote agent, spoken to over a WebSocket."""

import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from typing_extensions import override

from silo_state._state.errors import UsageError
from silo_state._transports.interface import MAX_MESSAGE_BYTES, Receiver, SingleUse
from silo_state._transports.streams import Outbox, Spool, checked_limit, messages_to, start_thread

if TYPE_CHECKING:
    from ssl import SSLContext

    from websockets.sync.client import ClientConnection

_SECONDS_TO_CONNECT = 10.0
# How long `close` lets queued messages and the closing handshake take, and then the threads.
_SECONDS_TO_LEAVE = 0.5
_SECONDS_TO_CLEAN_UP = 0.5
_SILENT_PINGS = 2


class WebSocketTransport(SingleUse):
    """This transport reaches an agent at a `ws://` or `wss://` URL, on threads of its own.

    - `headers` go with the opening request. So do the server's cookies, on a `reconnect()`.
    - `ssl` says how to verify certificates. By default, the system's authorities do.
    - `max_message_bytes` is the longest message that is taken. A longer one is dropped.

    It raises `UsageError` without the `websocket` extra, for a wrong URL, header or limit, for
    `ssl` with `ws://`, and for credentials with `ws://` to another machine. A server that cannot be
    reached raises nothing, and makes the status `disconnected`. The connection calls the methods
    below, so an app does not.
    """

    def __init__(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        ssl: "SSLContext | None" = None,
        max_message_bytes: int = MAX_MESSAGE_BYTES,
    ) -> None:
        try:
            from silo_state._transports import websocket_client
        except ImportError as error:
            raise UsageError(
                "WebSocketTransport needs the `websocket` extra: pip install 'websockets>=15'"
            ) from error
        self._client = websocket_client
        self._endpoint = websocket_client.Endpoint(url, headers or {})
        if ssl is not None and not self._endpoint.is_secure:
            raise UsageError("An ssl context needs a wss:// URL; ws:// is not encrypted.")
        self._facts = self._endpoint.facts
        self._ssl = ssl
        self._max_message_bytes = checked_limit(max_message_bytes)
        self._outbox = Outbox(max_message_bytes, self._fail)
        self._heard, self._stopped = threading.Event(), threading.Event()
        self._fault: str | None = None
        self._reader: threading.Thread | None = None
        self._socket: socket.socket | None = None
        self._socket_lock = threading.Lock()
        self._was_opened = False

    @override
    def __copy__(self) -> "WebSocketTransport":
        unused = WebSocketTransport(
            self._endpoint.url,
            headers=self._endpoint.headers,
            ssl=self._ssl,
            max_message_bytes=self._max_message_bytes,
        )
        unused._endpoint = self._endpoint  # It holds the cookies.
        return unused

    def start(self, receiver: Receiver) -> None:
        """Begin connecting. It raises `UsageError` if this transport has been used before."""
        self._begin_use()
        self._reader = start_thread(self._run, receiver)

    def send(self, message: bytes) -> None:
        """Queue one message, also while still connecting."""
        self._outbox.put(message)

    def close(self) -> None:
        """Send what is queued if that is quick, and hang up."""
        was_closed, self._is_closed = self._is_closed, True
        if was_closed or self._reader is None:
            return
        self._outbox.end()
        if self._reader is not threading.current_thread():
            self._reader.join(_SECONDS_TO_LEAVE if self._was_opened else 0)
            self._interrupt()
            self._reader.join(_SECONDS_TO_CLEAN_UP)

    def _run(self, receiver: Receiver) -> None:
        endpoint = self._endpoint
        try:
            # TLS takes over the socket that it is given, so ours is kept to wait on and interrupt.
            with (
                self._dial().dup() as sock,
                self._client.handshake(
                    endpoint, sock, self._ssl, _SECONDS_TO_CONNECT, self._heard
                ) as connection,
            ):
                self._was_opened = True
                self._deliver_until_end(connection, receiver)
        except Exception as error:
            self._fault = self._fault or self._client.explain(error, endpoint)
        self._outbox.discard()
        self._replace_socket(None)
        if not self._is_closed:
            failure = "Lost the connection to" if self._was_opened else "Cannot connect to"
            receiver.closed(f"{failure} {endpoint.name}: {self._fault}.")

    def _dial(self) -> socket.socket:
        """Like `socket.create_connection`, but `close` can reach the socket while it connects."""
        failure: OSError = ConnectionAbortedError()
        for *kind, _, address in socket.getaddrinfo(*self._endpoint.address, 0, socket.SOCK_STREAM):
            try:
                sock = socket.socket(*kind)
                self._replace_socket(sock)
                if self._is_closed or self._fault:
                    break
                sock.settimeout(_SECONDS_TO_CONNECT)
                sock.connect(address)
                sock.settimeout(None)
                if not self._is_closed:
                    return sock
            except OSError as error:
                failure = error
        raise failure

    def _deliver_until_end(self, connection: "ClientConnection", receiver: Receiver) -> None:
        """It returns only once all that came before the end has been delivered."""
        messages, spool = messages_to(receiver, self._max_message_bytes), Spool()
        threads = [
            start_thread(self._write, connection, self._socket),
            start_thread(self._read, connection, spool),
            start_thread(self._watch_for_silence, spool),
        ]
        try:
            for fragment in spool:
                if self._is_closed:
                    continue
                if fragment:
                    messages.add(fragment)
                else:
                    messages.finish()
        finally:
            spool.close()
            self._stopped.set()
            self._outbox.end()
            self._interrupt()
            for thread in threads:
                thread.join()

    def _read(self, connection: "ClientConnection", spool: Spool) -> None:
        try:
            while True:
                for fragment in filter(None, connection.recv_streaming(decode=False)):
                    spool.put(fragment)
                spool.put(b"")  # The end of a message.
        except Exception as error:
            self._fault = self._fault or self._client.explain(error, self._endpoint)
        spool.end()

    def _write(self, connection: "ClientConnection", sock: socket.socket) -> None:
        with suppress(Exception):  # The reader meets the same failure, and reports it.
            for message in self._outbox:
                self._client.send_text(connection, sock, message, self._outbox.note_progress)
        connection.close()

    def _watch_for_silence(self, spool: Spool) -> None:
        """Any byte is a sign of life, and silence means nothing while we are not listening."""
        silent = 0
        while silent < _SILENT_PINGS:
            if self._stopped.wait(self._client.PING_SECONDS):
                return
            silent = 0 if self._heard.is_set() or spool.is_full else silent + 1
            self._heard.clear()
        self._fail("stopped answering pings")

    def _fail(self, fault: str) -> None:
        self._fault = self._fault or f"the server {fault}"
        self._interrupt()

    def _interrupt(self) -> None:
        """End whichever call is blocked on the socket, on any thread."""
        with self._socket_lock, suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def _replace_socket(self, sock: socket.socket | None) -> None:
        with self._socket_lock:
            if self._socket:
                self._socket.close()
            self._socket = sock
