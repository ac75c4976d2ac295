"""A store whose agent starts when it is needed."""

import sys
import threading
from itertools import chain, repeat
from shutil import copyfile

import pytest

from silo_state import (
    Connection,
    DisconnectedError,
    RecordingError,
    SessionStore,
    StdioTransport,
    UsageError,
    compact,
)
from silo_state._store.connection import engine_of
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent
from tests.store.tools.agents import add, agent_by, text_of
from tests.support.views import end_state, rows, seen, select, values
from tests.transports.waiting import PATIENCE

DEMO = [sys.executable, "-m", "silo_state.demo_agent", "--fast"]
TALK = ["user: Hi", "agent: Hello."]


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def agent(request, strict_subscribers):
    options = [select("model", "small", "large", category="model")]
    return FakeAgent(options=options, protocol_version=request.param)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "talk.jsonl"


@pytest.fixture
def earlier(agent, path):
    with agent.connect(journal=path) as store:
        chat(agent, store)
    agent.sent.clear()
    return path


@pytest.fixture
def store(agent, earlier):
    with agent.connect(journal=earlier, start="on_demand") as store:
        yield store


@pytest.fixture
def tabs(fake_agent):
    with Connection(fake_agent, start="on_demand") as connection:
        fake_agent.drive(connection)
        yield [SessionStore(connection, start="on_demand") for _ in range(2)]


def chat(agent, store):
    reply = store.prompt("Hi")
    store.wait_until(lambda snapshot: snapshot.status == "working", PATIENCE)
    with agent.addressing(store.snapshot.session_id):
        agent.say("Hello.")
        agent.end_turn()
    assert reply.result(PATIENCE).stop_reason == "end_turn"


def methods(agent):
    return [each["method"] for each in agent.sent if "method" in each]


def statuses(stores):
    return [each.snapshot.status for each in stores]


def as_on_disk(path):
    return path.read_bytes(), path.stat().st_mtime_ns


def new_threads(before):
    return set(threading.enumerate()) - before


def wait_for_threads(before):
    for each in new_threads(before):
        each.join(PATIENCE)
    assert not new_threads(before)


def test_sleeping_store_shows_its_journal_and_starts_nothing(agent, earlier):
    before, threads = as_on_disk(earlier), set(threading.enumerate())
    with agent.connect(journal=earlier, start="on_demand", tools=[add]) as store:
        assert (store.snapshot.status, store.snapshot.error) == ("asleep", None)
        assert (rows(store.snapshot), values(store.snapshot)) == (TALK, {"model": "small"})
        store.cancel()
        store.sleep()
        assert not new_threads(threads)
    assert (agent.sent, as_on_disk(earlier), store.snapshot.status) == ([], before, "closed")


def test_journal_is_made_only_by_waking(agent, path):
    agent.connect(journal=path, start="on_demand").close()
    assert not path.exists()
    with agent.connect(journal=path, start="on_demand") as store:
        chat(agent, store)
    assert rows(end_state(path)) == TALK


def test_session_that_the_app_named_is_in_the_new_journal(agent, path):
    with agent.connect(journal=path, session_id="old", start="on_demand") as store:
        store.reconnect().result(PATIENCE)
    assert end_state(path).session_id == "old"


def test_journal_that_cannot_be_had_is_refused_before_waking(agent, store, earlier):
    for path in (earlier, earlier.parent / "missing" / "talk.jsonl"):
        with pytest.raises(RecordingError):
            SessionStore(agent, journal=path, start="on_demand")


def test_unknown_way_to_start_is_refused(agent):
    for make in (SessionStore, Connection):
        with pytest.raises(UsageError, match="on_demand"):
            make(agent, start="later")


def test_subscribers_and_journal_go_on_through_sleep(agent, store, earlier):
    told = seen(store.on_status_changed)
    for _ in range(2):
        chat(agent, store)
        store.sleep()
        assert agent.is_closed
    assert told == ["asleep", *["connecting", "working", "idle", "asleep"] * 2]
    assert (rows(store.snapshot), end_state(earlier)) == (TALK * 3, store.snapshot)
    store.close()
    compact(earlier)
    assert rows(end_state(earlier)) == TALK * 3


@pytest.mark.parametrize(
    ("command", "sent"),
    [
        (lambda store: store.reconnect(), ["session/resume"]),
        (lambda store: store.resume_session(), ["session/resume"]),
        (lambda store: store.new_session(), ["session/new"]),
        (
            lambda store: store.set_config_option("model", "large"),
            ["session/resume", "session/set_config_option"],
        ),
    ],
)
def test_command_that_needs_the_agent_wakes_it(agent, store, command, sent):
    command(store).result(PATIENCE)
    assert (store.snapshot.status, methods(agent)) == ("idle", ["initialize", *sent])


def test_refused_command_wakes_nothing(agent):
    with agent.connect(start="on_demand") as store:
        for command in (lambda: store.prompt([]), store.resume_session):
            with pytest.raises(UsageError):
                command()
        assert (store.snapshot.status, agent.sent) == ("asleep", [])


def test_nobody_waits_for_a_sleeping_store(store):
    assert store.ready.done()
    with pytest.raises(DisconnectedError, match="asleep"):
        store.wait_until(lambda snapshot: snapshot.status == "idle")


def test_sleep_in_mid_turn_is_a_cancel_and_keeps_what_was_queued(agent, store, earlier):
    sent, queued = store.prompt("Go"), store.prompt("And then")
    store.wait_until(lambda snapshot: snapshot.status == "working", PATIENCE)
    asked = agent.ask_permission("rm")
    store.sleep()
    assert [each.result(PATIENCE).stop_reason for each in (sent, queued)] == ["cancelled"] * 2
    assert agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}
    assert (store.snapshot.turn.error, rows(store.snapshot.held_prompts)) == (
        None,
        ["user: And then"],
    )
    assert store.withdraw_prompt(store.snapshot.held_prompts[0].key)
    assert (store.snapshot.status, end_state(earlier).held_prompts) == ("asleep", ())


def test_session_that_was_never_prompted_is_made_again(agent, path):
    with agent.connect(journal=path) as store:
        store.set_config_option("model", "large").result(PATIENCE)
        store.sleep()
        for method in ("session/load", "session/resume"):
            agent.refuse(method, "No such session", -32002)
        chat(agent, store)
        assert (rows(store.snapshot), values(store.snapshot)) == (TALK, {"model": "large"})


def test_journal_of_a_killed_app_does_not_look_live(agent, path, tmp_path):
    with agent.connect(journal=tmp_path / "live.jsonl") as store:
        store.prompt("Go")
        agent.start_worker("w")
        agent.ask_permission("rm")
        copyfile(tmp_path / "live.jsonl", path)
    with path.open("ab") as file:
        file.write(b'{"t":1,"from":"ag')
    before = as_on_disk(path)
    with agent.connect(journal=path, start="on_demand") as store:
        shown = store.snapshot
        assert (shown.status, shown.turn.open, shown.permissions) == ("asleep", False, ())
        assert shown.delegations["w"].state == "disconnected"
        assert as_on_disk(path) == before
        chat(agent, store)
        assert rows(end_state(path)) == rows(store.snapshot)


def test_store_with_no_transport_reads_a_journal_that_is_in_use(store, earlier):
    before = as_on_disk(earlier)
    with SessionStore(journal=earlier, start="on_demand") as reader:
        assert (rows(reader.snapshot), reader.has_transport) == (TALK, False)
        for command in (lambda: reader.prompt("Hi"), lambda: reader.feed("agent", {})):
            with pytest.raises(UsageError):
                command()
    assert as_on_disk(earlier) == before


def test_tools_stop_listening_in_sleep_and_work_after_it():
    agent, threads = agent_by("http"), set(threading.enumerate())
    with agent.connect(tools=[add]) as store:
        store.sleep()
        wait_for_threads(threads)
        store.reconnect().result(PATIENCE)
        assert text_of(agent.call_tool("add", a=2)) == "3"


def test_panel_sends_from_sleep_and_sleep_asks_for_no_attention(agent, store):
    model = ChatModel(store)
    assert (model.state.status.text, model.state.requests) == ("Asleep", ())
    assert model.state.can_send
    assert model.state.controls
    model.send("Go")
    store.wait_until(lambda snapshot: snapshot.status == "working", PATIENCE)
    store.sleep()
    assert (model.state.needs_attention, model.state.requests) == (False, ())


def test_panel_still_offers_to_retry_a_failed_turn(agent, store):
    model = ChatModel(store)
    store.prompt("Go")
    store.wait_until(lambda snapshot: snapshot.status == "working", PATIENCE)
    agent.fail_turn("Overloaded")
    store.sleep()
    model.state.requests[0].actions[0].run()
    store.wait_until(lambda snapshot: snapshot.status == "working", PATIENCE)


def test_wakeup_and_timers_last_through_sleep(agent, store):
    woken, rung = threading.Event(), []
    store.set_wakeup(woken.set)
    store.reconnect().result(PATIENCE)
    store.sleep()
    woken.clear()
    engine_of(store.connection).call_after(0, lambda: rung.append(True))
    assert woken.wait(PATIENCE)
    store.pump()
    woken.clear()
    store.prompt("Go")
    assert (rung, woken.is_set()) == ([True], True)


def test_function_makes_a_transport_at_each_start_and_not_before():
    made = []
    with SessionStore(lambda: made.append(FakeAgent()) or made[-1], start="on_demand") as store:
        for count in range(2):
            assert len(made) == count
            store.reconnect().result(PATIENCE)
            store.sleep()
    assert [each.is_closed for each in made] == [True, True]


def test_function_that_fails_counts_as_a_lost_agent_and_loses_no_prompt():
    def missing():
        raise LookupError("Not installed")

    with SessionStore(missing, start="on_demand") as store:
        assert "Not installed" in str(store.prompt("Hi").exception(PATIENCE))
        assert rows(store.snapshot.held_prompts) == ["user: Hi"]
        store.sleep()
        assert (store.snapshot.status, store.snapshot.error) == ("asleep", None)


# On a shared connection


def test_agent_runs_from_the_first_waking_to_the_last_sleep(fake_agent, tabs):
    left, right = tabs
    assert fake_agent.sent == []
    for each in tabs:
        chat(fake_agent, each)
    left.sleep()
    assert fake_agent.sent_params("session/close") == [{"sessionId": left.snapshot.session_id}]
    assert (statuses(tabs), fake_agent.is_closed) == (["asleep", "idle"], False)
    chat(fake_agent, left)
    left.sleep()
    right.close()
    assert (methods(fake_agent).count("initialize"), fake_agent.is_closed) == (1, True)


def test_crashed_agent_starts_again_at_the_next_waking(fake_agent, tabs):
    chat(fake_agent, tabs[0])
    fake_agent.crash()
    assert statuses(tabs) == ["disconnected", "asleep"]
    chat(fake_agent, tabs[1])
    assert statuses(tabs) == ["idle", "idle"]


def test_session_is_reopened_only_when_the_agent_has_closed_it(fake_agent, tabs):
    for each in tabs:
        chat(fake_agent, each)
    fake_agent.hold("session/close")
    tabs[0].sleep()
    ready = tabs[0].reconnect()
    assert fake_agent.sent_params("session/resume") == []
    fake_agent.answer("session/close")
    assert ready.exception(PATIENCE) is None


def test_new_session_does_not_wait_for_the_old_one_to_close(fake_agent, tabs):
    for each in tabs:
        chat(fake_agent, each)
    fake_agent.hold("session/close")
    tabs[0].sleep()
    tabs[0].new_session().result(PATIENCE)
    assert statuses(tabs) == ["idle", "idle"]


def test_session_that_was_closed_unprompted_is_not_reopened(fake_agent, tabs):
    """Codex would load it, and then never end a turn."""
    for each in tabs:
        each.reconnect().result(PATIENCE)
    tabs[0].sleep()
    fake_agent.sent.clear()
    chat(fake_agent, tabs[0])
    assert methods(fake_agent) == ["session/new", "session/prompt"]


def test_session_that_was_asked_for_before_a_sleep_is_let_go(fake_agent, tabs):
    left, right = tabs
    chat(fake_agent, right)
    fake_agent.hold("session/new")
    first = left.reconnect()
    left.sleep()
    second = left.reconnect()
    fake_agent.answer("session/new", {"sessionId": "stale"})
    fake_agent.answer("session/new", {"sessionId": "fresh"})
    assert isinstance(first.exception(PATIENCE), DisconnectedError)
    assert (second.exception(PATIENCE), left.snapshot.session_id) == (None, "fresh")
    assert fake_agent.sent_params("session/close") == [{"sessionId": "stale"}]


def test_connection_runs_its_agent_just_for_a_command_of_its_own(fake_agent, tabs):
    assert tabs[0].connection.list_sessions().result(PATIENCE) == ()
    assert (statuses(tabs), fake_agent.is_closed) == (["asleep", "asleep"], True)


def test_prompt_is_held_if_the_session_that_it_woke_cannot_be_reopened():
    agent = FakeAgent(capabilities={})
    with Connection(agent) as connection:
        agent.drive(connection)
        chat(agent, store := SessionStore(connection))
        store.sleep()
        assert "neither resume nor load" in str(store.prompt("Still there?").exception())
        assert (len(store.snapshot.held_prompts), store.snapshot.queued_prompts) == (1, ())


def test_session_of_a_sleeping_store_is_given_to_no_other(fake_agent, tabs):
    chat(fake_agent, tabs[0])
    tabs[0].sleep()
    with pytest.raises(UsageError, match="already has"):
        SessionStore(tabs[0].connection, session_id=tabs[0].snapshot.session_id)


def test_connection_that_started_at_once_outlives_its_sleeping_stores(fake_agent):
    with Connection(fake_agent) as connection:
        store = SessionStore(connection)
        chat(fake_agent, store)
        store.sleep()
        assert not fake_agent.is_closed


# With a real process


@pytest.mark.parametrize("has_a_loop", [False, True])
def test_sleep_ends_the_process_and_every_thread(path, has_a_loop):
    made, threads = [], set(threading.enumerate())

    def make():
        made.append(StdioTransport(DEMO))
        return made[-1]

    with SessionStore(
        make, journal=path, start="on_demand", permission_policy=lambda request: "allow_once"
    ) as store:
        store.set_wakeup((lambda: None) if has_a_loop else None)
        for _ in range(2):
            assert store.prompt("Hi").result(PATIENCE).stop_reason == "end_turn"
            store.sleep()
            if has_a_loop:
                wait_for_threads(threads)
            assert not new_threads(threads)
            assert made[-1]._exited.is_set()
        assert (len(made), len(store.snapshot.turns)) == (2, 2)


@pytest.fixture
def may_leave(monkeypatch):
    may_leave, close = threading.Event(), StdioTransport.close
    monkeypatch.setattr(StdioTransport, "close", lambda it: may_leave.wait(PATIENCE) and close(it))
    return may_leave


def test_event_loop_does_not_wait_for_an_agent_that_is_slow_to_leave(may_leave):
    with SessionStore(transport := StdioTransport(DEMO)) as store:
        store.set_wakeup(lambda: None)
        store.sleep()
        assert not transport._exited.is_set()
        may_leave.set()
    assert transport._exited.is_set()


@pytest.mark.parametrize("steps", ["reconnect", "sleep reconnect", "reconnect sleep reconnect"])
def test_next_agent_waits_for_the_last_to_leave_and_the_event_loop_does_not(may_leave, steps):
    first, second = StdioTransport(DEMO), FakeAgent()
    transports = chain([first], repeat(second))
    with SessionStore(lambda: next(transports)) as store:
        store.set_wakeup(lambda: None)
        for step in steps.split():
            getattr(store, step)()
        store.prompt("Hi")
        store.pump()
        assert (store.snapshot.status, second.sent) == ("connecting", [])
        may_leave.set()
        store.wait_until(lambda snapshot: snapshot.status == "working", PATIENCE)
        assert first._exited.is_set()
        assert methods(second) == ["initialize", "session/new", "session/prompt"]
