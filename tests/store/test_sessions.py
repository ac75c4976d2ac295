"""Opening, reopening, listing and closing sessions, and signing in."""

import pytest

from silo_state import (
    AgentError,
    DisconnectedError,
    HttpMcpServer,
    SessionStore,
    StdioMcpServer,
    UsageError,
)
from silo_state.testing import FakeAgent
from tests.support.views import rows, seen, select, talk, text


def methods(agent):
    return [each["method"] for each in agent.sent if "method" in each]


def test_constructor_returns_before_the_agent_is_up(fake_agent):
    store = SessionStore(fake_agent)
    assert (store.snapshot.status, store.ready.done()) == ("connecting", False)
    store.ready.result()
    assert (store.snapshot.status, store.snapshot.agent.name) == ("idle", "fake-agent")


def test_new_session_gets_an_absolute_folder_and_the_servers(fake_agent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    servers = [
        StdioMcpServer(name="a", command="/bin/a", env={"K": "v"}),
        HttpMcpServer(name="b", url="https://example.com"),
    ]
    fake_agent.connect(cwd=".", mcp_servers=servers)
    (params,) = fake_agent.sent_params("session/new")
    assert params["cwd"] == str(tmp_path)
    assert params["mcpServers"][0]["env"] == [{"name": "K", "value": "v"}]
    assert params["mcpServers"][1]["type"] == "http"


def test_server_of_a_type_that_the_agent_lacks_fails_ready():
    server = HttpMcpServer(name="b", url="https://example.com")
    store = FakeAgent(capabilities={}).connect(mcp_servers=[server])
    with pytest.raises(UsageError, match="http"):
        store.ready.result()


def test_refused_session_fails_ready_and_what_waited(fake_agent):
    fake_agent.refuse("session/new", "No such folder")
    store = SessionStore(fake_agent)
    early = store.prompt("Go")
    with pytest.raises(AgentError, match="No such folder"):
        store.ready.result()
    assert "No such folder" in str(early.exception())
    assert store.snapshot.status == "disconnected"


def test_session_id_loads_the_history(fake_agent):
    fake_agent.hold("session/load")
    store = fake_agent.connect(session_id="old")
    fake_agent.session_id = "old"
    fake_agent.update("user_message_chunk", content=text("Hi"))
    fake_agent.answer("session/load")
    assert (store.snapshot.session_id, rows(store.snapshot)) == ("old", ["user: Hi"])


def test_reconnect_keeps_subscribers_and_transcript(fake_agent, silo_store):
    talk(fake_agent, silo_store)
    statuses = seen(silo_store.on_status_changed)
    fake_agent.crash()
    second = FakeAgent()
    silo_store.reconnect(second).result()
    assert methods(second) == ["initialize", "session/resume"]
    assert statuses == ["idle", "disconnected", "connecting", "idle"]
    assert (rows(silo_store.snapshot), fake_agent.is_closed) == (
        ["user: Hi", "agent: Hello."],
        True,
    )


def test_reconnect_in_mid_turn_fails_the_old_replies(fake_agent, silo_store):
    turn = silo_store.prompt("Go")
    silo_store.reconnect(FakeAgent()).result()
    assert isinstance(turn.exception(), DisconnectedError)
    assert silo_store.snapshot.status == "idle"


def test_subscriber_may_reconnect(fake_agent, silo_store):
    def revive(status):
        if status == "disconnected":
            silo_store.reconnect(FakeAgent())

    silo_store.on_status_changed.subscribe(revive)
    fake_agent.crash()
    assert silo_store.snapshot.status == "idle"


def test_failed_resume_falls_back_to_load(fake_agent, silo_store):
    talk(fake_agent, silo_store)
    second = FakeAgent()
    second.refuse("session/resume")
    silo_store.reconnect(second).result()
    assert methods(second) == ["initialize", "session/resume", "session/load"]


def test_new_session_goes_on_under_a_history_that_cannot_be_reopened(fake_agent, silo_store):
    talk(fake_agent, silo_store)
    assert silo_store.reconnect(FakeAgent(capabilities={})).exception()
    assert "neither resume nor load" in str(silo_store.snapshot.error)
    silo_store.new_session().result()
    silo_store.prompt("Again")
    assert rows(silo_store.snapshot) == ["user: Hi", "agent: Hello.", "user: Again"]
    assert silo_store.snapshot.error is None


@pytest.mark.parametrize("late", ["session/delete", "session/set_config_option"])
def test_late_answer_for_the_old_session_leaves_the_new_one_alone(fake_agent, silo_store, late):
    fake_agent.offer_options(select("mode", "ask", "code"))
    fake_agent.hold(late)
    silo_store.set_config_option("mode", "code")
    silo_store.connection.delete_session(silo_store.snapshot.session_id)
    silo_store.new_session().result()
    before = silo_store.snapshot
    fake_agent.answer(late, {"configOptions": []})
    assert (silo_store.snapshot, before.status) == (before, "idle")


def test_session_can_be_resumed_without_waiting_for_its_close(fake_agent, silo_store):
    fake_agent.hold("session/resume")
    silo_store.close_session()
    ready = silo_store.resume_session()
    silo_store.pump()
    fake_agent.answer("session/resume")
    assert (ready.exception(), silo_store.snapshot.status) == (None, "idle")


def test_new_sessions_ids_do_not_reach_the_old_rows(fake_agent, silo_store):
    for title in ("ls", "rm"):
        fake_agent.update("tool_call_update", toolCallId="t", title=title)
        silo_store.new_session().result()
    assert rows(silo_store.snapshot) == ["tool: ls (pending)", "tool: rm (pending)"]


def test_closed_session_can_be_resumed(silo_store):
    silo_store.close_session().result()
    assert silo_store.snapshot.status == "closed"
    silo_store.resume_session().result()
    assert silo_store.snapshot.status == "idle"


def test_deleting_a_stores_session_closes_it(silo_store):
    silo_store.connection.delete_session(silo_store.snapshot.session_id).result()
    assert silo_store.snapshot.status == "closed"


def test_list_follows_the_pages_and_stops_at_a_loop(fake_agent, silo_store):
    fake_agent.hold("session/list")
    reply = silo_store.connection.list_sessions()
    for name in "ab":
        page = {"sessions": [{"sessionId": name, "cwd": "/"}], "nextCursor": "next"}
        fake_agent.answer("session/list", page)
    assert [each.session_id for each in reply.result()] == ["a", "b"]
    assert fake_agent.sent_params("session/list") == [{}, {"cursor": "next"}]


@pytest.mark.parametrize(
    "command",
    [
        lambda store: store.connection.list_sessions(),
        lambda store: store.connection.delete_session("a"),
        lambda store: store.connection.logout(),
        SessionStore.load_session,
        SessionStore.resume_session,
        SessionStore.close_session,
    ],
)
def test_what_the_agent_does_not_advertise_raises(command):
    agent = FakeAgent(capabilities={})
    with pytest.raises(UsageError, match="does not advertise"):
        command(agent.connect())
    assert methods(agent) == ["initialize", "session/new"]


def test_sign_in_carries_on_with_what_was_waiting(fake_agent):
    fake_agent.refuse("session/new", "Sign in first", code=-32000)
    store = fake_agent.connect()
    store.prompt("Go")
    assert (store.snapshot.status, str(store.snapshot.error)) == ("needs_auth", "Sign in first")
    with pytest.raises(TimeoutError, match="authenticate"):
        store.ready.result(timeout=0)
    store.authenticate(store.snapshot.agent.auth_methods[0].id).result()
    store.ready.result()
    assert (store.snapshot.status, rows(store.snapshot)) == ("working", ["user: Go"])


def test_refusal_that_a_sign_in_has_overtaken_is_retried(fake_agent):
    fake_agent.hold("session/new")
    store = fake_agent.connect()
    store.authenticate("sign-in").result()
    fake_agent.emit({"jsonrpc": "2.0", "id": 1, "error": {"code": -32000, "message": "Sign in"}})
    assert methods(fake_agent)[1:] == ["session/new", "authenticate", "session/new"]


def test_new_session_retries_after_a_sign_in_elsewhere(fake_agent):
    fake_agent.refuse("session/new", code=-32000)
    store = fake_agent.connect()
    store.prompt("Go")
    fake_agent.allow("session/new")
    ready = store.new_session()
    assert rows(store.snapshot.queued_prompts) == ["user: Go"]
    ready.result()
    assert rows(store.snapshot) == ["user: Go"]


def test_argument_of_the_wrong_type_raises_and_harms_nothing(silo_store):
    with pytest.raises(UsageError, match="not AuthMethod"):
        silo_store.authenticate(silo_store.snapshot.agent.auth_methods[0])
    assert (silo_store.pump(), silo_store.snapshot.status) == (False, "idle")


def test_failed_sign_in_leaves_the_need_for_it(fake_agent):
    fake_agent.refuse("session/new", code=-32000)
    fake_agent.refuse("authenticate", "Wrong key")
    store = fake_agent.connect()
    assert str(store.authenticate("sign-in").exception()) == "Wrong key"
    assert store.snapshot.status == "needs_auth"


def test_prompting_stays_allowed_after_a_prompt_needs_sign_in(fake_agent, silo_store):
    silo_store.prompt("One")
    fake_agent.fail_turn("Sign in", code=-32000)
    assert silo_store.snapshot.status == "needs_auth"
    silo_store.prompt("Two")
    fake_agent.end_turn()
    assert (silo_store.snapshot.status, silo_store.snapshot.error) == ("idle", None)


def test_sign_out_needs_a_new_sign_in(silo_store):
    silo_store.connection.logout().result()
    assert silo_store.snapshot.status == "needs_auth"
