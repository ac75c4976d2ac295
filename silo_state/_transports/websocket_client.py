"""The handshake, sending and errors, through the optional `websockets` package."""

import selectors
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ssl import SSLCertVerificationError, SSLContext
from threading import Event
from typing import Any, cast

from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus
from websockets.sync.client import ClientConnection, connect

from silo_state._transports.endpoint import Endpoint
from silo_state._transports.frames import FragmentingProtocol

PING_SECONDS = 20.0
# About what a socket that is ready for writing takes without blocking.
_SEND_BYTES = 16 * 1024


class _WritesFirst:
    """A socket that holds back its reader until the request has been written.

    `websockets` reads on a thread of its own from the start. OpenSSL can lose a write that is made
    while that thread takes in a TLS 1.3 server's session tickets, and the handshake then hangs.
    """

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._has_written = Event()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._socket, name)

    def sendall(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        finally:
            self._has_written.set()

    def recv(self, size: int) -> bytes:
        self._has_written.wait(1)  # No request comes if it cannot be built.
        return self._socket.recv(size)


@contextmanager
def handshake(
    endpoint: Endpoint,
    sock: socket.socket,
    ssl: SSLContext | None,
    seconds: float,
    heard: Event,
) -> Iterator[ClientConnection]:
    """Given a socket, `websockets` follows no redirect, so the headers go nowhere else.

    `heard` is set whenever anything comes from the server.
    """

    def create_connection(sock: socket.socket, _: object, **options: Any) -> ClientConnection:
        sock = cast(socket.socket, _WritesFirst(sock))
        return ClientConnection(sock, FragmentingProtocol(endpoint.url, heard), **options)

    try:
        with connect(
            endpoint.url,
            sock=sock,
            ssl=ssl,
            additional_headers=endpoint.headers_with_cookies(),
            open_timeout=seconds,
            close_timeout=1,
            ping_interval=PING_SECONDS,
            ping_timeout=None,  # A late answer may only mean that one side is behind.
            compression=None,  # One small compressed fragment could fill the memory.
            create_connection=cast("type[ClientConnection]", create_connection),
        ) as connection:
            if connection.response:
                endpoint.keep_cookies(connection.response.headers.get_all("Set-Cookie"))
            yield connection
    except InvalidStatus as refusal:
        endpoint.keep_cookies(refusal.response.headers.get_all("Set-Cookie"))
        raise


def send_text(
    connection: ClientConnection,
    sock: socket.socket,
    message: bytes,
    on_progress: Callable[[], None],
) -> None:
    """`websockets` reads nothing while a send blocks, so wait for room before each fragment."""

    def fragments() -> Iterator[bytes]:
        for start in range(0, len(message), _SEND_BYTES):
            selector.select()
            on_progress()
            yield message[start : start + _SEND_BYTES]

    with selectors.DefaultSelector() as selector:
        selector.register(sock, selectors.EVENT_WRITE)
        if len(message) > _SEND_BYTES:
            connection.send(fragments(), text=True)
        else:
            connection.send(next(fragments(), b""), text=True)


def explain(error: BaseException, endpoint: Endpoint) -> str:
    """Only errors of known kinds are quoted, since others may hold the URL."""
    match error:
        case SSLCertVerificationError():
            return f"its certificate was not accepted ({error.verify_message})"
        case OSError():
            return error.strerror or str(error)
        case InvalidStatus(response=response):
            phrase = endpoint.redact(response.reason_phrase)
            return f"the server answered HTTP {response.status_code} {phrase}".strip()
        case ConnectionClosed(rcvd=frame) if frame and error.rcvd_then_sent is not False:
            return f"the server closed it with code {endpoint.redact(str(frame))}"
        case ConnectionClosed(sent=frame) if frame:
            return f"it failed with code {frame}"
        case ConnectionClosed():
            cause = error.__cause__
            detail = f" ({explain(cause, endpoint)})" if isinstance(cause, OSError) else ""
            return f"it was dropped without a closing handshake{detail}"
        case InvalidHandshake():
            return endpoint.redact(str(error))
    return explain(error.__cause__, endpoint) if error.__cause__ else type(error).__name__
