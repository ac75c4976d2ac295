"""Updates that come before their session or worker is announced."""

import pytest

from silo_state import Limits
from tests.support.views import rows, seen

# Two of these fit in the room for early updates, and three do not.
LONG = "x" * 4_000


@pytest.fixture
def store(fake_agent):
    return fake_agent.connect(limits=Limits(inbox_bytes=10_000))


def rows_once_announced(agent, store, worker):
    agent.start_worker(worker)
    return rows(store.snapshot.transcript_of(worker))


def test_oldest_unknown_session_loses_its_updates_first(fake_agent, store):
    for worker in "abc":
        fake_agent.say(LONG, worker=worker)
    assert [len(rows_once_announced(fake_agent, store, each)) for each in "abc"] == [0, 1, 1]


def test_session_that_fills_the_room_alone_keeps_its_first_updates(fake_agent, store):
    for message_id in "123":
        fake_agent.say(LONG, worker="a", message_id=message_id)
    fake_agent.start_worker("a")
    assert [row.message_id for row in store.snapshot.transcript_of("a")] == ["1", "2"]


def test_announcing_a_worker_frees_the_room_that_its_updates_took(fake_agent, store):
    for worker in "abc":
        fake_agent.say(LONG, worker=worker)
        assert rows_once_announced(fake_agent, store, worker) == [f"agent: {LONG}"]


def test_reconnect_drops_early_updates_and_frees_their_room(fake_agent, store):
    fake_agent.say(LONG * 2, worker="a")
    store.reconnect(fake_agent).result()
    assert rows_once_announced(fake_agent, store, "a") == []
    fake_agent.say(LONG * 2, worker="b")
    assert len(rows_once_announced(fake_agent, store, "b")) == 1


def test_unknown_session_is_reported_once_and_so_is_each_update_that_is_lost(fake_agent, store):
    diagnostics, counts = seen(store.on_diagnostic), []
    for _ in range(3):
        fake_agent.say(LONG, worker="a")
        counts.append(len(diagnostics))
    assert counts == [1, 1, 2]
