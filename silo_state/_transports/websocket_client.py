"""The `websockets` library, made to take a message of any size a piece at a time."""

import selectors
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from ssl import SSLCertVerificationError, SSLContext
from threading import Event
from typing import TYPE_CHECKING, Any, cast

from typing_extensions import override
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

if TYPE_CHECKING:
    from silo_state._transports.websocket import Endpoint

_FINAL = 0x80
# A header's second byte is the length, or says that the length follows in two bytes or eight.
_HEADER_BYTES = {126: 4, 127: 10}
_LONGEST_WHOLE_FRAME = 2**16 - 1
PING_SECONDS = 20.0
# About what a socket that is ready for writing takes without blocking.
_SEND_BYTES = 16 * 1024


class FragmentingProtocol(ClientProtocol):
    """It hands a server's long frames to `websockets` in fragments, as RFC 6455 allows.

    `websockets` either holds a frame whole, however long, or ends the connection over it. Only in
    fragments can a message past the limit be dropped as it streams in, and cost nothing else.
    """

    def __init__(self, url: str, heard: Event) -> None:
        super().__init__(parse_uri(url), max_size=None)
        self._heard = heard
        self._header = b""
        self._payload_left = 0
        self._is_long = self._is_final = False

    @override
    def receive_data(self, data: bytes | bytearray) -> None:
        self._heard.set()
        stream = BytesIO(data)
        while stream.tell() < len(data):
            if self.state is State.CONNECTING:  # A frame may come in one read with the response.
                super().receive_data(stream.readline())
            elif self._payload_left:
                self._take_payload(stream.read(min(self._payload_left, len(data))))
            else:
                self._take_header(stream.read(1))

    def _take_header(self, byte: bytes) -> None:
        header = self._header = self._header + byte
        if len(header) < 2 or len(header) < _HEADER_BYTES.get(header[1], 2):
            return
        self._header = b""
        self._payload_left = int.from_bytes(header[2:] or header[1:])
        self._is_long = self._payload_left > _LONGEST_WHOLE_FRAME
        if self._is_long:  # An empty first fragment stands in for it.
            self._is_final = bool(header[0] & _FINAL)
            header = bytes([header[0] & ~_FINAL, 0])
        super().receive_data(header)

    def _take_payload(self, piece: bytes) -> None:
        self._payload_left -= len(piece)
        if self._is_long:
            is_last = self._is_final and not self._payload_left
            piece = Frame(Opcode.CONT, piece, fin=is_last).serialize(mask=False)
        super().receive_data(piece)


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
    endpoint: "Endpoint",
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


def explain(error: BaseException, endpoint: "Endpoint") -> str:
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
