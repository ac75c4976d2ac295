from base64 import b64encode

import pytest

from tests.support.views import calls, rows, text, values

HELLO = {"protocolVersion": 2, "info": {"name": "a"}, "capabilities": {"session": {}}}


@pytest.fixture
def store(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect(protocol_version=2)
    fake_agent.answer("initialize", HELLO)
    return store


def accept(agent):
    agent.answer("session/prompt", {"messageId": "u1"})


def test_offer_falls_back_when_the_agent_answers_1(fake_agent):
    store = fake_agent.connect(protocol_version=2)
    reply = store.prompt("Go")
    fake_agent.end_turn()
    assert (store.snapshot.agent.protocol_version, reply.done()) == (1, True)


def test_refused_offer_is_followed_by_one_of_version_1(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect(protocol_version=2)
    fake_agent.hold("session/new")
    fake_agent.emit({"jsonrpc": "2.0", "id": 0, "error": {"code": -32602, "message": "No"}})
    fake_agent.emit({"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": 1}})
    fake_agent.answer("session/new")
    assert [each["protocolVersion"] for each in fake_agent.sent_params("initialize")] == [2, 1]
    assert store.snapshot.status == "idle"


def test_turn_ends_with_idle_and_not_with_the_response(fake_agent, store):
    reply = store.prompt("Go")
    fake_agent.update("user_message", messageId="u1", content=[text("Go")])
    accept(fake_agent)
    fake_agent.update("state_update", state="idle")
    assert (reply.done(), store.snapshot.status) == (False, "working")
    fake_agent.update("state_update", state="running")
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    fake_agent.update("state_update", state="idle", background=[])
    assert reply.result() == store.snapshot.turn
    assert (reply.result().stop_reason, rows(store.snapshot)) == ("end_turn", ["user: Go"])


def test_turn_that_ends_in_an_error_fails_its_reply(fake_agent, store):
    reply = store.prompt("Go")
    accept(fake_agent)
    error = {"code": -32000, "message": "Sign in"}
    fake_agent.update("state_update", state="idle", stopReason="error", error=error)
    assert (reply.exception().code, store.snapshot.status) == (-32000, "needs_auth")


def test_agent_may_work_unprompted(fake_agent, store):
    fake_agent.update("state_update", state="running")
    assert store.snapshot.status == "working"
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    assert store.snapshot.status == "idle"


def test_messages_are_upserts(fake_agent, store):
    fake_agent.say("Draft", message_id="m")
    fake_agent.update("tool_call_update", toolCallId="t", title="ls")
    fake_agent.update("agent_message", messageId="m", content=[text("Final")])
    fake_agent.say(".", message_id="m")
    assert rows(store.snapshot) == ["agent: Final.", "tool: ls (pending)"]


def test_null_clears_a_tool_calls_field(fake_agent, store):
    fake_agent.update("tool_call_update", toolCallId="t", title="ls", rawInput={"a": 1})
    fake_agent.update("tool_call_update", toolCallId="t", rawInput=None)
    (call,) = calls(store.snapshot)
    assert (call.title, call.raw_input) == ("ls", None)


def test_terminal_output_is_base64_and_may_split_a_character(fake_agent, store):
    shown = [{"type": "terminal", "terminalId": "x"}]
    fake_agent.update("tool_call_update", toolCallId="t", content=shown)
    fake_agent.update("terminal_output_chunk", terminalId="x", data=b64encode(b"old").decode())
    fake_agent.update("terminal_update", terminalId="x", output={"data": "Y2Fmww=="})
    fake_agent.update("terminal_output_chunk", terminalId="x", data=b64encode(b"\xa9").decode())
    assert calls(store.snapshot)[0].text == "café"


def test_options_are_keyed_by_config_id_and_never_fall_back(fake_agent, store):
    choices = [{"value": "a"}, {"value": "b"}]
    mode = {"configId": "mode", "category": "mode", "currentValue": "a", "options": choices}
    fake_agent.update("config_option_update", configOptions=[mode | {"type": "select"}])
    assert values(store.snapshot) == {"mode": "a"}
    fake_agent.lack("session/set_config_option")
    assert store.set_config_option("mode", "b").exception()
    assert fake_agent.sent[-1]["params"]["type"] == "id"


def test_load_is_a_resume_with_replay(fake_agent, store):
    store.load_session().result()
    assert fake_agent.sent_params("session/resume")[0]["replayFrom"] == {"type": "start"}
