"""The files that are kept up as edits arrive are those that a count from the start finds."""

from random import Random

import pytest
from attrs import evolve

from silo_state import Diff, Snapshot, TextBlock, changed_files
from silo_state._state import events
from silo_state._state.reducers import reduce
from silo_state._state.views.diffs import comparison
from silo_state._state.views.files import files_of, totals
from tests.properties.traffic import Talk, steps

TEXTS = [None, "", "a", "a\n", "b\n", "a\nb\nc\n", "a\r\nc\r\n", "c\nb\na"]
STATUSES = ["completed", "completed", "completed", "in_progress", "failed"]


def any_diff(random, path):
    operation = random.choice(["modify"] * 9 + ["add", "add", "delete", "move"])
    old, new = random.choices(TEXTS, k=2)
    return Diff(path=path, old_text=old, new_text=new, operation=operation, old_path="/c")


def any_event(random, state):
    path, worker = random.choice(["/a", "/b", "/c"]), random.choice([None, *state.delegations])
    edit = {"status": random.choice(STATUSES), "content": (any_diff(random, path),)}
    read = {"kind": "read", "raw_input": {"path": path}, "content": (TextBlock(text="z\na\nb\n"),)}
    call = random.choice([edit, edit, edit, {**edit, **read}])
    outcome = events.Outcome(stop_reason=random.choice(["end_turn", "cancelled"]))
    return random.choice(
        [events.ToolCallReported(worker, f"c{random.randrange(12)}", call)] * 6
        + [
            events.FileWritten(worker=worker, path=path, diffs=(any_diff(random, path),)),
            events.UnpromptedTurnStarted(),
            events.UnpromptedTurnEnded(outcome=outcome),
        ]
    )


def check(state: Snapshot):
    fresh, changes = evolve(state), changed_files(state)
    assert changes == changed_files(fresh)
    assert changed_files(state, -1) == changed_files(fresh, -1)
    compared = [comparison(diff) for change in changes for diff in change.diffs]
    added, removed = sum(each.added for each in compared), sum(each.removed for each in compared)
    assert totals(state, files_of(state)) == (len(changes), added, removed)


@pytest.mark.parametrize("seed", range(40))
def test_edits_in_any_order_come_to_what_a_fresh_count_finds(seed, fake_agent, silo_store):
    random = Random(seed)
    fake_agent.start_worker("w")
    state = silo_store.snapshot
    for _ in range(50):
        state = reduce(state, any_event(random, state))
        check(state)


@pytest.mark.parametrize("seed", range(40))
def test_the_count_outlasts_refusals_replays_and_new_sessions(seed):
    random = Random(seed)
    talk = Talk(1)
    with talk.store as store:
        for step in steps(random):
            talk.take(step)
            for worker in (None, *store.snapshot.delegations):
                diff = {"type": "diff", "path": random.choice(["a", "/b"]), "newText": "a\n"}
                update = {"sessionUpdate": "tool_call_update", "content": [diff]}
                update |= {"toolCallId": random.choice("abc"), "status": random.choice(STATUSES)}
                params = {"sessionId": worker or store.snapshot.session_id, "update": update}
                talk.take({"jsonrpc": "2.0", "method": "session/update", "params": params})
            talk.settle()
            check(store.snapshot)
