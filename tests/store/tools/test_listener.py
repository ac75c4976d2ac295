import json
import os
import subprocess
import threading
from concurrent.futures import Future
from http.client import HTTPConnection
from time import monotonic
from urllib.parse import urlsplit

import pytest

from tests.store.tools.agents import META, add, agent_by, server_of, text_of

STATELESS = {"MCP-Protocol-Version": "2026-07-28"}


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


CANCEL = '{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}'


class App:
    def __init__(self, way, **options):
        self.agent, self.future, self.has_run = agent_by(way), Future(), False
        self.store = self.agent.connect(tools=[add, self.slow], **options)
        self.server, self.clients = server_of(self.agent), []

    def slow(self):
        self.has_run = True
        return self.future

    def send(self, body, headers=(), method="POST"):
        url = urlsplit(self.server["url"])
        ours = {each["name"]: each["value"] for each in self.server["headers"]} | dict(headers)
        self.clients.append(client := HTTPConnection(url.netloc, timeout=5))
        client.request(method, url.path, body, {k: v for k, v in ours.items() if v is not None})
        return client

    def pump_until(self, condition):
        deadline = monotonic() + 5
        while not condition():
            assert monotonic() < deadline
            self.store.pump()


@pytest.fixture
def app():
    app = App("http")
    yield app
    app.store.close()
    for client in app.clients:
        client.close()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Length": "9" * 5000}, 413),
        ({"Content-Length": str(4 * 2**20 + 1)}, 413),
        ({"Content-Length": "-1"}, 411),
        ({"MCP-Protocol-Version": "1999-01-01"}, 400),
        (STATELESS, 400),
    ],
)
def test_request_is_judged_by_its_headers_with_no_pump(app, headers, status):
    assert app.server["url"].startswith("http://127.0.0.1:")
    assert app.send(request("tools/list"), headers).getresponse().status == status


def test_token_of_another_store_is_refused(app):
    other = App("http")
    with other.store:
        theirs = {"Authorization": other.server["headers"][0]["value"]}
        assert app.send(request("tools/list"), theirs).getresponse().status == 401


def test_there_is_no_stream_to_get(app):
    assert app.send(None, method="GET").getresponse().status == 405


@pytest.mark.parametrize("body", ["", "{", "[]", "{}", '{"a":' * 100_000])
def test_body_that_is_no_message_is_refused(app, body):
    assert app.send(body).getresponse().status == 400


@pytest.mark.parametrize(
    ("method", "headers", "status", "code"),
    [
        ("tools/list", {"Mcp-Method": "tools/call"}, 400, -32020),
        ("tools/call", {"Mcp-Method": "tools/call", "Mcp-Name": "slow"}, 400, -32020),
        ("prompts/list", {"Mcp-Method": "prompts/list"}, 404, -32601),
    ],
)
def test_stateless_request_has_a_status_for_its_error(app, method, headers, status, code):
    response = app.send(request(method, name="add", _meta=META), STATELESS | headers).getresponse()
    assert (response.status, json.load(response)["error"]["code"]) == (status, code)


@pytest.mark.parametrize(("wanted", "agreed"), [("2025-06-18",) * 2, ("2030-01-01", "2025-11-25")])
def test_handshake_agrees_on_a_version(app, wanted, agreed):
    response = app.send(request("initialize", protocolVersion=wanted)).getresponse()
    assert json.load(response)["result"]["protocolVersion"] == agreed


def test_only_the_client_that_made_a_call_cancels_it(app):
    app.send(request("tools/call", name="slow"), {"Mcp-Session-Id": "one"})
    app.pump_until(lambda: app.has_run)
    assert app.send(CANCEL, {"Mcp-Session-Id": "two"}).getresponse().status == 202
    app.store.pump()
    assert not app.future.cancelled()
    app.send(CANCEL, {"Mcp-Session-Id": "one"})
    app.pump_until(app.future.cancelled)


def test_hanging_up_cancels_a_stateless_call(app):
    headers = STATELESS | {"Mcp-Method": "tools/call", "Mcp-Name": "slow"}
    client = app.send(request("tools/call", name="slow", _meta=META), headers)
    app.pump_until(lambda: app.has_run)
    client.close()
    app.pump_until(app.future.cancelled)


@pytest.mark.parametrize("end", [lambda app: app.store.close(), lambda app: app.agent.crash()])
def test_listener_and_its_threads_end_with_the_session(end):
    before, app = set(threading.enumerate()), App("http")
    idle, calling = app.send(request("ping")), app.send(request("tools/call", name="slow"))
    idle.getresponse().read()
    app.pump_until(lambda: app.has_run)
    listener = app.store._toolbox._listener
    end(app)
    assert app.future.cancelled()
    assert json.load(calling.getresponse())["error"]["code"] == -32800
    assert listener.socket.fileno() == -1
    app.pump_until(lambda: set(threading.enumerate()) <= before)
    idle.close()
    calling.close()


def test_listener_ends_if_the_session_does_not_open():
    before, agent = set(threading.enumerate()), agent_by("http")
    agent.refuse("session/new")
    agent.connect(tools=[add])
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()


@pytest.mark.parametrize("way", ["http", "stdio"])
def test_neither_token_nor_port_is_in_a_journal_or_a_command_line(way, tmp_path):
    app = App(way, journal=tmp_path / "chat.jsonl")
    listener = app.store._toolbox._listener
    with app.store:
        app.store.prompt("Show your settings")
        app.agent.say(json.dumps(app.server))
        app.agent.end_turn()
    kept = (tmp_path / "chat.jsonl").read_text() + str(app.server.get("args"))
    assert "Show your settings" in kept
    assert listener.token not in kept
    assert listener.address not in kept


def test_relay_answers_while_a_call_waits_and_cancels_that_by_leaving():
    app, pipe = App("stdio"), subprocess.PIPE
    env = os.environ | {each["name"]: each["value"] for each in app.server["env"]}
    command = [app.server["command"], *app.server["args"]]
    with app.store, subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True) as relay:
        print(request("tools/call", name="slow"), file=relay.stdin, flush=True)
        app.pump_until(lambda: app.has_run)
        answers, _ = relay.communicate("\r\n" + request("ping") + "\r\n", timeout=10)
        assert json.loads(answers)["result"] == {}
        app.pump_until(app.future.cancelled)


def test_large_call_gets_through_the_relay():
    def size(text: str) -> int:
        return len(text)

    agent = agent_by("stdio")
    with agent.connect(tools=[size]):
        assert text_of(agent.call_tool("size", text="é" * 100_000)) == "100000"
        assert "too large" in agent.call_tool("size", text="a" * 5 * 2**20)["message"].lower()
