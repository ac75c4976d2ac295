import json
import pickle
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from silo_state import ToolCall
from silo_state._transports.assembler import Assembler
from tests.properties.traffic import SEEDED, Talk, conversations
from tests.support.views import Mirror, end_state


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
def test_end_state_is_the_same_however_the_stream_is_cut(conversation, random):
    version, steps = conversation
    steady, ragged = Talk(version), Talk(version)
    steady.store.on_update.subscribe()  # So that its chunks are reduced one by one.
    list(steady.snapshots(steps))

    splitter = Assembler(2**20, ragged.agent.emit, on_dropped=None)
    unread = b""
    for step in [*steps, None]:
        if isinstance(step, dict):
            unread += json.dumps(step).encode() + b"\n"
        # A queued prompt goes out in a pump, so while one waits, the pumps decide the stream.
        may_lag = isinstance(step, dict) and not ragged.store.snapshot.queued_prompts
        cut = random.randrange(len(unread) + 1) if may_lag else len(unread)
        splitter.add_lines(unread[:cut])
        unread = unread[cut:]
        if isinstance(step, str):
            ragged.take(step)
        elif not may_lag:
            ragged.settle()
        elif random.random() < 0.3:
            ragged.store.pump(random.choice([None, 0]))
    assert ragged.store.snapshot == steady.store.snapshot


def is_kept_out_of_journals(step):
    """A question outside any session is part of signing in."""
    if isinstance(step, str) or step["method"] != "elicitation/create":
        return False
    return not (
        isinstance(step["params"], dict) and isinstance(step["params"].get("sessionId"), str)
    )


@SEEDED
@given(conversations)
def test_live_equals_replay(conversation):
    version, steps = conversation
    steps = [step for step in steps if not is_kept_out_of_journals(step)]
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "journal.jsonl")
        talk = Talk(version, journal=journal)
        list(talk.snapshots(steps))
        assert end_state(journal) == talk.store.snapshot
        talk.store.close()
        assert end_state(journal) == talk.store.snapshot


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
    for snapshot in Talk(version).snapshots(steps):
        counts, workers = snapshot.delegation_counts, snapshot.delegations
        states = Counter(worker.state for worker in workers.values())
        lanes = [snapshot.transcript, *map(snapshot.transcript_of, workers)]
        unreported = [
            row
            for lane in lanes
            for row in lane
            if isinstance(row, ToolCall) and row._starts_worker and row.subagent_id not in workers
        ]
        assert counts.outstanding == (states["started"] if workers else None)
        for state in ("completed", "failed", "cancelled", "disconnected"):
            assert getattr(counts, state) == states[state]
        assert counts.dispatched == len(workers) + len(unreported)
        assert counts.handed_off == sum(call.handed_off for call in unreported)


@SEEDED
@given(conversations)
def test_every_request_is_answered_once(conversation):
    version, steps = conversation
    talk, asked = Talk(version), Counter()
    for step, snapshot in zip([*steps, "cancel"], talk.snapshots([*steps, "cancel"]), strict=True):
        if isinstance(step, dict) and "id" in step:
            asked[repr(step["id"])] += 1
        answered = Counter(repr(each["id"]) for each in talk.agent.sent if "method" not in each)
        assert answered <= asked
        assert (asked - answered).total() == len(snapshot.permissions + snapshot.questions)
    assert answered == asked
