"""Opening a WebSocket, with its cookies, that takes a message of any size a piece at a time.

Only a `WebSocketTransport` imports this, since it needs an extra and is slow to load.
"""

import re
import selectors
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from email.message import Message
from http.client import HTTPResponse
from http.cookiejar import CookieJar
from io import BytesIO
from ssl import SSLCertVerificationError, SSLContext
from threading import Event
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit
from urllib.request import Request
from urllib.response import addinfourl

from typing_extensions import override
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from silo_state._state.errors import UsageError
from silo_state._state.secrets import OVERHEARD, Secrets, is_loopback, names_a_secret
from silo_state._transports.interface import Facts

_FINAL = 0x80
# A header's second byte is the length, or says that the length follows in two bytes or eight.
_HEADER_BYTES = {126: 4, 127: 10}
_LONGEST_WHOLE_FRAME = 2**16 - 1
PING_SECONDS = 20.0
# About what a socket that is ready for writing takes without blocking.
_SEND_BYTES = 16 * 1024
_DEFAULT_PORTS = {"ws": 80, "wss": 443}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")


class Endpoint:
    """Where the agent is, its cookies, and how to speak of it without giving away credentials."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port or _DEFAULT_PORTS.get(parts.scheme, 0)
        except ValueError:
            parts, port = urlsplit(""), 0
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or parts.fragment:
            raise UsageError("The URL must have the form ws://host:port/path, or wss:// for TLS.")
        if parts.username is not None and parts.password is None:
            raise UsageError("A user in the URL needs a password; send a token in a header.")
        for name, value in headers.items():
            if not _HEADER_NAME.fullmatch(name):
                raise UsageError("A header's name must be one word, such as 'Authorization'.")
            if not _HEADER_VALUE.fullmatch(value):
                raise UsageError(f"The value of the header {name!r} must be one line of ASCII.")
        self.url = url
        self.headers = dict(headers)
        self.address = parts.hostname, port
        self.is_secure = parts.scheme == "wss"
        # A token may be in the user, the path or the query.
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._jar = CookieJar()
        self._jar_url = self.name.replace("ws", "http", 1) + parts.path  # A jar knows only HTTP.
        secrets, settings = Secrets(), [*self.headers.items(), *parse_qsl(parts.query)]
        for name, value in [*settings, ("", url)]:
            secrets.add_setting(name, value)
        is_remote = not is_loopback(parts.hostname)
        is_overheard = is_remote and not self.is_secure
        names_one = any(names_a_secret(name) for name, _ in settings)
        if is_overheard and (secrets.known or parts.password or names_one):
            raise UsageError(OVERHEARD)
        self.facts = Facts(secrets, is_overheard=is_overheard, is_remote=is_remote)
        # An error about the connection is no conversation, so there any part may as well be hidden.
        self._private = Secrets()
        self._keep_private(
            *(value for _, value in settings),
            *(word for value in self.headers.values() for word in re.split(r"[\s;=,]", value)),
            *re.split("[&=]", parts.query),
            *parts.path.split("/"),
            parts.username or "",
            parts.password or "",
        )

    def headers_with_cookies(self) -> dict[str, str]:
        """The server's cookies replace any of the app's that have the same name."""
        headers = {name: value for name, value in self.headers.items() if name.lower() != "cookie"}
        given = "; ".join(value for name, value in self.headers.items() if name not in headers)
        request = Request(self._jar_url)
        self._jar.add_cookie_header(request)
        kept = _pairs(request.get_header("Cookie", ""))
        names = {pair.partition("=")[0] for pair in kept}
        unchanged = [pair for pair in _pairs(given) if pair.partition("=")[0] not in names]
        if cookies := unchanged + kept:
            headers["Cookie"] = "; ".join(cookies)
        return headers

    def keep_cookies(self, set_cookie_headers: Iterable[str]) -> None:
        headers = Message()
        for value in set_cookie_headers:
            if value.isascii():  # No other could be sent back.
                headers["Set-Cookie"] = value
        response = cast(HTTPResponse, addinfourl(BytesIO(), headers, self._jar_url))
        self._jar.extract_cookies(response, Request(self._jar_url))
        self._keep_private(*(cookie.value.strip('"') for cookie in self._jar if cookie.value))

    def redact(self, text: str) -> str:
        """Hide what a server or a library repeats of the URL, the headers and the cookies."""
        return self._private.hide_in_excerpt(text)

    def _keep_private(self, *parts: str) -> None:
        for part in parts:
            self._private.add_guessed(part)


def _pairs(header: str) -> list[str]:
    return [pair.strip() for pair in header.split(";") if pair.strip()]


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
