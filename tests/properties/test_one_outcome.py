"""The same traffic ends in the same snapshot, by whichever way it reaches a store."""

import json
import tempfile
from pathlib import Path

import attrs
from hypothesis import given
from hypothesis import strategies as st

from silo_state import SessionStore
from silo_state._transports.streams import Assembler
from silo_state.testing import Playback
from tests.properties.traffic import SEEDED, Talk, conversations, with_fresh_ids
from tests.state.shown import shown
from tests.support.views import end_state


def is_kept_out_of_journals(step):
    """A question outside any session is part of signing in."""
    if isinstance(step, str) or step["method"] != "elicitation/create":
        return False
    return not (
        isinstance(step["params"], dict) and isinstance(step["params"].get("sessionId"), str)
    )


def maybe_listen(store, random):
    if random.random() < 0.5:
        store.on_update.subscribe()


def cut_anywhere(talk, steps, random):
    splitter = Assembler(2**20, lambda data: talk.line.receiver.message(data), on_dropped=None)
    unread = b""
    for step in [*steps, None]:
        if isinstance(step, dict):
            unread += json.dumps(step).encode() + b"\n"
        # A queued prompt goes out in a pump, so while one waits, the pumps decide the traffic.
        may_lag = isinstance(step, dict) and not talk.store.snapshot.queued_prompts
        cut = random.randrange(len(unread) + 1) if may_lag else len(unread)
        splitter.add_lines(unread[:cut])
        unread = unread[cut:]
        if isinstance(step, str):
            talk.take(step)
        elif not may_lag:
            talk.settle()
        elif random.random() < 0.3:
            talk.store.pump(random.choice([None, 0]))
    return talk.store.snapshot


def fed(log, random):
    with SessionStore() as store:
        maybe_listen(store, random)
        for sender, message in log:
            store.feed(sender, message)
        return store.snapshot


def played_back(journal, random):
    playback = Playback(journal)
    with playback.connect() as store:
        maybe_listen(store, random)
        playback.play()
        return store.snapshot


@SEEDED
@given(conversations, st.randoms(use_true_random=True))
def test_the_last_snapshot_is_the_same_by_every_way(conversation, random):
    version, steps = conversation
    steps = [step for step in steps if not is_kept_out_of_journals(step)]
    has_fresh_ids = random.random() < 0.6
    if has_fresh_ids:
        steps = list(with_fresh_ids(steps))

    with tempfile.TemporaryDirectory() as folder:
        journal, other = Path(folder, "journal.jsonl"), Path(folder, "other.jsonl")
        steady = Talk(version, journal=journal)
        maybe_listen(steady.store, random)
        list(steady.snapshots(steps))
        live = steady.store.snapshot

        ragged = Talk(version, journal=random.choice([None, other]))
        maybe_listen(ragged.store, random)
        with ragged.store:
            cut = cut_anywhere(ragged, steps, random)
        assert shown(cut) == shown(live)
        assert shown(end_state(journal)) == shown(live)
        assert shown(played_back(journal, random)) == shown(live)
        # The wire does not show the queue, a lost agent, or a session given up for a new one.
        if has_fresh_ids and "renew" not in steps and "reconnect" not in steps:
            on_the_wire = attrs.evolve(live, queued_prompts=(), held_prompts=())
            assert shown(fed(steady.line.log, random)) == shown(on_the_wire)

        if random.random() < 0.5:
            steady.agent.crash()
            steady.settle()
            assert shown(played_back(journal, random)) == shown(steady.store.snapshot)
        steady.store.close()
        assert shown(end_state(journal)) == shown(steady.store.snapshot)
        with SessionStore(journal=journal) as reopened:
            restored = reopened.snapshot
        # A reopened store starts a new life, without the ending of the last one.
        assert shown(restored) == shown(
            attrs.evolve(steady.store.snapshot, status="idle", error=None)
        )
