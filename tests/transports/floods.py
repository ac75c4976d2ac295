"""Far more input than fits in memory. Each runs in a process of its own, under a cap."""

import resource
import sys
import threading
from contextlib import suppress

from websockets.exceptions import ConnectionClosed

from silo_state import Limits, SessionStore, StdioTransport, WebSocketTransport
from tests.support.views import seen
from tests.transports.far_ends import TINY_AGENT, websocket_server
from tests.transports.leftovers import nothing_left_behind
from tests.transports.waiting import PATIENCE, said

CAP_MEBIBYTES = 200
FLOOD_MEBIBYTES = 256
FLOODS = {}


def flood(function):
    FLOODS[function.__name__] = function


@flood
def stdio_line_past_the_default_limit_is_dropped_as_it_streams_in():
    with SessionStore(StdioTransport(TINY_AGENT)) as store:
        diagnostics = seen(store.on_diagnostic)
        store.prompt(f"say_mebibytes {FLOOD_MEBIBYTES}").result(PATIENCE)
        assert said(store.snapshot) == ["after"]
        assert "max_message_bytes is 67,108,864" in diagnostics[0].text


@flood
def stderr_flood_leaves_only_its_tail():
    with SessionStore(StdioTransport(TINY_AGENT)) as store:
        for line_bytes in (10_000, 2**20):
            store.prompt(f"flood_errors {FLOOD_MEBIBYTES} {line_bytes}")
        tail = str(store.prompt("leave 1").exception(PATIENCE)).partition("code 1: ")[2]
        assert tail.endswith("the last words")
        assert len(tail) == len("…") + 8 * 1024


@flood
def stdio_reader_waits_for_an_app_that_stops_pumping_and_close_returns():
    transport = Watched(StdioTransport(TINY_AGENT))
    with nothing_left_behind(), SessionStore(transport, limits=Limits(inbox_bytes=2**20)) as store:
        store.ready.result(PATIENCE)
        store.prompt("flood_output")
        transport.check_held_up_near(2**20)


@flood
def websocket_frame_past_the_limit_is_dropped_as_it_streams_in():
    def send_one_frame(connection):
        connection.socket.sendall(b"\x81\x7f" + (FLOOD_MEBIBYTES * 2**20).to_bytes(8))
        for _ in range(FLOOD_MEBIBYTES):
            connection.socket.sendall(b"x" * 2**20)
        connection.send('{"jsonrpc": "2.0", "id": 0, "result": {"protocolVersion": 1}}')
        connection.send('{"jsonrpc": "2.0", "id": 1, "result": {"sessionId": "s"}}')
        list(connection)

    with websocket_server(send_one_frame) as port:
        transport = WebSocketTransport(f"ws://127.0.0.1:{port}", max_message_bytes=2**20)
        with SessionStore(transport) as store:
            diagnostics = seen(store.on_diagnostic)
            store.ready.result(PATIENCE)
            assert "max_message_bytes is 1,048,576" in diagnostics[0].text


@flood
def websocket_reader_waits_for_an_app_that_stops_pumping_and_close_returns():
    def send_for_ever(connection):
        with suppress(ConnectionClosed):
            while True:
                connection.send("x" * 50_000)

    with websocket_server(send_for_ever) as port, nothing_left_behind():
        transport = Watched(WebSocketTransport(f"ws://127.0.0.1:{port}"))
        with SessionStore(transport, limits=Limits(inbox_bytes=2**20)):
            transport.check_held_up_near(2**20)


class Watched:
    """Stands between a transport and a store, and counts the bytes that pass."""

    def __init__(self, transport):
        self.send, self.close, self._start = transport.send, transport.close, transport.start
        self._delivered, self._changed = 0, threading.Condition()

    def start(self, receiver):
        self._receiver, self.log, self.closed = receiver, receiver.log, receiver.closed
        self._start(self)

    def message(self, data):
        self._receiver.message(data)
        with self._changed:
            self._delivered += len(data)
            self._changed.notify()

    def check_held_up_near(self, size):
        with self._changed:
            assert self._changed.wait_for(lambda: self._delivered > size * 0.9, PATIENCE)
            assert not self._changed.wait_for(lambda: self._delivered > size * 1.1, 0.3)


if __name__ == "__main__":
    threading.stack_size(2**20)  # Stacks count against the cap.
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MEBIBYTES * 2**20,) * 2)
    FLOODS[sys.argv[1]]()
