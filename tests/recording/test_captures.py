"""Other people's captures of agents that we have not run."""

import pytest

from silo_state import DelegationCounts
from silo_state.testing import Playback
from tests.support.reference import folder
from tests.support.views import calls, end_state, rows, seen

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
        if name == "grok/subagent-background" and not store.snapshot.delegations:
            pytest.xfail("Grok's workers are not read yet")
        assert [each.text for each in diagnostics if each.kind == "skipped"] == []
        assert rows(store.snapshot) == rows(end(name))


@pytest.mark.parametrize("name", sorted(set(NAMES) - set(WORKERS)))
def test_capture_with_no_worker_counts_none(name):
    assert end(name).delegation_counts == DelegationCounts()


@pytest.mark.parametrize("agent", ["auggie", "codebuddy", "copilot", "kimi"])
def test_dispatch_is_counted_and_its_life_is_unknown(agent):
    (name,) = (each for each in WORKERS if each.startswith(agent))
    assert end(name).delegation_counts == DelegationCounts(dispatched=1, outstanding=None)


def test_call_that_lists_three_tasks_counts_three():
    assert end("oh-my-pi/three-tasks-start").delegation_counts.dispatched == 3


def test_copilots_worker_and_its_parent_have_a_message_each():
    assert rows(end("copilot/subagent-task"))[-2:] == ["agent: child-ok", "agent: DONE"]


def test_codebuddys_worker_is_known_by_its_parent_call():
    last = end("codebuddy/synthetic-subagent")
    assert [call.parent_tool_call_id for call in calls(last)] == [None, "t1"]
    assert last.turn.text == "Done."
    assert rows(last.transcript_of("t1")) == ["agent: Two links are dead."]
