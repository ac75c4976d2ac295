"""One side falls behind the other."""

import json
import threading
import time
from queue import SimpleQueue

import pytest

from silo_state import DisconnectedError, Limits, StdioTransport, WebSocketTransport
from tests.support.views import seen
from tests.transports.far_ends import TINY_AGENT, program, websocket_server
from tests.transports.test_websocket import open_session
from tests.transports.waiting import PATIENCE, pump_until, said

PING_SECONDS = 0.15


@pytest.fixture
def served(stack, store_on):
    """Gives an open store whose server goes on with `handler`, and then stays until the end."""

    def served(handler, max_message_bytes=2**26, **options):
        finished = threading.Event()

        def serve(connection):
            open_session(connection)
            handler(connection)
            finished.wait(PATIENCE)

        port = stack.enter_context(websocket_server(serve, ping_interval=None, max_queue=1))
        stack.callback(finished.set)
        url = f"ws://127.0.0.1:{port}"
        store = store_on(WebSocketTransport(url, max_message_bytes=max_message_bytes), **options)
        store.ready.result(PATIENCE)
        return store

    return served


@pytest.fixture
def quick_pings(monkeypatch):
    monkeypatch.setattr("silo_state._transports.websocket_client.PING_SECONDS", PING_SECONDS)


@pytest.fixture
def quick_stall(monkeypatch):
    monkeypatch.setattr("silo_state._transports.streams._SECONDS_TO_STALL", 0.5)


def check_backlog_fails_every_reply(store):
    params = {"padding": "x" * 2**22}
    replies = [store.connection.request("_any", params) for _ in range(24)]

    for error in (reply.exception(PATIENCE) for reply in replies):
        assert isinstance(error, DisconnectedError)
        assert "stopped reading (over 67,108,864 bytes" in str(error)
    assert store.snapshot.status == "disconnected"


def test_program_that_stops_reading_is_given_up(store_on, quick_stall):
    store = store_on(StdioTransport(TINY_AGENT))
    store.prompt("stall")
    pump_until(store, said)

    check_backlog_fails_every_reply(store)


def test_server_that_stops_reading_is_given_up(served, quick_stall):
    check_backlog_fails_every_reply(served(lambda connection: None))


@pytest.fixture
def small_outbox(monkeypatch):
    monkeypatch.setattr("silo_state._transports.streams.MAX_MESSAGE_BYTES", 2**20)


def check_burst_is_taken(store, count):
    """Reading it takes longer than a stall does."""
    for _ in range(count):
        store.connection.notify("_any", {"padding": "x" * 2**21})
    assert store.connection.request("_last").result(PATIENCE) == "done"


SLOW_READER = """
import sys, time
for answer in '0, "result": {"protocolVersion": 1}', '1, "result": {"sessionId": "s"}':
    sys.stdin.buffer.readline()
    print('{"jsonrpc": "2.0", "id": %s}' % answer, flush=True)
while b"_last" not in sys.stdin.buffer.readline(2**16):
    time.sleep(0.01)
print('{"jsonrpc": "2.0", "id": 2, "result": "done"}', flush=True)
sys.stdin.read()
"""


def test_program_that_reads_slowly_is_not_stalled(store_on, small_outbox, quick_stall):
    store = store_on(StdioTransport(program(SLOW_READER), max_message_bytes=1000))
    store.ready.result(PATIENCE)

    check_burst_is_taken(store, 4)


def test_server_that_reads_slowly_is_not_stalled(served, small_outbox, quick_stall):
    def read_slowly(connection):
        while "_last" not in connection.recv():
            time.sleep(0.1)
        connection.send('{"jsonrpc":"2.0","id":2,"result":"done"}')

    check_burst_is_taken(served(read_slowly, max_message_bytes=2**21), 14)


def test_backlog_has_a_ceiling_that_waits_for_no_stall(store_on, small_outbox):
    store = store_on(StdioTransport(TINY_AGENT, max_message_bytes=1000))
    turn = store.prompt("stall")
    pump_until(store, said)

    for _ in range(20):
        store.connection.notify("_any", {"padding": "x" * 2**20})

    assert "fell too far behind (over 16,777,216 bytes" in str(turn.exception(PATIENCE))


def test_messages_larger_than_the_outbox_go_to_an_agent_that_reads(store_on, monkeypatch):
    monkeypatch.setattr("silo_state._transports.streams.MAX_MESSAGE_BYTES", 1000)
    store = store_on(StdioTransport(TINY_AGENT, max_message_bytes=1000))

    for _ in range(3):
        assert store.prompt("say_bytes " + "41" * 500_000).exception(PATIENCE) is None


def send_numbered(connection):
    connection.recv()
    for number in range(300):
        params = {"number": number, "padding": "x" * 50_000}
        connection.send(json.dumps({"jsonrpc": "2.0", "method": "_note", "params": params}))


def check_all_arrive(store, reply):
    updates = seen(store.on_update)
    assert reply.result(PATIENCE) == "done"
    assert [each.raw["number"] for each in updates] == list(range(300))


def test_servers_ping_is_answered_while_the_inbox_is_full(served):
    answered = SimpleQueue()

    def flood_and_ping(connection):
        send_numbered(connection)
        answered.put(connection.ping().wait(PATIENCE))
        connection.send('{"jsonrpc":"2.0","id":2,"result":"done"}')
        connection.close()

    store = served(flood_and_ping, limits=Limits(inbox_bytes=1000))
    reply = store.connection.request("_flood")

    assert answered.get(timeout=PATIENCE)
    check_all_arrive(store, reply)


def test_unanswered_pings_do_not_count_while_nothing_is_read(served, quick_pings, monkeypatch):
    monkeypatch.setattr("silo_state._transports.streams._FILE_BYTES", 1000)
    ended = threading.Event()

    def flood(connection):
        try:
            send_numbered(connection)
            connection.send('{"jsonrpc":"2.0","id":2,"result":"done"}')
        except Exception:
            ended.set()

    store = served(flood, limits=Limits(inbox_bytes=1000))
    reply = store.connection.request("_flood")

    assert not ended.wait(5 * PING_SECONDS)
    check_all_arrive(store, reply)


def test_server_that_reads_no_pings_is_kept_until_it_falls_silent(served, quick_pings):
    silence = threading.Event()

    def talk(connection):
        while not silence.wait(PING_SECONDS / 10):
            connection.pong()

    store = served(talk)
    replies = [store.connection.request("_any", {"padding": "x" * 2**20}) for _ in range(2)]
    with pytest.raises(TimeoutError):
        replies[0].result(5 * PING_SECONDS)
    silence.set()

    assert "stopped answering pings" in str(replies[0].exception(PATIENCE))
