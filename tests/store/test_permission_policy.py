"""The app's rule answers a permission request before anybody sees it."""

import pytest

from silo_state import Location, SessionStore, UsageError, to_markdown
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent


@pytest.fixture(params=[1, 2])
def agent(request):
    return FakeAgent(protocol_version=request.param)


def working(agent, policy, **options):
    store = agent.connect(permission_policy=policy, **options)
    store.prompt("Go")
    return store


def chosen(agent, asked):
    return agent.answer_to(asked)["outcome"].get("optionId")


def shown(store):
    return "\n".join(each.text for each in ChatModel(store).paragraphs)


def test_answered_request_never_waits_or_asks_for_attention(agent):
    store = working(agent, lambda request: "allow_once")
    model, seen = ChatModel(store), []
    store.on_snapshot_changed.subscribe(seen.append)
    assert chosen(agent, agent.ask_permission("Look")) == "allow"
    assert not any(each.permissions or each.status == "waiting" for each in seen)
    assert not model.state.needs_attention


@pytest.mark.parametrize("answer", [None, "allow_always", "allow", True, False, ""])
def test_user_is_asked_unless_an_offered_kind_is_named_and_the_app_told_of_no_kind(agent, answer):
    seen, errors = [], []
    store = working(
        agent, lambda request: seen.append(request) or answer, on_subscriber_error=errors.append
    )
    asked = agent.ask_permission("Look")
    agent.say("Well?")
    assert (agent.answer_to(asked), store.snapshot.status, len(seen)) == (None, "waiting", 1)
    store.answer_permission(seen[0].key, "allow")
    assert "by a rule" not in shown(store)
    assert list(map(type, errors)) == ([] if answer in (None, "allow_always") else [UsageError])


def test_user_is_asked_if_the_policy_raises(agent):
    errors = []
    store = working(agent, lambda request: 1 / 0, on_subscriber_error=errors.append)
    agent.ask_permission("Look")
    assert store.snapshot.status == "waiting"
    assert [type(each) for each in errors] == [ZeroDivisionError]


def test_policy_sees_what_the_call_said_before_a_bare_request():
    agent, seen, places = FakeAgent(), [], (Location(path="/a.py"),)
    working(agent, seen.append)
    call = agent.run_tool("Read a.py", kind="read", status="pending", locations=places)
    options = [{"optionId": "y", "name": "Yes", "kind": "allow_once"}]
    agent.request("session/request_permission", toolCall={"toolCallId": call}, options=options)
    assert (seen[0].tool_call.kind, seen[0].tool_call.locations) == ("read", places)


def test_workers_request_is_answered_in_its_own_transcript(agent):
    store = working(agent, lambda request: request.subagent_id and "reject_once")
    agent.start_worker("w")
    assert chosen(agent, agent.ask_permission("Delete", worker="w")) == "reject"
    row = store.snapshot.worker_transcripts["w"][-1]
    assert (row.refused, row.answered_by_rule) == (True, True)
    assert not store.snapshot.delegations["w"].needs_input


@pytest.mark.parametrize("command", [SessionStore.cancel, SessionStore.close])
def test_policy_that_ends_the_turn_approves_nothing(agent, command):
    store = working(agent, lambda request: command(store) or "allow_once")
    asked = agent.ask_permission("Look")
    assert agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}
    assert "by a rule" not in to_markdown(store.snapshot)


@pytest.mark.parametrize(
    ("kind", "words"), [("allow_once", "allowed by a rule"), ("reject_once", "refused by a rule")]
)
def test_row_says_that_a_rule_answered_even_after_reopening(agent, tmp_path, kind, words):
    with working(agent, lambda request: kind, journal=tmp_path / "j") as store:
        agent.ask_permission("Look")
        agent.end_turn()
        assert words in shown(store)
    with SessionStore(journal=tmp_path / "j") as reopened:
        assert words in shown(reopened)
        assert words in to_markdown(reopened.snapshot)


def test_row_still_says_so_after_the_agents_replay():
    agent = FakeAgent()
    store = working(agent, lambda request: "allow_once")
    agent.ask_permission("Look")
    call = store.snapshot.transcript[-1].tool_call_id
    agent.end_turn()
    agent.hold("session/load")
    store.load_session()
    agent.update("tool_call", toolCallId=call, title="Look", status="completed")
    agent.answer("session/load")
    assert [row.answered_by_rule for row in store.snapshot.transcript] == [True]


def test_policy_must_be_a_function():
    with pytest.raises(UsageError, match="permission_policy"):
        FakeAgent().connect(permission_policy="allow_once")
