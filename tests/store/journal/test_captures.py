"""Other people's captures of agents that we have not run."""

import pytest

from silo_state import DelegationCounts, replay
from silo_state.testing import Playback
from tests.support.reference import folder
from tests.support.views import calls, end_state, rows, seen, values

CAPTURES = folder("SILO_STATE_CAPTURES")
if CAPTURES is None:
    pytest.skip("SILO_STATE_CAPTURES is not set", allow_module_level=True)

NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in CAPTURES.glob("*/*.jsonl"))
WORKERS = {
    "auggie/synthetic-subagent": 1,
    "codebuddy/synthetic-subagent": 1,
    "copilot/subagent-task": 1,
    "devin/synthetic-subagent": 1,
    "grok/subagent-background": 1,
    "kimi/synthetic-subagent": 1,
    "oh-my-pi/three-tasks-start": 3,
}


def end(name):
    return end_state(CAPTURES / f"{name}.jsonl")


@pytest.mark.parametrize("name", NAMES)
def test_capture_plays_with_nothing_skipped(name, strict_subscribers):
    agent = Playback(CAPTURES / f"{name}.jsonl")
    with agent.connect() as store:
        diagnostics = seen(store.on_diagnostic)
        agent.play()
        assert [each.text for each in diagnostics if each.kind == "skipped"] == []
        assert rows(store.snapshot) == rows(end(name))


@pytest.mark.parametrize("name", sorted(set(NAMES) - set(WORKERS)))
def test_capture_with_no_worker_counts_none(name):
    assert end(name).delegation_counts == DelegationCounts()


@pytest.mark.parametrize("agent", ["auggie", "codebuddy", "copilot", "kimi"])
def test_dispatch_is_counted_and_its_life_is_unknown(agent):
    (name,) = (each for each in WORKERS if each.startswith(agent))
    assert end(name).delegation_counts == DelegationCounts(dispatched=1, outstanding=None)


def test_oh_my_pis_three_workers_are_running():
    last = end("oh-my-pi/three-tasks-start")
    assert last.delegation_counts == DelegationCounts(dispatched=3, outstanding=3)
    assert {each.name for each in last.delegations.values()} == {"Ping", "Count", "Refuse"}


def test_copilots_worker_and_its_parent_have_a_message_each():
    assert rows(end("copilot/subagent-task"))[-2:] == ["agent: child-ok", "agent: DONE"]


def test_codebuddys_worker_is_known_by_its_parent_call():
    last = end("codebuddy/synthetic-subagent")
    assert [call.parent_tool_call_id for call in calls(last)] == [None, "t1"]
    assert last.turn.text == "Done."
    assert rows(last.transcript_of("t1")) == ["agent: Two links are dead."]


def history(name):
    return list(replay(CAPTURES / f"{name}.jsonl"))


def test_groks_background_worker_has_a_whole_life():
    snapshots = history("grok/subagent-background")
    last, counts = snapshots[-1], [each.delegation_counts for each in snapshots]
    assert list(dict.fromkeys(each.outstanding for each in counts)) == [None, 1, 0]
    assert max(each.dispatched for each in counts) == 1
    worker, dispatch = last.delegations["subagent-1"], calls(last)[0]
    assert (worker.name, worker.state) == ("List folder files", "completed")
    assert (dispatch.subagent_id, dispatch.raw_input["prompt"]) == ("subagent-1", worker.task)
    assert len(last.transcript_of("subagent-1")) == 4


def test_groks_question_and_plan_reach_the_user():
    snapshots = history("grok/question-and-plan")
    question = next(each.questions[0] for each in snapshots if each.questions)
    assert len(question.fields[0].options) == 3
    assert any(each.permissions for each in snapshots)
    assert snapshots[-1].plan_text == "# Plan\n\nUpdate the example and run its tests."
    assert snapshots[-1].turn.usage.input_tokens == 331949


def test_groks_command_outlives_its_turn():
    ended = [
        each for each in history("grok/background-command") if each.turn and not each.turn.open
    ]
    assert ended[0].background_tasks[0].state == "running"
    assert [each.state for each in ended[-1].background_tasks] == ["completed"]


def test_devins_worker_keeps_its_text_and_its_usage_to_itself():
    last = end("devin/synthetic-subagent")
    assert last.delegation_counts == DelegationCounts(dispatched=1, outstanding=0, completed=1)
    assert (last.delegations["w1"].name, last.turn.text, last.usage.used) == (
        "Docs",
        "Done.",
        40000,
    )


def test_pis_modes_make_no_second_control():
    assert list(values(end("pi-acp/session"))) == ["model", "thought_level"]


def test_copilot_says_what_to_run_to_sign_in():
    last = end("copilot/auth-required")
    (method,) = last.agent.auth_methods
    assert (last.status, method.command) == ("needs_auth", ("copilot", "login"))
