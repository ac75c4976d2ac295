"""Several stores on one connection."""

import pytest

from silo_state import Connection, SessionStore, UsageError
from tests.support.views import rows, seen, text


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


@pytest.mark.parametrize("closed_tabs", [1, 2])
def test_session_reopened_while_a_closed_tab_loads_it_stays_open_and_shows_once(
    fake_agent, tabs, closed_tabs
):
    connection = tabs[0].connection
    fake_agent.hold("session/load")
    for _ in range(closed_tabs):
        SessionStore(connection, session_id="old").close()
    store = SessionStore(connection, session_id="old")
    fake_agent.session_id = "old"
    for _ in fake_agent.sent_params("session/load"):
        fake_agent.update("user_message_chunk", content=text("Hi"))
        fake_agent.say("Hello.")
        fake_agent.answer("session/load")
        connection.pump()
    assert (store.snapshot.status, rows(store.snapshot)) == ("idle", ["user: Hi", "agent: Hello."])
    assert fake_agent.sent_params("session/close") == []


def test_session_reopened_while_a_closed_tab_resumes_it_stays_open(fake_agent, tabs):
    left, right = tabs
    fake_agent.hold("session/resume")
    right.close_session().result()
    right.resume_session()
    right.close()
    store = SessionStore(left.connection, session_id=right.snapshot.session_id)
    store.ready.result()
    closes = fake_agent.sent_params("session/close")
    fake_agent.answer("session/resume")
    store.pump()
    assert (store.snapshot.status, fake_agent.sent_params("session/close")) == ("idle", closes)


@pytest.mark.parametrize("asker", [None, "known", "unannounced"])
def test_request_for_a_closed_tab_shows_on_no_other(fake_agent, tabs, asker):
    left, right = tabs
    fake_agent.hold("session/close")
    right.prompt("Go")
    fake_agent.start_worker("known")
    right.pump()
    right.close()
    asked = fake_agent.ask_permission("rm", worker=asker)
    left.pump()
    assert left.snapshot.permissions == ()
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}


def test_request_from_a_worker_announced_after_its_tab_closed_shows_on_no_other(fake_agent, tabs):
    left, right = tabs
    right.close()
    fake_agent.start_worker("late")
    asked = fake_agent.ask_permission("rm", worker="late")
    left.pump()
    assert left.snapshot.permissions == ()
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}


def test_request_for_a_tab_that_closed_while_opening_shows_on_no_other(fake_agent, tabs):
    left, right = tabs
    right.close()
    fake_agent.hold("session/new")
    SessionStore(left.connection).close()
    fake_agent.session_id = "not-yet-named"
    asked = fake_agent.ask_permission("Trust this folder")
    left.pump()
    assert left.snapshot.permissions == ()
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}


def test_closed_tabs_notification_reaches_no_other(fake_agent, tabs):
    left, right = tabs
    updates, params = seen(left.on_update), {"sessionId": right.snapshot.session_id}
    right.close()
    fake_agent.emit({"jsonrpc": "2.0", "method": "_acme/late", "params": params})
    left.pump()
    assert updates == []


def test_tabs_that_each_reconnect_after_a_crash_start_the_agent_once(fake_agent, tabs):
    fake_agent.drive(tabs[0])
    replies = []
    for tab in tabs:
        tab.on_status_changed.subscribe(
            lambda status, tab=tab: status == "disconnected" and replies.append(tab.reconnect())
        )
    fake_agent.crash()
    assert [each.exception(0) for each in replies] == [None, None]
    assert len(fake_agent.sent_params("initialize")) == 2
