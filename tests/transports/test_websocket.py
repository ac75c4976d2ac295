"""Connecting to a remote agent, failing to, and losing it."""

import base64
import hashlib
import json
import re
import socket
import ssl
import subprocess
import sys
import threading
from queue import SimpleQueue

import pytest
import trustme
from websockets.frames import Frame, Opcode

from silo_state import SessionStore, UsageError, WebSocketTransport
from tests.support.views import seen
from tests.transports.far_ends import read_to_the_end, silent_server, websocket_server
from tests.transports.leftovers import nothing_left_behind
from tests.transports.waiting import PATIENCE, failure_to_open

HELLO = b'{"jsonrpc": "2.0", "id": 0, "result": {"protocolVersion": 1}}'
OPENED = b'{"jsonrpc": "2.0", "id": 1, "result": {"sessionId": "s"}}'
HEADERS = {"Authorization": "Bearer secret-header"}


def open_session(connection):
    for answer in (HELLO, OPENED):
        connection.recv()
        connection.send(answer, text=True)


def stay_open(connection):
    open_session(connection)
    return list(connection)


@pytest.fixture
def serving(stack):
    """Starts a server, and gives its `host:port`."""

    def serving(handler=stay_open, **options):
        return f"127.0.0.1:{stack.enter_context(websocket_server(handler, **options))}"

    return serving


@pytest.fixture
def listener(stack):
    return stack.enter_context(silent_server())


def url_of(listener, scheme="ws"):
    return f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"


def with_secrets(host):
    url = f"ws://secret-user:secret%40password@{host}/secret-path?token=secret-query"
    return WebSocketTransport(url, headers={"X-Key": "Key secret-header"})


# Connecting


def test_headers_path_and_query_reach_the_server(store_on, serving):
    requests = []
    host = serving(process_request=lambda _, request: requests.append(request))

    store_on(WebSocketTransport(f"ws://{host}/acp?a=1", headers=HEADERS)).ready.result(PATIENCE)

    assert requests[0].path == "/acp?a=1"
    assert requests[0].headers["Authorization"] == HEADERS["Authorization"]


def test_user_and_password_in_the_url_go_as_basic_authentication(store_on, serving):
    requests = []
    host = serving(process_request=lambda _, request: requests.append(request))

    store_on(WebSocketTransport(f"ws://me:word@{host}")).ready.result(PATIENCE)

    assert requests[0].headers["Authorization"] == f"Basic {base64.b64encode(b'me:word').decode()}"


def test_frames_in_the_same_packet_as_the_handshake_are_read(store_on, listener, stack):
    store = store_on(WebSocketTransport(url_of(listener)))
    peer = stack.enter_context(listener.accept()[0])
    key = re.search(rb"Sec-WebSocket-Key: (\S+)", peer.recv(4096))[1]
    accept = base64.b64encode(hashlib.sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())

    peer.sendall(
        b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Accept: %s\r\n\r\n"
        % accept
        + b"".join(Frame(Opcode.TEXT, each).serialize(mask=False) for each in (HELLO, OPENED))
    )

    store.ready.result(PATIENCE)
    assert store.snapshot.session_id == "s"
    peer.close()


def test_each_address_of_a_host_is_tried(store_on, serving, stack, monkeypatch):
    refusing = stack.enter_context(socket.socket())
    refusing.bind(("127.0.0.1", 0))
    addresses = [refusing.getsockname(), ("127.0.0.1", int(serving().partition(":")[2]))]
    found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", address) for address in addresses]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments: found)

    assert store_on(WebSocketTransport("ws://localhost")).ready.exception(PATIENCE) is None


def test_slow_name_lookup_holds_up_neither_start_nor_close(monkeypatch):
    answer = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments: answer.wait(PATIENCE) and [])

    with nothing_left_behind():
        with SessionStore(WebSocketTransport("ws://localhost")) as store:
            assert store.snapshot.status == "connecting"
        answer.set()


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_close_in_mid_handshake_hangs_up(listener, scheme, monkeypatch):
    monkeypatch.setattr("silo_state._transports.websocket._SECONDS_TO_CONNECT", 2 * PATIENCE)

    with nothing_left_behind():
        with SessionStore(WebSocketTransport(url_of(listener, scheme))):
            peer, _ = listener.accept()
            assert peer.recv(1)
        read_to_the_end(peer)


def test_close_gives_up_a_connection_that_is_never_accepted(listener, stack, monkeypatch):
    monkeypatch.setattr("silo_state._transports.websocket._SECONDS_TO_CONNECT", 2 * PATIENCE)
    stack.enter_context(socket.create_connection(listener.getsockname()))  # Fills the backlog.

    with nothing_left_behind(), SessionStore(WebSocketTransport(url_of(listener))) as store:
        with pytest.raises(TimeoutError):
            store.ready.result(0.1)
        assert store.snapshot.status == "connecting"


# Certificates


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def trusting(authority):
    context = ssl.create_default_context()
    authority.configure_trust(context)
    return context


@pytest.fixture
def certified_as(authority, serving):
    def certified_as(name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(context)
        return f"wss://{serving(ssl=context)}"

    return certified_as


def test_tls_is_not_read_while_the_request_is_written(store_on, certified_as, trusting):
    reading, overlaps = threading.Event(), []

    class Watched(ssl.SSLSocket):
        def recv(self, size):
            reading.set()
            return super().recv(size)

        def sendall(self, data):
            if data.startswith(b"GET "):
                overlaps.append(reading.wait(0.1))
            super().sendall(data)

    trusting.sslsocket_class = Watched
    store = store_on(WebSocketTransport(certified_as("127.0.0.1"), ssl=trusting))

    store.ready.result(PATIENCE)
    assert overlaps == [False]


def test_certificate_from_an_unknown_authority_is_refused(store_on, certified_as):
    reason = failure_to_open(store_on(WebSocketTransport(certified_as("127.0.0.1"))))

    assert "its certificate was not accepted" in reason


def test_private_authority_can_be_trusted(store_on, certified_as, trusting):
    store = store_on(WebSocketTransport(certified_as("127.0.0.1"), ssl=trusting))

    assert store.ready.exception(PATIENCE) is None


def test_certificate_for_another_host_is_refused(store_on, certified_as, trusting):
    store = store_on(WebSocketTransport(certified_as("other.example"), ssl=trusting))

    assert "mismatch" in failure_to_open(store)


# Reasons


def test_refused_connection_says_so_and_names_only_the_host(store_on, stack):
    refusing = stack.enter_context(socket.socket())
    refusing.bind(("127.0.0.1", 0))
    host = f"127.0.0.1:{refusing.getsockname()[1]}"

    with nothing_left_behind():
        reason = failure_to_open(store_on(with_secrets(host)))

    assert reason == f"Cannot connect to ws://{host}: Connection refused."


def test_rejected_handshake_gives_the_status(store_on, serving):
    host = serving(
        process_request=lambda connection, request: connection.respond(401, request.path)
    )

    reason = failure_to_open(store_on(with_secrets(host)))

    assert reason == f"Cannot connect to ws://{host}: the server answered HTTP 401 Unauthorized."


def test_redirect_is_not_followed(store_on, serving):
    def redirect(connection, request):
        response = connection.respond(307, "")
        response.headers["Location"] = "/elsewhere"
        return response

    host = serving(process_request=redirect)

    assert failure_to_open(store_on(with_secrets(host))).endswith("HTTP 307 Temporary Redirect.")


def test_server_that_speaks_something_else_is_reported(store_on, listener):
    store = store_on(WebSocketTransport(url_of(listener)))

    with listener.accept()[0] as peer:
        peer.recv(4096)
        peer.sendall(b"SSH-2.0\r\n")

    assert "valid HTTP response" in failure_to_open(store)


def test_server_that_never_answers_times_out(store_on, listener, monkeypatch):
    monkeypatch.setattr("silo_state._transports.websocket._SECONDS_TO_CONNECT", 0.05)

    assert "timed out" in failure_to_open(store_on(WebSocketTransport(url_of(listener))))


def test_servers_reason_is_given_and_journalled_without_credentials(store_on, serving, tmp_path):
    def dismiss(connection):
        open_session(connection)
        connection.recv()
        request = connection.request
        connection.close(1008, f"Expired: {request.headers['X-Key'][4:]} {request.path}")

    host = serving(dismiss)
    with store_on(with_secrets(host), journal=tmp_path / "journal") as store:
        reason = str(store.prompt("Hello").exception(PATIENCE))

    assert reason.startswith(f"Lost the connection to ws://{host}: the server closed it")
    assert "1008 (policy violation) Expired" in reason
    assert "Expired" in (tmp_path / "journal").read_text()
    assert "secret" not in reason + (tmp_path / "journal").read_text()


def test_dropped_connection_fails_the_open_turn(store_on, serving):
    def drop(connection):
        open_session(connection)
        connection.recv()
        connection.socket.shutdown(socket.SHUT_RDWR)

    store = store_on(WebSocketTransport(f"ws://{serving(drop)}"))

    assert "dropped without a closing handshake" in str(store.prompt("Hi").exception(PATIENCE))
    assert store.snapshot.status == "disconnected"


# Messages and the end


def test_answer_past_the_limit_fails_its_reply_and_the_connection_lives(store_on, serving):
    def overflow(connection):
        open_session(connection)
        for request_id, padding in (2, "x" * 200_000), (3, ""):
            connection.recv()
            connection.send(f'{{"jsonrpc":"2.0","id":{request_id},"result":"{padding}"}}')
        list(connection)

    store = store_on(WebSocketTransport(f"ws://{serving(overflow)}", max_message_bytes=1000))
    diagnostics = seen(store.on_diagnostic)

    assert "too large" in str(store.connection.request("_large").exception(PATIENCE))
    assert "max_message_bytes is 1,000" in diagnostics[0].text
    assert store.connection.request("_small").result(PATIENCE) == ""


@pytest.mark.parametrize("is_text", [True, False], ids=["text", "binary"])
def test_frame_with_invalid_utf8_is_read(store_on, serving, is_text):
    def answer_badly(connection):
        open_session(connection)
        connection.recv()
        connection.send(b'{"jsonrpc":"2.0","id":2,"result":"a\xff"}', text=is_text)
        list(connection)

    store = store_on(WebSocketTransport(f"ws://{serving(answer_badly)}"))

    assert store.connection.request("_any").result(PATIENCE) == "a\ufffd"


def test_close_sends_what_is_queued_and_says_goodbye(serving, monkeypatch):
    monkeypatch.setattr("silo_state._transports.websocket._SECONDS_TO_LEAVE", PATIENCE)
    heard = SimpleQueue()
    host = serving(lambda connection: heard.put((stay_open(connection), connection.close_code)))

    with SessionStore(WebSocketTransport(f"ws://{host}")) as store:
        store.ready.result(PATIENCE)
        store.connection.notify("_farewell")

    (farewell,), code = heard.get(timeout=PATIENCE)
    assert "_farewell" in farewell
    assert code == 1000


def test_large_messages_cross_without_deadlock(store_on, serving):
    def answer_each_in_kind(connection):
        open_session(connection)
        for request in map(json.loads, connection):
            answer = {"jsonrpc": "2.0", "id": request["id"], "result": request["params"]}
            connection.send(json.dumps(answer))

    store = store_on(WebSocketTransport(f"ws://{serving(answer_each_in_kind, max_queue=1)}"))
    store.ready.result(PATIENCE)
    params = {"padding": "x" * 2**23}

    replies = [store.connection.request("_echo", params) for _ in range(4)]

    assert all(reply.result(PATIENCE) == params for reply in replies)


def test_cycles_leave_no_thread_or_descriptor():
    with websocket_server(stay_open) as port, nothing_left_behind():
        for _ in range(30):
            with SessionStore(WebSocketTransport(f"ws://127.0.0.1:{port}")) as store:
                store.ready.result(PATIENCE)


# Misuse


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("https://secret@localhost", {}),
        ("localhost:8000", {}),
        ("ws://localhost:secret", {}),
        ("ws://localhost/#secret", {}),
        ("ws://secret@localhost", {}),
        ("ws://localhost", {"headers": {"Authorization": "secret\r\nX-More: 1"}}),
        ("ws://localhost", {"headers": {"Authorization: secret": ""}}),
        ("ws://localhost", {"ssl": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}),
        ("ws://localhost", {"max_message_bytes": 0}),
    ],
)
def test_misuse_raises_at_once_and_quotes_no_secret(url, options):
    with pytest.raises(UsageError) as raised:
        WebSocketTransport(url, **options)

    assert "secret" not in str(raised.value)


def test_second_use_is_refused(store_on, serving):
    transport = WebSocketTransport(f"ws://{serving()}")
    store_on(transport).ready.result(PATIENCE)

    assert "used once" in failure_to_open(store_on(transport))


def test_websockets_is_needed_only_on_use_and_its_absence_names_the_extra():
    code = (
        "import sys, silo_state.testing\n"
        "from silo_state import *\n"
        "assert not {'websockets', 'pytest'} & set(sys.modules)\n"
        "sys.modules['websockets'] = None\n"
        "WebSocketTransport('ws://localhost')"
    )

    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=PATIENCE)

    assert b"`websocket` extra" in done.stderr.splitlines()[-1]
