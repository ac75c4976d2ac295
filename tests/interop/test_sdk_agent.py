"""Conversations with the official SDK's agent, over real pipes and over its WebSocket server."""

import socket
import sys
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from acp.http.asgi import create_asgi_app

from silo_state import (
    ConfigOptionError,
    Connection,
    SessionStore,
    StdioTransport,
    WebSocketTransport,
)
from tests.interop import sdk_agent
from tests.support.views import calls, rows, seen, values
from tests.transports.waiting import PATIENCE, failure_to_open, pump_until, said


@contextmanager
def sdk_server():
    config = uvicorn.Config(create_asgi_app(sdk_agent.SdkAgent), log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        url = f"ws://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        yield url
        server.should_exit = True
        thread.join(PATIENCE)


@pytest.fixture(scope="module")
def server_url():
    with sdk_server() as url:
        yield url


@pytest.fixture(scope="module", params=["stdio", "websocket"])
def connection(request, server_url):
    """Shared, since the SDK takes a second to import."""
    if request.param == "stdio":
        transport = StdioTransport([sys.executable, sdk_agent.__file__])
    else:
        transport = WebSocketTransport(f"{server_url}/acp")
    with Connection(transport) as connection:
        yield connection


@pytest.fixture
def store(connection, strict_subscribers):
    with SessionStore(connection) as store:
        diagnostics = seen(store.on_diagnostic)
        store.ready.result(PATIENCE)
        yield store
    assert diagnostics == []


def test_select_and_boolean_options_are_read_and_written(store):
    assert store.snapshot.agent.name == "sdk-agent"
    assert values(store.snapshot) == {"mode": "ask", "fast": False}

    store.set_config_option("mode", "code").result(PATIENCE)
    store.set_config_option("fast", True).result(PATIENCE)

    assert values(store.snapshot) == {"mode": "code", "fast": True}


def test_refused_option_fails_with_the_agents_words_and_is_hidden(store):
    with pytest.raises(ConfigOptionError, match="Not in this project"):
        store.set_config_option("mode", "forbidden").result(PATIENCE)

    assert [option.id for option in store.snapshot.hidden_config_options] == ["mode"]


@pytest.mark.parametrize("text", ["Grüß\u2028dich 👋", "long " * 50_000], ids=["unicode", "long"])
def test_streamed_chunks_join_into_rows(store, text):
    turn = store.prompt(text).result(PATIENCE)

    assert turn.stop_reason == "end_turn"
    assert rows(store.snapshot) == [f"user: {text}", "thought: Hm.", f"agent: You said: {text}"]


@pytest.mark.parametrize(("choice", "status"), [("yes", "completed"), ("no", "failed")])
def test_answer_to_a_permission_reaches_the_agent(store, choice, status):
    turn = store.prompt("Edit")
    (request,) = pump_until(store, lambda snapshot: snapshot.permissions)
    assert (request.title, store.snapshot.status) == ("Edit greet.py", "waiting")

    store.answer_permission(request.key, choice)

    turn.result(PATIENCE)
    assert [call.status for call in calls(store.snapshot)] == [status]


def test_cancel_ends_the_turn_and_the_session_goes_on(store):
    turn = store.prompt("Wait")
    pump_until(store, said)

    store.cancel()

    assert turn.result(PATIENCE).stop_reason == "cancelled"
    assert store.prompt("Again").result(PATIENCE).stop_reason == "end_turn"


def test_cancel_answers_an_open_permission(store):
    turn = store.prompt("Edit")
    pump_until(store, lambda snapshot: snapshot.permissions)

    store.cancel()

    assert turn.result(PATIENCE).stop_reason == "cancelled"
    assert [call.running for call in calls(store.snapshot)] == [False]


def test_wrong_path_on_the_server_gives_its_status(server_url):
    with SessionStore(WebSocketTransport(f"{server_url}/elsewhere")) as store:
        assert "HTTP 403" in failure_to_open(store)


def test_server_that_shuts_down_in_mid_turn_says_so():
    with sdk_server() as url:
        store = SessionStore(WebSocketTransport(f"{url}/acp"))
        turn = store.prompt("Wait")
        pump_until(store, said)

    with store:
        assert "1012 (service restart)" in str(turn.exception(PATIENCE))
