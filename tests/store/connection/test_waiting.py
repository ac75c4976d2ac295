"""`wait` and `wait_until`, over agents that are pumped by nothing else."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from silo_state import DisconnectedError, SessionStore, UsageError, wait
from silo_state.testing import FakeAgent
from tests.support.views import seen


def working():
    agent = FakeAgent()
    with SessionStore(agent) as store:
        store.ready.result(5)
        yield agent, store, store.prompt("Go")


@pytest.fixture
def left():
    yield from working()


@pytest.fixture
def right():
    yield from working()


@pytest.fixture(params=["result", "wait", "wait_until"])
def wait_for_turn(request, left):
    _, store, reply = left
    return {
        "result": reply.result,
        "wait": lambda timeout: wait([reply], timeout),
        "wait_until": lambda timeout: store.wait_until(lambda now: now.turn.stop_reason, timeout),
    }[request.param]


def test_agent_that_depends_on_a_later_one_finishes(left, right):
    right[2].add_done_callback(lambda _: left[0].end_turn())
    right[0].end_turn()
    assert wait(iter([left[2], right[2]]), 5) == (left[2], right[2])


def test_first_gives_only_what_is_done(left, right):
    with ThreadPoolExecutor() as pool:
        pool.submit(right[0].end_turn)
        assert wait([left[2], right[2]], first=True) == (right[2],)


def test_failed_reply_counts_as_done(left):
    _, store, reply = left
    store.close()
    assert wait([reply]) == (reply,)


def test_no_replies_need_no_wait():
    assert wait([]) == wait([], first=True) == ()


def test_wait_refuses_what_is_no_list_of_replies(left):
    for wrong in (left[2], [left[1]]):
        with pytest.raises(UsageError, match="list of replies"):
            wait(wrong)


def test_time_out_names_the_hold_up_and_ends_only_the_wait(left, wait_for_turn):
    left[0].ask_permission("rm")
    with pytest.raises(TimeoutError, match="user's answer"):
        wait_for_turn(0)
    left[0].end_turn()
    assert wait_for_turn(5)


def test_silent_agent_is_not_polled(left, wait_for_turn, monkeypatch):
    pumps = []
    left[1].pump()
    monkeypatch.setattr(left[1].connection, "pump", pumps.append)
    with pytest.raises(TimeoutError):
        wait_for_turn(0.05)
    assert len(pumps) < 5


def test_wake_up_stays_in_place(left, wait_for_turn):
    woken = threading.Event()
    left[1].set_wakeup(woken.set)
    left[0].end_turn()
    wait_for_turn(5)
    woken.clear()
    left[0].say("More")
    assert woken.is_set()


def test_waiting_inside_a_subscriber_is_refused(left, wait_for_turn):
    refusals = []

    def subscriber(status):
        with pytest.raises(UsageError) as refusal:
            wait_for_turn(5)
        refusals.append(refusal)

    left[1].on_status_changed.subscribe(subscriber).dispose()
    assert refusals[0].match("deadlock")


def test_waiting_on_another_thread_is_refused(wait_for_turn):
    with ThreadPoolExecutor() as pool, pytest.raises(UsageError, match="thread"):
        pool.submit(wait_for_turn, 5).result()


def test_present_snapshot_is_tried_before_any_pump(left):
    agent, store, _ = left
    before = store.snapshot
    agent.say("Not yet")
    assert store.wait_until(lambda now: True) is before is store.snapshot


def test_snapshot_that_a_subscriber_ends_at_once_is_still_seen(left):
    agent, store, _ = left
    store.on_permissions_changed.subscribe(lambda asked: asked and store.cancel())
    agent.ask_permission("rm")
    assert store.wait_until(lambda now: now.permissions, 5).permissions
    assert not store.snapshot.permissions


def test_lost_agent_ends_the_wait_unless_that_was_awaited(left):
    agent, store, _ = left
    agent.crash()
    with pytest.raises(DisconnectedError):
        store.wait_until(lambda now: False, 5)
    assert store.wait_until(lambda now: now.status == "disconnected")


def test_closing_the_store_ends_the_wait(left):
    agent, store, _ = left
    store.on_update.subscribe(lambda _: store.close())
    agent.say("Bye")
    with pytest.raises(DisconnectedError, match="closed"):
        store.wait_until(lambda now: False, 5)


def test_error_of_the_predicate_reaches_the_waiter_and_the_store_goes_on(left):
    agent, store, _ = left
    updates = seen(store.on_update)
    with pytest.raises(ZeroDivisionError):
        store.wait_until(lambda now: 1 / 0, 5)
    agent.say("Hello")
    assert store.wait_until(lambda now: now.transcript[-1].text == "Hello", 5) and updates


def test_fed_store_refuses_a_wait_that_nothing_could_end():
    with pytest.raises(UsageError, match="no transport"):
        SessionStore().wait_until(lambda now: now.title)
