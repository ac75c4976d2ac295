import sys
import threading
from concurrent.futures import Future

import pytest

from silo_state import (
    Connection,
    Diff,
    SessionStore,
    StdioMcpServer,
    UsageError,
    WebSocketTransport,
)
from silo_state._transports.interface import Facts, facts_of
from silo_state.testing import FakeAgent
from tests.store.tools.agents import META, WAYS, add, agent_by, ask, server_of, text_of

each_way = pytest.mark.parametrize("way", WAYS)


@each_way
def test_tool_runs_on_the_stores_thread_by_the_best_way_and_has_a_row(way):
    def delegate(prompt: str) -> str:
        return f"{prompt} {threading.get_ident()}"

    agent = agent_by(way)
    with agent.connect(tools=[delegate]) as store:
        agent.call_tool("delegate", prompt="On")
        row = store.snapshot.transcript[-1]
    assert server_of(agent).get("type", "stdio") == way
    assert (row.mcp_server, row.raw_input) == ("app", {"prompt": "On"})
    assert row.text == f"On {threading.get_ident()}"
    assert not store.snapshot.delegations


@pytest.mark.parametrize("way", WAYS)
def test_each_way_works_in_version_2(way):
    agent = FakeAgent(protocol_version=2, capabilities={"session": {"mcp": {way: {}}}})
    with agent.connect(tools=[add]):
        assert server_of(agent)["type"] == way
        assert text_of(agent.call_tool("add", a=2)) == "3"


@each_way
def test_tools_survive_a_reconnect_and_each_reopening(way):
    agent = agent_by(way)
    with agent.connect(tools=[add]) as store:
        first = server_of(agent)
        agent.crash()
        store.reconnect(agent).result(5)
        assert server_of(agent) != first
        assert text_of(agent.call_tool("add", a=1)) == "2"
        store.close_session().result(5)
        store.resume_session().result(5)
        assert text_of(agent.call_tool("add", a=2)) == "3"
        store.new_session().result(5)
        assert text_of(agent.call_tool("add", a=3)) == "4"


@each_way
def test_two_stores_on_one_connection_each_get_their_own_calls(way):
    class Document(str):
        def whose(self):
            return self[:]

    agent = agent_by(way)
    with Connection(agent) as connection:
        one, two = (SessionStore(connection, tools=[Document(n).whose]) for n in ("1", "2"))
        agent.drive(connection)
        names = [each["mcpServers"][0]["name"] for each in agent.sent_params("session/new")]
        assert names == ["app", "app2"]
        with agent.addressing(one.snapshot.session_id):
            assert text_of(agent.call_tool("whose")) == "1"
        one.close()
        with agent.addressing(two.snapshot.session_id):
            assert text_of(agent.call_tool("whose")) == "2"


def test_server_leaves_its_name_to_one_of_the_apps():
    agent = agent_by("acp")
    agent.connect(tools=[add], mcp_servers=[StdioMcpServer(name="app", command=sys.executable)])
    assert server_of(agent)["name"] == "app2"


def test_fake_agent_says_when_there_are_no_tools():
    agent = agent_by("acp")
    agent.connect(mcp_servers=[StdioMcpServer(name="app", command=sys.executable)])
    with pytest.raises(UsageError, match="no tools"):
        agent.call_tool("add")


class Waiting:
    """A turn in which a tool has returned a future."""

    def __init__(self):
        self.future, self.agent = Future(), agent_by("acp")
        self.store = self.agent.connect(tools=[self.slow])
        self.store.prompt("Go")
        self.request = ask(self.agent, "tools/call", name="slow")

    def slow(self):
        return self.future

    @property
    def answer(self):
        self.store.pump()
        return self.agent.answer_to(self.request)


def test_future_answers_later_from_any_thread():
    turn = Waiting()
    assert turn.answer is None
    thread = threading.Thread(target=turn.future.set_result, args=["Done"])
    thread.start()
    thread.join()
    assert text_of(turn.answer["result"]) == "Done"


@pytest.mark.parametrize(
    ("end", "cause"),
    [(lambda f: f.set_exception(OSError("Full")), "Full"), (Future.cancel, "app cancelled")],
)
def test_future_that_fails_or_that_the_app_cancels_is_a_failed_result(end, cause):
    turn = Waiting()
    end(turn.future)
    assert turn.answer["result"]["isError"]
    assert cause in text_of(turn.answer["result"])


ENDINGS = {
    "cancel": lambda turn: turn.store.cancel(),
    "close": lambda turn: turn.store.close(),
    "withdrawal": lambda turn: turn.agent.withdraw(turn.request),
    "close_session": lambda turn: turn.store.close_session(),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_future_is_cancelled_and_the_agent_is_told(ending):
    turn = Waiting()
    ENDINGS[ending](turn)
    assert turn.answer["code"] == -32800
    assert turn.future.cancelled()


def test_future_is_cancelled_when_the_agent_is_lost():
    turn = Waiting()
    turn.agent.crash()
    assert turn.future.cancelled()


def test_result_of_work_that_could_not_be_cancelled_is_dropped():
    turn = Waiting()
    turn.future.set_running_or_notify_cancel()
    turn.store.cancel()
    turn.future.set_result("Late")
    assert turn.answer["code"] == -32800
    assert "Late" not in str(turn.agent.sent)


def test_workers_call_ends_with_its_own_cancel_and_not_with_a_turn_that_does_not_wait_for_it():
    future, agent = Future(), agent_by("acp")

    def slow():
        return future

    store = agent.connect(tools=[slow])
    store.prompt("Go")
    agent.start_worker("scout")
    with agent.addressing("scout"):
        ask(agent, "tools/call", name="slow")
    store.cancel()
    assert not future.cancelled()
    store.cancel_delegation("scout")
    assert future.cancelled()


@pytest.mark.parametrize("title", ["app: add", "app_add", "mcp__app__add"])
def test_command_is_not_the_apps_tool_whatever_its_title(title):
    agent = agent_by("acp")
    store = agent.connect(tools=[add])
    agent.run_tool(title, kind="execute", raw_input={"command": "make clean"})
    late = agent.run_tool(title, kind="execute", status="pending")
    agent.update("tool_call_update", toolCallId=late, rawInput={"command": "make clean"})
    assert [row.mcp_server for row in store.snapshot.transcript] == [None, None]


def test_call_that_crosses_a_cancel_is_not_run():
    agent = agent_by("acp")
    store = agent.connect(tools=[add])
    agent.hold("session/cancel")
    store.prompt("Go")
    store.cancel()
    assert agent.call_tool("add", a=1)["code"] == -32800


def test_conversation_goes_on_under_a_tool_that_pumps_but_the_next_tool_waits():
    seen = []

    def dialog():
        agent.say("Meanwhile")
        seen.append(store.snapshot.transcript[-1].text)
        seen.append(agent.call_tool("add", a=1))

    agent = agent_by("acp")
    store = agent.connect(tools=[dialog, add])
    agent.call_tool("dialog")
    assert seen == ["Meanwhile", None]
    assert store.snapshot.transcript[-1].text == "2"


def test_pump_with_a_budget_leaves_the_next_tool_to_the_next_pump():
    ran = []

    def note(n: int):
        ran.append(n)

    agent = agent_by("acp")
    store = SessionStore(agent, tools=[note])
    store.ready.result(5)
    for n in range(3):
        ask(agent, "tools/call", name="note", arguments={"n": n})
    assert store.pump(0)
    assert ran == [0]
    agent.drive(store)
    assert ran == [0, 1, 2]


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("tools/list", {"_meta": {}}, -32602),
        ("tools/list", {"_meta": dict.fromkeys(META, "1999-01-01")}, -32022),
        ("tools/call", {"name": "subtract"}, -32602),
        ("tools/call", {"name": "add", "arguments": [1]}, -32602),
        ("resources/list", {}, -32601),
        ("initialize", {}, -32601),
    ],
)
def test_bad_request_gets_an_inner_error(method, params, code):
    agent = agent_by("acp")
    agent.connect(tools=[add])
    assert agent.answer_to(ask(agent, method, **params))["error"]["code"] == code


def test_bad_envelope_or_an_ended_server_gets_an_outer_error():
    agent = agent_by("acp")
    store = agent.connect(tools=[add])
    old = server_of(agent)["serverId"]
    assert agent.answer_to(agent.request("mcp/message", serverId=old))["code"] == -32602
    store.new_session()
    assert agent.answer_to(agent.request("mcp/message", serverId=old))["code"] == -32002


def test_discovery_may_come_before_the_session_is_open():
    agent = agent_by("acp")
    agent.hold("session/new")
    agent.connect(tools=[add])
    assert (
        "2026-07-28"
        in agent.answer_to(ask(agent, "server/discover"))["result"]["supportedVersions"]
    )


def test_agent_that_takes_no_server_fails_ready():
    store = FakeAgent(protocol_version=2, capabilities={"session": {}}).connect(tools=[add])
    with pytest.raises(UsageError, match="takes no MCP server"):
        store.ready.result(5)


def test_frozen_app_does_not_offer_itself_as_the_relay(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/opt/viewer/viewer")
    with pytest.raises(UsageError, match="no Python"):
        agent_by("stdio").connect(tools=[add]).ready.result(5)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("asks", "kinds"), [(False, ["tools"]), (True, [])])
def test_app_hears_once_if_the_first_turn_ends_with_the_tools_unasked_for(version, asks, kinds):
    offer = {"mcpCapabilities": {"acp": True}, "session": {"mcp": {"acp": {}}}}
    agent, heard = FakeAgent(protocol_version=version, capabilities=offer), []
    store = agent.connect(tools=[add])
    store.on_diagnostic.subscribe(lambda each: heard.append(each.kind))
    store.prompt("One")
    if asks:
        ask(agent, "tools/list")
    assert heard == []
    store.prompt("Two")
    agent.end_turn()
    assert heard == kinds
    agent.end_turn()
    assert heard == kinds


def spawn_agent(prompt: str): ...


@pytest.mark.parametrize("title", ["spawn_agent", "spawn_agent(prompt: Go)", "spawn_agent: {}"])
def test_row_that_names_no_server_is_the_apps_and_no_worker_also_in_a_journal(title, tmp_path):
    agent, journal = agent_by("acp"), tmp_path / "chat.jsonl"
    with agent.connect(tools=[spawn_agent], journal=journal) as store:
        store.prompt("Go")
        agent.run_tool(title, kind="other", raw_input={"prompt": "Go"})
    with SessionStore(journal=journal) as restored:
        for state in (store.snapshot, restored.snapshot):
            assert (state.transcript[1].name, state.transcript[1].mcp_server) == (
                "spawn_agent",
                "app",
            )
            assert state.delegation_counts == SessionStore().snapshot.delegation_counts


def test_agents_own_command_is_not_taken_for_the_apps_tool_of_that_name():
    agent = agent_by("acp")
    store = agent.connect(tools=[add])
    agent.run_tool("add", kind="execute")
    assert store.snapshot.transcript[-1].mcp_server is None


def test_remote_agent_is_not_sent_to_our_loopback(monkeypatch):
    assert facts_of(WebSocketTransport("wss://agent.invalid")).is_remote  # It is never started.
    monkeypatch.setattr("silo_state._store.tools.facts_of", lambda _: Facts(is_remote=True))
    with pytest.raises(UsageError, match="another machine"):
        agent_by("http").connect(tools=[add]).ready.result(5)
    assert agent_by("acp").connect(tools=[add]).ready.result(5) is None


def test_title_names_the_apps_server_only_with_one_of_its_tools():
    agent = agent_by("acp")
    store = agent.connect(tools=[spawn_agent])
    agent.run_tool("app: tidy up", kind="other")
    agent.run_tool("app: spawn agent", kind="other")
    assert [row.mcp_server for row in store.snapshot.transcript] == [None, "app"]


def read_cell(): ...


def rule(request):
    call = request.tool_call
    return "allow_once" if (call.mcp_server, call.name) == ("app", "read_cell") else None


TITLES = ["app/read_cell", "mcp__app__read_cell", "app_read_cell", "app: Read Cell", "read_cell"]


@pytest.mark.parametrize("title", TITLES)
def test_apps_tool_has_the_functions_name_however_it_is_titled(title):
    agent = agent_by("acp")
    store = agent.connect(tools=[read_cell], permission_policy=rule)
    store.prompt("Go")
    agent.ask_permission(title, kind="other")
    call = store.snapshot.transcript[-1]
    assert call.answered_by_rule
    agent.update("tool_call_update", toolCallId=call.tool_call_id, title="cell_a1")
    assert store.snapshot.transcript[-1].name == "read_cell"


@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize(
    "details",
    [
        {"kind": "execute"},
        {"kind": "edit", "raw_input": {"path": "/a", "content": "b"}},
        {"kind": "delete"},
        {"raw_input": {"command": "make clean"}},
        {"kind": "other", "diff": Diff(path="/a", new_text="b")},
    ],
)
def test_command_or_edit_under_a_tools_title_is_left_to_the_user(title, details):
    agent = agent_by("acp")
    store = agent.connect(tools=[read_cell], permission_policy=rule)
    store.prompt("Go")
    agent.ask_permission(title, **details)
    assert store.snapshot.status == "waiting"


def test_request_that_turns_out_to_be_for_an_edit_is_left_to_the_user():
    agent = agent_by("acp")
    store = agent.connect(tools=[read_cell], permission_policy=rule)
    store.prompt("Go")
    call = {"toolCallId": agent.run_tool("app/read_cell", kind="other", status="pending")}
    options = [{"optionId": "y", "name": "Yes", "kind": "allow_once"}]
    agent.request("session/request_permission", toolCall=call | {"kind": "edit"}, options=options)
    assert store.snapshot.status == "waiting"
