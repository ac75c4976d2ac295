"""Several stores on one connection."""

import pytest

from silo_state import Connection, SessionStore, UsageError
from tests.support.views import rows, seen


@pytest.fixture
def tabs(fake_agent):
    with Connection(fake_agent) as connection:
        left, right = SessionStore(connection), SessionStore(connection)
        right.ready.result()
        yield left, right


def test_updates_go_to_their_session_and_pumping_one_store_pumps_all(fake_agent, tabs):
    left, right = tabs
    fake_agent.say("Right")
    fake_agent.session_id = left.snapshot.session_id
    fake_agent.start_worker("w")
    fake_agent.say("Worker", worker="w")
    left.pump()
    assert (rows(left.snapshot), rows(right.snapshot)) == (["dispatch: w"], ["agent: Right"])
    assert rows(left.snapshot.transcript_of("w")) == ["agent: Worker"]
    assert len(fake_agent.sent_params("initialize")) == 1


def test_store_made_later_knows_the_agent(tabs):
    late = SessionStore(tabs[0].connection)
    late.ready.result()
    assert late.snapshot.agent == tabs[0].snapshot.agent


def test_request_for_an_unknown_session_is_cancelled_with_a_diagnostic(fake_agent, tabs):
    diagnostics = seen(tabs[0].on_diagnostic)
    asked = fake_agent.ask_permission("rm", worker="stranger")
    tabs[0].pump()
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}
    assert len(diagnostics) == 1


def test_closing_one_store_frees_its_session_and_leaves_the_connection(fake_agent, tabs):
    left, right = tabs
    right.prompt("Go")
    asked = fake_agent.ask_permission("rm")
    right.pump()
    right.close()
    fake_agent.ask_permission("A straggler")
    left.pump()
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}
    assert fake_agent.sent_params("session/close") == [{"sessionId": right.snapshot.session_id}]
    assert (left.snapshot.status, fake_agent.is_closed) == ("idle", False)


def test_closing_the_connection_closes_every_store(fake_agent, tabs):
    tabs[0].connection.close()
    assert [store.snapshot.status for store in tabs] == ["closed", "closed"]
    assert fake_agent.is_closed


def test_loss_reaches_every_store_and_one_made_afterwards(fake_agent, tabs):
    fake_agent.crash("Gone")
    tabs[0].pump()
    late = SessionStore(tabs[0].connection)
    assert [str(store.snapshot.error) for store in (*tabs, late)] == ["Gone"] * 3
    assert str(late.ready.exception()) == "Gone"


def test_one_session_cannot_have_two_stores(tabs):
    with pytest.raises(UsageError, match="already has"):
        SessionStore(tabs[0].connection, session_id=tabs[0].snapshot.session_id)
