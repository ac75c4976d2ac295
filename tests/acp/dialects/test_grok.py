"""Grok's requests for the user, its workers and commands, and each model's effort."""

import json
from pathlib import Path

import pytest

from silo_state import DelegationCounts, SessionStore
from silo_state.testing import FakeAgent
from tests.acp.dialects.vendor import notify, states
from tests.state.shown import shown
from tests.support.views import end_state, values

EFFORT_CASE = Path(__file__).parents[2] / "store" / "journal" / "cases" / "grok-effort.jsonl"
QUESTIONS = [
    {"question": "Which runner?", "options": [{"label": "pytest"}, {"label": "unittest"}]},
    {"question": "Which files?", "options": [{"label": "a"}, {"label": "b"}], "multiSelect": True},
]


def tell(agent, kind, method="_x.ai/session_notification", **fields):
    notify(agent, method, sessionId=agent.session_id, update={"sessionUpdate": kind, **fields})


def dispatch(agent, call, name, **inputs):
    inputs |= {"description": name, "prompt": f"Do {name}."}
    meta = {"x.ai/tool": {"name": "spawn_subagent"}}
    agent.update("tool_call", toolCallId=call, title=name, rawInput=inputs, _meta=meta)


@pytest.mark.parametrize(("choice", "outcome"), [(0, "approved"), (1, "cancelled")])
def test_plan_is_answered_in_groks_words(fake_agent, silo_store, choice, outcome):
    asked = fake_agent.request("_x.ai/exit_plan_mode", planContent="# Plan")
    request = silo_store.snapshot.permissions[0]
    silo_store.answer_permission(request.key, request.options[choice].option_id)
    assert fake_agent.answer_to(asked) == {"outcome": outcome}


def test_answers_go_back_as_lists_under_each_questions_text(fake_agent, silo_store):
    asked = fake_agent.request("_x.ai/ask_user_question", questions=QUESTIONS)
    question = silo_store.snapshot.questions[0]
    assert [each.type for each in question.fields] == ["string", "array"]
    silo_store.answer_question(question.key, {"Which runner?": "pytest", "Which files?": ["b"]})
    answers = {"Which runner?": ["pytest"], "Which files?": ["b"]}
    assert fake_agent.answer_to(asked) == {"outcome": "accepted", "answers": answers}


def test_stopping_cancels_a_question(fake_agent, silo_store):
    asked = fake_agent.request("_x.ai/ask_user_question", questions=QUESTIONS)
    silo_store.cancel()
    assert fake_agent.answer_to(asked) == {"outcome": "cancelled"}


def test_workers_find_their_own_calls_and_end_in_their_own_ways(fake_agent, silo_store):
    dispatch(fake_agent, "c1", "lint")
    dispatch(fake_agent, "c2", "test")
    tell(fake_agent, "subagent_spawned", subagent_id="w2", description="test")
    tell(fake_agent, "subagent_spawned", subagent_id="w1", description="lint")
    tell(fake_agent, "subagent_finished", subagent_id="w1", status="cancelled")
    tell(fake_agent, "subagent_finished", subagent_id="w2", status="failed", error="No tests")
    snapshot = silo_store.snapshot
    assert states(silo_store) == {"w1": "cancelled", "w2": "failed"}
    assert [each.task for each in snapshot.delegations.values()] == ["Do test.", "Do lint."]
    assert snapshot.delegations["w2"].error.message == "No tests"
    assert snapshot.delegation_counts.dispatched == 2


def test_worker_announced_after_its_call_has_returned_is_counted_once(fake_agent, silo_store):
    dispatch(fake_agent, "c1", "lint", background=True)
    fake_agent.update("tool_call_update", toolCallId="c1", status="completed")
    tell(fake_agent, "subagent_spawned", subagent_id="w1", description="lint")
    assert silo_store.snapshot.delegation_counts == DelegationCounts(dispatched=1, outstanding=1)


@pytest.mark.parametrize(
    ("ending", "state"),
    [
        ({"exit_code": 0}, "completed"),
        ({"exit_code": 2}, "failed"),
        ({"explicitly_killed": True}, "stopped"),
        ({}, "ended"),
    ],
)
def test_background_command_ends_as_grok_says(fake_agent, silo_store, ending, state):
    tell(fake_agent, "task_backgrounded", "_x.ai/task_backgrounded", task_id="t", command="make")
    task = {"task_id": "t"} | ending
    tell(fake_agent, "task_completed", "_x.ai/task_completed", task_snapshot=task)
    assert [(t.name, t.state) for t in silo_store.snapshot.background_tasks] == [("make", state)]


def test_effort_follows_the_model_and_is_written_with_it(tmp_path):
    opened = json.loads(EFFORT_CASE.read_text().splitlines()[-1])["message"]["result"]
    agent = FakeAgent()
    agent.hold("session/new")
    agent.lack("session/set_config_option")
    agent.hold("session/set_model")
    with SessionStore(agent, journal=tmp_path / "journal") as store:
        agent.drive(store)
        agent.answer("session/new", opened)
        assert values(store.snapshot) == {"model": "big", "thought_level": "high"}

        store.set_config_option("thought_level", "xhigh")
        meta = {"reasoningEffort": "xhigh"}
        assert agent.sent[-1]["params"] == {"sessionId": "s1", "modelId": "big", "_meta": meta}
        agent.answer("session/set_model", {})
        assert values(store.snapshot) == {"model": "big", "thought_level": "xhigh"}

        store.set_config_option("model", "small")
        store.pump()
        agent.answer("session/set_model", {})
        effort = store.snapshot.config_option("thought_level")
        assert (effort.current_value, len(effort.options)) == ("low", 2)
        assert shown(end_state(tmp_path / "journal")) == shown(store.snapshot)


def set_both(model, effort, **answer):
    """The state after a `session/set_model` that another client sent."""
    params = {"sessionId": "s1", "modelId": model, "_meta": {"reasoningEffort": effort}}
    store = SessionStore()
    for line in map(json.loads, EFFORT_CASE.read_text().splitlines()):
        store.feed(line["from"], line["message"])
    store.feed(
        "client", {"jsonrpc": "2.0", "id": 9, "method": "session/set_model", "params": params}
    )
    store.feed("agent", {"jsonrpc": "2.0", "id": 9, **answer})
    with store:
        return store.snapshot


def test_one_write_changes_the_model_and_its_effort():
    now = set_both("small", "high", result={})
    assert values(now) == {"model": "small", "thought_level": "high"}
    assert [each.value for each in now.config_option("thought_level").options] == ["high", "low"]
    assert [each.pending_value for each in now.config_options] == [None, None]


def test_effort_that_the_new_model_lacks_is_not_taken():
    now = set_both("small", "xhigh", result={})
    assert values(now) == {"model": "small", "thought_level": "low"}


def test_failed_write_of_both_moves_and_hides_neither():
    now = set_both("small", "low", error={"code": -32602, "message": "No"})
    assert values(now) == {"model": "big", "thought_level": "high"}
    assert [each.pending_value for each in now.config_options] == [None, None]
