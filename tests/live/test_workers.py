"""Counting and cancelling the real agents' workers."""

import pytest

from silo_state import DelegationCounts
from tests.live.mock_model import Answer
from tests.support.views import seen
from tests.transports.waiting import PATIENCE, pump_until

pytestmark = pytest.mark.live


def until_outstanding(store, count):
    pump_until(store, lambda snapshot: snapshot.delegation_counts.outstanding == count)


def test_outstanding_rises_and_falls_as_one_worker_completes_and_one_fails(store, agent, model):
    for option_id, value in ("mode", agent.editing_mode), (agent.effort_id, "high"):
        store.set_config_option(option_id, value).result(PATIENCE)
        print(f"{option_id}: {store.snapshot.config_option(option_id).current_value}")
    outstanding = seen(store.select(lambda snapshot: snapshot.delegation_counts.outstanding))
    # One pump publishes once, so each step is let through only when the last has been seen.
    second_starts, first_ends, second_fails = model.gate(), model.gate(), model.gate()
    first = model.on("<<first>>", Answer("All is well.", until=first_ends))
    second = model.on("<<second>>", Answer("Out of order.", until=second_fails, is_error=True))
    model.on(
        "<<delegate>>",
        Answer(calls=[agent.start_worker("first", first)]),
        Answer("And another.", [agent.start_worker("second", second)], until=second_starts),
    )

    turn = store.prompt("<<delegate>>")
    for count, gate in (1, second_starts), (2, first_ends), (1, second_fails):
        until_outstanding(store, count)
        gate.set()
    until_outstanding(store, 0)

    snapshot = store.snapshot
    print(f"outstanding: {outstanding}\n{snapshot.delegation_counts}")
    assert outstanding == [None, 1, 2, 1, 0]
    assert snapshot.delegation_counts == DelegationCounts(
        dispatched=2, outstanding=0, completed=1, failed=1
    )
    completed, failed = snapshot.delegations.values()
    assert (completed.name.lower(), completed.state) == ("first", "completed")
    assert (failed.name.lower(), failed.state) == ("second", "failed")
    assert "Out of order." in str(failed.error)
    assert snapshot.transcript_of(completed.subagent_id)[-1].text == "All is well."
    assert turn.result(PATIENCE).stop_reason == "end_turn"


def test_cancelled_worker_ends_while_its_parent_goes_on(store, agent, model):
    endless = model.on("<<endless>>", Answer("Working.", until=model.gate()))
    turn = store.prompt(model.on("<<delegate>>", Answer(calls=[agent.start_worker("w", endless)])))
    (worker,) = pump_until(store, lambda snapshot: snapshot.delegations)
    pump_until(store, lambda snapshot: snapshot.delegations[worker].can_cancel)

    store.cancel_delegation(worker)

    until_outstanding(store, 0)
    assert store.snapshot.delegations[worker].state == "cancelled"
    assert turn.result(PATIENCE).stop_reason == "end_turn"
