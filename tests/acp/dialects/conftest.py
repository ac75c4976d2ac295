import pytest

from silo_state import Connection, SessionStore
from tests.state.shown import shown
from tests.support.views import end_state


@pytest.fixture
def silo_store(fake_agent, tmp_path):
    """A store in mid-turn, whose journal must replay to where the test leaves it."""
    with fake_agent.connect(journal=tmp_path / "journal.jsonl") as store:
        store.prompt("Go")
        yield store
        assert shown(end_state(tmp_path / "journal.jsonl")) == shown(store.snapshot)


@pytest.fixture
def tabs(fake_agent, tmp_path):
    """Two such stores on one connection."""
    journals = [tmp_path / "left.jsonl", tmp_path / "right.jsonl"]
    with Connection(fake_agent) as connection:
        stores = [SessionStore(connection, journal=each) for each in journals]
        for store in stores:
            store.ready.result()
            store.prompt("Go")
        yield stores
        assert list(map(end_state, journals)) == [store.snapshot for store in stores]
