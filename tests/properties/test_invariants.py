import pickle
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from silo_state import ToolCall
from silo_state._state.queries import is_dispatch
from tests.properties.traffic import NAMED_SENDERS, SEEDED, Talk, conversations
from tests.support.views import Mirror


@SEEDED
@given(conversations)
def test_reducing_never_raises_and_never_alters_an_earlier_snapshot(conversation):
    version, steps = conversation
    kept = [(snapshot, repr(snapshot)) for snapshot in Talk(version).snapshots(steps)]
    for snapshot, described in kept:
        assert repr(snapshot) == described
        assert "\\ud8" not in described
    for snapshot, _ in kept[-1:]:
        assert pickle.loads(pickle.dumps(snapshot)) == snapshot


@SEEDED
@given(conversations, st.randoms(use_true_random=True))
def test_applying_the_changes_to_a_list_gives_the_transcript(conversation, random):
    version, steps = conversation
    talk = Talk(version)
    own, workers = (
        Mirror(talk.store.on_transcript_changed),
        Mirror(talk.store.watch_transcript("w1")),
    )
    for step in steps:
        talk.take(step)
        if random.random() < 0.6:
            talk.settle()
            assert own == list(talk.store.snapshot.transcript)
            assert workers == list(talk.store.snapshot.transcript_of("w1"))
            assert len({row.key for row in own}) == len(own)


@SEEDED
@given(conversations)
def test_counts_equal_a_recount(conversation):
    version, steps = conversation
    # In a new session the same id is another worker, which a recount by id cannot tell.
    for snapshot in Talk(version).snapshots(step for step in steps if step != "renew"):
        counts, workers = snapshot.delegation_counts, snapshot.delegations
        states = Counter(worker.state for worker in workers.values())
        senders = {*workers, *NAMED_SENDERS}
        lanes = [snapshot.transcript, *map(snapshot.transcript_of, senders)]
        unreported = [
            row
            for lane in lanes
            for row in lane
            if isinstance(row, ToolCall) and is_dispatch(row) and row.subagent_id not in workers
        ]
        assert counts.outstanding == (states["started"] if workers else None)
        for state in ("completed", "failed", "cancelled", "disconnected"):
            assert getattr(counts, state) == states[state]
        distinct = {call.subagent_id or id(call) for call in unreported}
        assert counts.dispatched == len(workers) + len(distinct)
        assert counts.handed_off == sum(call.handed_off for call in unreported if call._counted)
