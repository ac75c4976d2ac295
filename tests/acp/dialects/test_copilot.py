"""Copilot CLI's remarks and background workers."""

import pytest

from tests.support.views import calls, rows


def run(agent, call, title, given, result):
    agent.update("tool_call", toolCallId=call, title=title, rawInput=given)
    output = {"content": result, "detailedContent": result}
    agent.update("tool_call_update", toolCallId=call, status="completed", rawOutput=output)


def dispatch(agent, worker):
    given = {"prompt": "Count the tests", "agent_type": "explore", "mode": "background"}
    result = f"Agent started in background with agent_id: {worker}. More will follow."
    run(agent, f"start-{worker}", "Count", given, result)


def read(agent, worker, state):
    result = f"Agent is {state}. agent_id: {worker}, agent_type: explore"
    run(agent, f"read-{worker}", "read_agent", {"agent_id": worker}, result)


def test_background_worker_is_handed_off_until_it_has_answered(fake_agent, silo_store):
    dispatch(fake_agent, "w-1")
    dispatch(fake_agent, "w-2")
    read(fake_agent, "w-1", "still running")
    read(fake_agent, "w-2", "idle (waiting for messages)")
    started = [(call.subagent_id, call.handed_off) for call in calls(silo_store.snapshot)[:2]]
    assert started == [("w-1", True), ("w-2", False)]
    counts = silo_store.snapshot.delegation_counts
    assert (counts.dispatched, counts.handed_off, counts.outstanding) == (2, 1, None)


@pytest.mark.parametrize(
    "remark",
    [
        "Info: /project/new notes.md",
        "Info: C:\\project\\notes.md",
        "Info: Operation cancelled by user",
        "Error: 429 Try again later.",
    ],
)
def test_remark_is_a_message_of_its_own(fake_agent, silo_store, remark):
    for words in ("Before", ".", remark, "After", "."):
        fake_agent.say(words)
    assert rows(silo_store.snapshot)[1:] == ["agent: Before.", f"agent: {remark}", "agent: After."]


@pytest.mark.parametrize("words", ["Info: all is well", "Error: no such file.", "Info: /a\nb"])
def test_models_words_that_begin_like_a_remark_stay_in_their_message(fake_agent, silo_store, words):
    fake_agent.say("It printed:\n")
    fake_agent.say(words)
    assert rows(silo_store.snapshot)[1:] == [f"agent: It printed:\n{words}"]
