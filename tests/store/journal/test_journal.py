import gc
import json
import multiprocessing
import os
import shutil
import signal
import stat
import sys
import threading
from pathlib import Path

import pytest

from silo_state import (
    DelegationCounts,
    HttpMcpServer,
    RecordingError,
    SessionStore,
    StdioMcpServer,
)
from silo_state.testing import FakeAgent
from tests.state.shown import shown
from tests.support.views import calls, end_state, rows, seen, text, values

HERE = Path(__file__).parent
TALK = ["user: Hi", "agent: Hello."]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture
def path(tmp_path, strict_subscribers):
    return tmp_path / "journal.jsonl"


def talk(path):
    agent = FakeAgent()
    with agent.connect(journal=path) as store:
        store.prompt("Hi")
        agent.say("Hello.")
        agent.end_turn()


def test_first_line_names_the_format_and_its_version(path):
    talk(path)
    header = json.loads(path.read_bytes().splitlines()[0])
    assert (header["format"], header["version"]) == ("silo-state-journal", 1)


def test_line_is_in_the_file_before_subscribers_see_it(fake_agent, path):
    store, agreed = fake_agent.connect(journal=path), []
    store.on_snapshot_changed.subscribe(
        lambda now: agreed.append(shown(now) == shown(end_state(path)))
    )
    store.prompt("One")
    store.prompt("Queued")
    fake_agent.ask_permission("rm")
    store.cancel()
    fake_agent.crash()
    assert agreed == [True] * 6


def test_old_transcript_shows_before_the_agent_is_up_and_then_it_is_resumed(fake_agent, path):
    talk(path)
    store = SessionStore(fake_agent, journal=path)
    assert (rows(store.snapshot), store.snapshot.status) == (TALK, "connecting")
    store.ready.result()
    assert fake_agent.sent_params("session/resume")[0]["sessionId"] == "session-1"
    store.close()


def test_loads_replay_never_doubles_rows_now_or_at_the_next_restart(path):
    talk(path)
    for _ in range(2):
        agent = FakeAgent(capabilities={"loadSession": True})
        agent.hold("session/load")
        with agent.connect(journal=path) as store:
            assert rows(store.snapshot) == TALK
            agent.session_id = "session-1"
            agent.update("user_message_chunk", content=text("Hi"))
            agent.say("Hello.")
            agent.answer("session/load")
            assert rows(store.snapshot) == TALK


def test_app_carries_on_in_a_new_session_which_the_next_restart_reopens(path):
    talk(path)
    agent = FakeAgent()
    agent.refuse("session/resume")
    agent.refuse("session/load", "Session not found")
    agent.hold("session/new")
    with agent.connect(journal=path) as store:
        assert (rows(store.snapshot), str(store.snapshot.error)) == (TALK, "Session not found")
        store.new_session()
        agent.answer("session/new", {"sessionId": "second"})
        store.prompt("Again")
    with FakeAgent().connect(journal=path) as store:
        assert (store.snapshot.session_id, store.snapshot.status) == ("second", "idle")
        assert rows(store.snapshot) == [*TALK, "user: Again"]


def test_what_was_open_at_a_crash_comes_back_closed(fake_agent, path, tmp_path):
    store = fake_agent.connect(journal=path)
    store.prompt("Go")
    fake_agent.run_tool("make", status="in_progress")
    fake_agent.start_worker("w")
    fake_agent.ask_permission("rm")
    with SessionStore(journal=shutil.copy(path, tmp_path / "crashed")) as reopened:
        snapshot = reopened.snapshot
    assert (snapshot.permissions, snapshot.turn.open) == ((), False)
    assert snapshot.delegations["w"].state == "disconnected"
    assert not any(call.running for call in calls(snapshot))


def test_journal_cut_at_any_byte_opens_and_is_only_appended_to(path):
    talk(path)
    whole = path.read_bytes()
    ends = [position + 1 for position, byte in enumerate(whole) if byte == ord("\n")]
    for size in sorted({*range(0, len(whole), 61), *ends, *(end - 1 for end in ends)}):
        path.write_bytes(whole[:size])
        with FakeAgent().connect(journal=path) as store:
            kept = rows(store.snapshot)
            store.prompt("After")
        assert kept == TALK[: len(kept)]
        assert rows(end_state(path)) == [*kept, "user: After"]
        assert path.read_bytes().startswith(whole[:size])


def test_recording_with_no_header_can_be_gone_on_from(fake_agent, path):
    shutil.copy(HERE / "cases" / "prompt-echoed.jsonl", path)
    store = fake_agent.connect(journal=path)
    assert (store.snapshot.session_id, len(store.snapshot.transcript)) == ("s1", 2)


@pytest.mark.parametrize(
    "data", [b'{"format": "silo-state-journal", "version": 2}\n{"torn', b"My notes", b"a\nb"]
)
def test_newer_version_or_foreign_file_is_refused_and_left_untouched(fake_agent, path, data):
    path.write_bytes(data)
    mode = path.stat().st_mode
    with pytest.raises(RecordingError, match="line 1"):
        fake_agent.connect(journal=path)
    assert (path.read_bytes(), path.stat().st_mode, fake_agent.sent) == (data, mode, [])


def test_journal_of_another_session_is_refused(fake_agent, path):
    talk(path)
    with pytest.raises(RecordingError, match="holds the session 'session-1'"):
        fake_agent.connect(journal=path, session_id="other")


def test_second_writer_is_refused_and_the_first_goes_on(fake_agent, path):
    store = fake_agent.connect(journal=path)
    with pytest.raises(RecordingError, match="another store is writing"):
        FakeAgent().connect(journal=path)
    fake_agent.say("Still mine")
    assert shown(end_state(path)) == shown(store.snapshot)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_does_not_keep_the_lock_after_close(path):
    child = multiprocessing.get_context("fork").Process(target=signal.pause)
    with SessionStore(journal=path):
        child.start()
    try:
        talk(path)
    finally:
        child.kill()
        child.join()
    assert rows(end_state(path)) == TALK


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_cannot_give_up_its_parents_lock(path):
    with SessionStore(journal=path) as store:
        child = multiprocessing.get_context("fork").Process(target=store.close)
        child.start()
        child.join()
        assert child.exitcode == 0
        with pytest.raises(RecordingError, match="another store is writing"):
            SessionStore(journal=path)


@posix_only
def test_full_disk_is_reported_once_and_the_journal_catches_up(fake_agent, path):
    import resource

    store = fake_agent.connect(journal=path)
    diagnostics = seen(store.on_diagnostic)
    before = path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 50, limits[1]))
    try:
        fake_agent.say("One ")
        fake_agent.say("two ")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
    assert [each.kind for each in diagnostics] == ["journal"]
    fake_agent.say("three")
    assert rows(end_state(path)) == rows(store.snapshot) == ["agent: One two three"]


@posix_only
def test_file_is_private_to_its_owner(path):
    talk(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    os.chmod(path, 0o644)
    talk(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_file_holds_no_secrets(fake_agent, path):
    servers = [
        StdioMcpServer(name="a", command="/a", args=["SECRET"], env={"KEY": "SECRET"}),
        HttpMcpServer(name="b", url="https://example.com/SECRET", headers={"Key": "SECRET"}),
    ]
    handlers = {"fs/read_text_file": lambda request: {"content": "SECRET"}}
    store = fake_agent.connect(journal=path, mcp_servers=servers, handlers=handlers)
    store.connection.request("authenticate", {"methodId": "key", "_meta": {"key": "SECRET"}})
    fake_agent.emit({"jsonrpc": "2.0", "method": "_auth/status", "params": {"email": "SECRET"}})
    fake_agent.request("fs/read_text_file", path="/a")
    fake_agent.ask_question("Password?", {"word": {"type": "string"}})
    store.answer_question(store.snapshot.questions[0].key, {"word": "SECRET"})
    fake_agent.request("elicitation/create", mode="url", url="https://example.com/?code=SECRET")
    store.load_session().result()
    assert json.dumps(fake_agent.sent).count("SECRET") == 11
    assert b"SECRET" not in path.read_bytes()


def test_journal_on_a_shared_connection_holds_only_its_own_session(fake_agent, silo_store, path):
    with SessionStore(silo_store.connection, journal=path) as second:
        second.ready.result()
        fake_agent.say("Second")
        fake_agent.session_id = silo_store.snapshot.session_id
        fake_agent.say("First")
        assert shown(end_state(path)) == shown(second.snapshot)
    assert b"First" not in path.read_bytes()


def test_journal_of_format_1_opens_whole(fake_agent, path):
    """The file is as the first release wrote it. Never write it afresh."""
    shutil.copy(HERE / "journals" / "format-1.jsonl", path)
    before = path.read_bytes()
    stored = end_state(path)
    snapshot = fake_agent.connect(journal=path).snapshot
    assert rows(snapshot) == [
        "user: Fix it",
        "thought: Hm.",
        "tool: Edit a.py (completed)",
        "dispatch: scan",
        "agent: Fixed \U0001f600",
        "user: Test it",
        "tool: pytest (in_progress)",
        "dispatch: test",
        "user: Go on",
        "tool: Review (completed)",
        "agent: Handed off.",
    ]
    assert rows(snapshot.transcript_of("scan")) == ["user: Scan the code", "agent: Clean."]
    assert snapshot.delegation_counts == DelegationCounts(
        dispatched=3, outstanding=0, completed=1, disconnected=1, handed_off=1
    )
    assert (snapshot.session_id, snapshot.title, snapshot.status) == ("second", "A fix", "idle")
    assert values(stored) == {"mode": "code"}
    assert path.read_bytes().startswith(before)


def test_errors_data_stays_out_of_the_file(fake_agent, path):
    fake_agent.hold("session/new")
    store = fake_agent.connect(journal=path)
    error = {"code": -32602, "message": "Bad server", "data": {"env": "SECRET"}}
    fake_agent.emit({"jsonrpc": "2.0", "id": fake_agent.sent[-1]["id"], "error": error})
    assert store.ready.exception().data == {"env": "SECRET"}
    assert end_state(path).error.message == "Bad server"
    assert b"SECRET" not in path.read_bytes()


@pytest.mark.parametrize("wrong", [{"cwd": 3}, {"restore_options": 3}])
def test_store_that_cannot_be_made_does_not_touch_the_journal(path, wrong):
    with pytest.raises(TypeError):
        SessionStore(FakeAgent(), journal=path, **wrong)
    assert not path.exists()


@pytest.mark.parametrize("is_closed", [True, False])
@pytest.mark.filterwarnings("ignore:unclosed file")
def test_thread_that_syncs_ends_with_its_store(path, is_closed):
    others = set(threading.enumerate())
    store = SessionStore(journal=path)
    (syncing,) = set(threading.enumerate()) - others
    if is_closed:
        store.close()
    else:
        del store
        gc.collect()
    syncing.join(60)
    assert not syncing.is_alive()


def test_line_has_the_millisecond_of_its_round(fake_agent, path, monkeypatch):
    now = 100.0
    monkeypatch.setattr("silo_state._store.journal.writing.monotonic", lambda: now)
    fake_agent.connect(journal=path)
    for now in (100.0004, 100.0015, 100.0019, 161.2345):
        fake_agent.say(str(now))
    times = [json.loads(line)["t"] for line in path.read_bytes().splitlines()]
    assert times[-4:] == [0, 0.001, 0.001, 61.234]


def test_update_that_changes_nothing_is_written_at_once(fake_agent, path):
    fake_agent.connect(journal=path)
    fake_agent.update("kind_from_the_future")
    assert b"kind_from_the_future" in path.read_bytes()


def test_journal_is_synced_though_no_thread_could_start_when_it_opened(path, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    synced = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.set())
    with monkeypatch.context() as patched:
        patched.setattr(threading.Thread, "start", refuse)
        store = SessionStore(journal=path)
    store.close()
    assert synced.wait(60)
