import threading
import weakref

import pytest

from silo_state import (
    Message,
    Reset,
    RowAdded,
    RowChanged,
    SessionStore,
    TextAppended,
    UsageError,
)
from silo_state.testing import FakeAgent
from tests.support.views import rows, seen, select, text

FIELDS = [
    "status",
    "config_options",
    "delegations",
    "delegation_counts",
    "permissions",
    "questions",
    "plan",
    "commands",
    "usage",
]


@pytest.fixture
def unpumped():
    """An agent whose messages wait until the test pumps."""
    agent = FakeAgent()
    store = SessionStore(agent)
    store.ready.result()
    return agent, store


@pytest.mark.parametrize("field", FIELDS)
def test_field_gives_its_current_value_and_then_each_different_one(fake_agent, silo_store, field):
    given = seen(getattr(silo_store, f"on_{field}_changed"))
    first = getattr(silo_store.snapshot, field)
    for _ in range(2):
        fake_agent.offer_options(select("mode", "ask"))
        fake_agent.start_worker("a")
        fake_agent.update("plan", entries=[{"content": "Step"}])
        fake_agent.update("available_commands_update", availableCommands=[{"name": "review"}])
        fake_agent.update("usage_update", used=1, size=2)
        fake_agent.say("Text")
    fake_agent.ask_permission("rm")
    fake_agent.ask_question("Why?", {})
    assert given == [first, getattr(silo_store.snapshot, field)]


def test_update_that_changes_nothing_gives_the_same_snapshot(fake_agent, silo_store):
    def repeatable():
        fake_agent.offer_options(select("mode", "ask"))
        fake_agent.update("tool_call_update", toolCallId="t", rawInput={"a": [1]})
        fake_agent.update("subagent_update", sessionId="a", state={"state": "running"})
        fake_agent.update("session_info_update", title="Title")
        fake_agent.update("never_seen")
        fake_agent.say("")

    repeatable()
    before = silo_store.snapshot
    repeatable()
    assert silo_store.snapshot is before


def test_one_pump_publishes_once_and_on_update_misses_nothing(unpumped):
    agent, store = unpumped
    snapshots, updates = seen(store.on_snapshot_changed), seen(store.on_update)
    for word in "abc":
        agent.say(word)
    assert store.pump() is False
    assert [rows(each) for each in snapshots] == [[], ["agent: abc"]]
    assert [each.raw["content"] for each in updates] == [text("a"), text("b"), text("c")]


def test_budget_leaves_the_rest_waiting(unpumped):
    agent, store = unpumped
    agent.say("a")
    agent.say("b")
    assert (store.pump(budget=0), rows(store.snapshot)) == (True, ["agent: a"])
    assert (store.pump(budget=0), rows(store.snapshot)) == (False, ["agent: ab"])


def test_transcript_changes_say_what_a_view_must_do(fake_agent, silo_store):
    rounds = seen(silo_store.on_transcript_changed)
    call = fake_agent.run_tool("ls", status="in_progress")
    fake_agent.say("Hel")
    fake_agent.say("lo")
    fake_agent.finish_tool(call)
    (reset,), (tool,), (message,), (more,), (changed,) = rounds
    assert reset == Reset(())
    assert isinstance(tool, RowAdded)
    assert message == RowAdded(1, Message(key=message.row.key, text="Hel"))
    assert more == TextAppended(1, "lo")
    assert changed == RowChanged(0, silo_store.snapshot.transcript[0])


def test_subscriber_sees_the_new_snapshot_on_the_store(fake_agent, silo_store):
    agreed = []
    silo_store.on_snapshot_changed.subscribe(lambda now: agreed.append(now is silo_store.snapshot))
    fake_agent.say("Hi")
    assert agreed == [True, True]


def test_command_in_a_subscriber_is_published_after_the_round(fake_agent, silo_store):
    def allow(requests):
        for request in requests:
            silo_store.answer_permission(request.key, "allow")

    before = seen(silo_store.on_status_changed)
    silo_store.on_permissions_changed.subscribe(allow)
    after = seen(silo_store.on_status_changed)
    fake_agent.ask_permission("rm")
    assert before == after == ["idle", "waiting", "idle"]


def test_subscriber_that_raises_harms_no_other_and_stays_subscribed():
    agent, errors = FakeAgent(), []
    store = agent.connect(on_subscriber_error=errors.append)
    store.on_transcript_changed.subscribe(lambda _: 1 / 0)
    store.on_update.subscribe(lambda _: 1 / 0)
    other = seen(store.on_transcript_changed)
    agent.say("a")
    agent.say("b")
    assert (len(other), len(errors)) == (3, 5)


def test_subscribers_error_goes_to_the_log_by_default(caplog):
    FakeAgent().connect().on_status_changed.subscribe(lambda _: 1 / 0)
    assert "ZeroDivisionError" in caplog.text


def test_subscribing_and_leaving_during_a_round_is_safe(fake_agent, silo_store):
    late = []

    def swap(status):
        if status == "working":
            leaver.dispose()
            silo_store.on_status_changed.subscribe(late.append)

    silo_store.on_status_changed.subscribe(swap)
    left = []
    leaver = silo_store.on_status_changed.subscribe(left.append)
    silo_store.prompt("Go")
    fake_agent.end_turn()
    assert (left, late) == (["idle"], ["working", "idle"])


def test_waiting_in_a_subscriber_raises_and_pumping_does_nothing(fake_agent, silo_store):
    reply, outcomes = silo_store.prompt("Go"), []

    def wait(_):
        outcomes.append(silo_store.pump())
        with pytest.raises(UsageError, match="deadlock"):
            reply.result()

    silo_store.on_status_changed.subscribe(wait)
    assert outcomes == [False]


def test_lost_agent_is_a_state_and_close_completes(fake_agent, silo_store):
    events = []
    silo_store.on_status_changed.subscribe(events.append, events.append, lambda: events.append("."))
    silo_store.on_update.subscribe(on_completed=lambda: events.append("."))
    fake_agent.crash()
    silo_store.close()
    silo_store.close()
    assert events == ["idle", "disconnected", "closed", ".", "."]
    assert seen(silo_store.on_status_changed) == ["closed"]
    with pytest.raises(UsageError, match="closed"):
        silo_store.prompt("Go")


def test_subscriber_may_close_the_store(fake_agent, silo_store):
    silo_store.on_update.subscribe(lambda _: silo_store.close())
    statuses = seen(silo_store.on_status_changed)
    fake_agent.say("Bye")
    assert (statuses, fake_agent.is_closed) == (["idle", "closed"], True)


def test_other_threads_may_read_but_not_command(silo_store):
    outcomes = []

    def meddle():
        outcomes.append(silo_store.snapshot.status)
        for action in (silo_store.pump, silo_store.cancel, silo_store.close):
            with pytest.raises(UsageError, match="another thread"):
                action()
            outcomes.append("refused")

    thread = threading.Thread(target=meddle)
    thread.start()
    thread.join()
    assert outcomes == ["idle", "refused", "refused", "refused"]


def test_wakeup_fires_once_for_a_burst_and_on_registration(unpumped):
    agent, store = unpumped
    wakeups = []
    agent.say("a")
    store.set_wakeup(lambda: wakeups.append(1))
    agent.say("b")
    assert len(wakeups) == 1
    store.pump()
    agent.say("c")
    agent.say("d")
    assert len(wakeups) == 2


def test_wakeup_used_up_by_a_nested_loop_is_armed_again(unpumped):
    agent, store = unpumped
    wakeups = []
    store.set_wakeup(lambda: wakeups.append(1))

    def modal_dialog(status):
        if status == "working":
            agent.say("Behind the dialog")
            store.pump()
            wakeups.clear()

    store.on_status_changed.subscribe(modal_dialog)
    store.prompt("Go")
    assert wakeups


def test_update_is_not_kept_once_its_subscribers_have_had_it(fake_agent, silo_store):
    told = []
    silo_store.on_update.subscribe(lambda update: told.append(weakref.ref(update)))
    fake_agent.say("Hi")
    assert [each() for each in told] == [None]
