"""Signing in through a terminal, or with a key."""

import sys

import pytest

from silo_state import SessionStore, StdioTransport, UsageError
from silo_state.testing import FakeAgent
from tests.state.shown import shown
from tests.support.views import end_state, seen

KEY = "sk-0123456789"
TERMINAL = {"id": "login", "type": "terminal", "args": ["--login"], "env": {"MODE": "tty"}}


def needing_sign_in(method, **options):
    agent = FakeAgent()
    agent.hold("initialize")
    agent.refuse("session/new", "Authentication required", code=-32000)
    store = agent.connect(**options)
    agent.answer("initialize", {"protocolVersion": 1, "authMethods": [method]})
    assert store.snapshot.status == "needs_auth"
    return agent, store


def key_method(provider):
    return {"id": "key", "_meta": {"api-key": {"provider": provider}}}


def test_terminal_sign_in_is_advertised_only_on_request():
    silent, willing = FakeAgent(), FakeAgent()
    silent.connect()
    willing.connect(terminal_auth=True, protocol_version=2)
    assert "auth" not in silent.sent[0]["params"]["clientCapabilities"]
    offer = willing.sent[0]["params"]
    assert offer["clientCapabilities"]["auth"] == {"terminal": True}
    assert offer["capabilities"]["auth"] == {"terminal": {}}


@pytest.mark.parametrize(
    "listed",
    [
        TERMINAL,
        TERMINAL | {"env": [{"name": "MODE", "value": "tty"}]},
        {"id": "login", "_meta": TERMINAL},
    ],
)
def test_method_keeps_its_type_arguments_and_environment(listed):
    (method,) = needing_sign_in(listed)[1].snapshot.agent.auth_methods
    assert (method.type, method.args, method.env) == ("terminal", ("--login",), {"MODE": "tty"})


def test_session_opens_after_a_terminal_sign_in_that_is_never_sent(tmp_path):
    agent, store = needing_sign_in(TERMINAL, journal=tmp_path / "journal")
    agent.allow("session/new")
    store.authenticate("login").result()
    store.ready.result(5)
    assert agent.sent_params("authenticate") == []
    assert shown(end_state(tmp_path / "journal")) == shown(store.snapshot)


def test_sign_in_command_is_the_agents_own_with_the_methods_additions():
    hello = {"result": {"protocolVersion": 1, "authMethods": [TERMINAL]}}
    refusal = {"error": {"code": -32000, "message": "Sign in"}}
    script = f"""
import json, os, sys
if "--login" in sys.argv:
    sys.exit(7 if (os.environ["MODE"], os.environ["OWN"]) == ("tty", "secret") else 1)
for call in map(json.loads, sys.stdin):
    answer = {hello} if call["method"] == "initialize" else {refusal}
    print(json.dumps(answer | {{"jsonrpc": "2.0", "id": call["id"]}}), flush=True)
"""
    transport = StdioTransport([sys.executable, "-c", script], extra_env={"OWN": "secret"})
    with SessionStore(transport, terminal_auth=True) as store:
        store.connection.request("_ping").exception(30)
        command = store.connection.sign_in_command("login")
    assert command.command[-1] == "--login"
    assert "secret" not in repr(command).replace(repr(command.command), "")
    assert command.run() == 7


def test_sign_in_command_needs_a_terminal_method_and_a_local_agent():
    connection = needing_sign_in(TERMINAL)[1].connection
    with pytest.raises(UsageError, match="no terminal sign-in method"):
        connection.sign_in_command("other")
    with pytest.raises(UsageError, match="StdioTransport"):
        connection.sign_in_command("login")


@pytest.mark.parametrize(("provider", "sent"), [("openai", {"apiKey": KEY}), ("google", KEY)])
def test_key_goes_in_the_agents_own_form(provider, sent):
    agent, store = needing_sign_in(key_method(provider))
    assert store.snapshot.agent.auth_methods[0].takes_key
    store.authenticate("key", key=f"{KEY}\n").result()
    assert agent.sent_params("authenticate") == [{"methodId": "key", "_meta": {"api-key": sent}}]
    store.ready.result(5)


def test_key_is_not_sent_to_a_method_that_takes_none():
    agent, store = needing_sign_in({"id": "browser"})
    assert "takes no key" in str(store.authenticate("browser", key=KEY).exception())
    assert agent.sent_params("authenticate") == []


def test_key_that_the_agent_quotes_reaches_no_journal_error_or_snapshot(tmp_path):
    agent, store = needing_sign_in(key_method("openai"), journal=tmp_path / "journal")
    shown = [seen(store.on_snapshot_changed), seen(store.on_diagnostic)]
    agent.refuse("authenticate", f"Wrong key {KEY}")
    reply = store.authenticate("key", key=KEY)
    assert "Wrong key" in str(reply.exception())
    agent.emit(f"rejected {KEY}".encode())
    agent.crash(f"It died of {KEY}")
    assert KEY not in repr([reply, shown]) + (tmp_path / "journal").read_text()


def test_key_reaches_a_file_as_written_but_not_the_journal(tmp_path):
    written = []
    handlers = {
        "fs/read_text_file": lambda request: request.fail(1, f"No {request.params['path']}"),
        "fs/write_text_file": lambda request: written.append(request.params["content"]),
        "terminal/create": lambda request: request.report_terminal("t", KEY, command=f"use {KEY}"),
    }
    journal, extensions = tmp_path / "journal", {"last": lambda state, message: message.method}
    agent, store = needing_sign_in(
        key_method("openai"), handlers=handlers, journal=journal, extensions=extensions
    )
    agent.allow("session/new")
    store.authenticate("key", key=KEY).result()
    agent.request("fs/write_text_file", path="/.env", content=f"KEY={KEY}")
    agent.request("terminal/create", command=f"use {KEY}")
    agent.request("fs/read_text_file", path=f"/{KEY}")
    params = {"sessionId": agent.session_id, "output": KEY}
    agent.emit({"jsonrpc": "2.0", "method": "terminal/output", "params": params})
    store.close()
    assert written == [f"KEY={KEY}"]
    assert "use [key]" in journal.read_text()
    assert KEY not in journal.read_text()


@pytest.mark.parametrize(
    "error",
    [
        {"code": -32000, "message": "Failed", "data": "Quota exceeded for hunter2"},
        {"code": -32000, "message": "Over the limit", "data": "Please log in, hunter2"},
        "Only words",
    ],
)
def test_failed_opening_replays_as_it_was_without_the_errors_data(fake_agent, tmp_path, error):
    fake_agent.hold("session/new")
    store = fake_agent.connect(journal=tmp_path / "journal")
    fake_agent.emit({"jsonrpc": "2.0", "id": fake_agent.sent[-1]["id"], "error": error})
    live, replayed = store.snapshot, end_state(tmp_path / "journal")
    assert (replayed.status, replayed.error.message) == (live.status, live.error.message)
    assert "hunter2" not in (tmp_path / "journal").read_text()
