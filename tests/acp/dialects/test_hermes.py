"""Hermes's dispatches, which show only as a title and a text."""

import json

import pytest

from tests.support.views import calls, text


def run(agent, title, result):
    agent.update("tool_call", toolCallId="a", title=title, kind="execute")
    content = [{"type": "content", "content": text(result)}]
    agent.update(
        "tool_call_update", toolCallId="a", kind="execute", status="completed", content=content
    )


def counts(store):
    counted = store.snapshot.delegation_counts
    return counted.dispatched, counted.handed_off, counted.outstanding


IN_BACKGROUND = json.dumps({"status": "dispatched", "mode": "background", "note": "Carry on."})


@pytest.mark.parametrize("result", [IN_BACKGROUND, IN_BACKGROUND[:-5]], ids=["whole", "cut"])
def test_dispatch_to_the_background_is_handed_off(fake_agent, silo_store, result):
    run(fake_agent, "delegate: Count the tests", result)
    assert counts(silo_store) == (1, 1, None)
    assert calls(silo_store.snapshot)[0].handed_off


def test_batch_counts_each_of_its_workers(fake_agent, silo_store):
    run(fake_agent, "delegate batch (3 tasks)", IN_BACKGROUND)
    assert counts(silo_store) == (3, 3, None)


def test_dispatch_that_waited_is_not_handed_off(fake_agent, silo_store):
    run(fake_agent, "delegate: Count the tests", "There are nine.")
    assert counts(silo_store) == (1, 0, None)


def test_command_that_prints_the_same_starts_no_worker(fake_agent, silo_store):
    run(fake_agent, "terminal: cat job.json", IN_BACKGROUND)
    assert counts(silo_store) == (0, 0, None)
