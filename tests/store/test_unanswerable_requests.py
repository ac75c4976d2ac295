"""Requests that close without the user, and those that a cancel must leave open."""

import pytest

from silo_state import SessionStore
from silo_state.testing import FakeAgent

CANCELLED = {"outcome": {"outcome": "cancelled"}}


def test_cancel_spares_the_requests_of_a_background_worker_and_of_its_own_workers():
    agent = FakeAgent(protocol_version=2)
    store = agent.connect()
    store.prompt("Go")
    agent.start_worker("apart")
    agent.start_worker("child", parent="apart")
    agent.start_worker("awaited")
    listed = [{"type": "subagent", "sessionId": "apart"}]
    agent.update("state_update", state="running", background=listed)
    asked = [agent.ask_permission("Deploy", worker=each) for each in ("apart", "child", "awaited")]
    store.cancel()
    assert [agent.answer_to(each) for each in asked] == [None, None, CANCELLED]


def test_cancel_spares_the_request_of_a_background_call():
    agent = FakeAgent(protocol_version=2)
    store = agent.connect()
    store.prompt("Go")
    asked = agent.ask_permission("Deploy")
    call_id = store.snapshot.permissions[0].tool_call.tool_call_id
    listed = [{"type": "tool_call", "toolCallId": call_id}]
    agent.update("state_update", state="running", background=listed)
    store.cancel()
    assert agent.answer_to(asked) is None


def test_sign_in_question_stays_until_the_last_store_closes():
    agent = FakeAgent()
    store = agent.connect()
    other = SessionStore(store.connection)
    store.pump()
    params = {"requestId": 0, "mode": "url", "message": "Sign in", "url": "https://example.com/"}
    agent.emit({"jsonrpc": "2.0", "id": 77, "method": "elicitation/create", "params": params})
    store.cancel()
    other.close()
    assert agent.answer_to(77) is None
    assert len(store.snapshot.questions) == 1
    store.close()
    assert agent.answer_to(77) == {"action": "cancel"}


def test_withdrawn_permission_gets_the_cancelled_outcome_in_version_2():
    agent = FakeAgent(protocol_version=2)
    agent.connect()
    asked = agent.ask_permission("Run the tests")
    agent.withdraw(asked)
    assert agent.answer_to(asked) == CANCELLED


@pytest.mark.parametrize("worker", [None, "w"])
@pytest.mark.parametrize("status", ["completed", "failed"])
def test_permission_goes_when_its_own_call_is_over(status, worker):
    agent = FakeAgent()
    store = agent.connect()
    agent.start_worker("w")
    asked = [agent.ask_permission(each, worker=worker) for each in ("Build", "Test")]
    first, second = store.snapshot.permissions
    call_id = first.tool_call.tool_call_id
    agent.update("tool_call_update", worker=worker, toolCallId=call_id, status=status)
    assert store.snapshot.permissions == (second,)
    assert [agent.answer_to(each) for each in asked] == [CANCELLED, None]


def test_permission_that_comes_after_its_call_stays():
    agent = FakeAgent()
    store = agent.connect()
    agent.update("tool_call", toolCallId="c", title="Build", status="failed")
    options = [{"optionId": "yes", "name": "Try again", "kind": "allow_once"}]
    agent.request("session/request_permission", toolCall={"toolCallId": "c"}, options=options)
    agent.say("Waiting")
    assert len(store.snapshot.permissions) == 1


@pytest.mark.parametrize("mode", ["_voice", "url"])
def test_question_in_a_mode_that_was_not_advertised_is_refused(mode):
    agent = FakeAgent()
    store = agent.connect(capabilities={"elicitation": {"url": None}})
    asked = agent.request("elicitation/create", mode=mode, message="Go", url="https://a.example/")
    assert (agent.answer_to(asked)["code"], store.snapshot.questions) == (-32602, ())


@pytest.mark.parametrize(
    "fields",
    [
        {"a": {"type": "_color"}},
        {"a": {"type": "array", "items": {"type": "_color"}}},
        {"a": {"type": "string", "enum": ["x"], "oneOf": [{"const": "y", "title": "Y"}]}},
        {"b": {"type": "string"}},
    ],
)
def test_form_that_cannot_be_shown_is_refused(fields):
    agent = FakeAgent(protocol_version=2)
    store = agent.connect()
    asked = agent.ask_question("Pick", fields, required=["a"])
    assert (agent.answer_to(asked)["code"], store.snapshot.questions) == (-32602, ())


def test_unknown_optional_field_and_unfit_default_are_left_out():
    agent = FakeAgent()
    store = agent.connect()
    agent.ask_question("Pick", {"a": {"type": "_color"}, "b": {"type": "integer", "default": "x"}})
    (field,) = store.snapshot.questions[0].fields
    assert (field.name, field.default) == ("b", None)
