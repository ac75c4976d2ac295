import json
import os
import stat
import subprocess
import sys
from pathlib import Path
from queue import SimpleQueue
from random import Random
from threading import Event, current_thread

import pytest

from silo_state import RecordingError, SessionStore, compact, replay, to_json
from silo_state._store.journal import compaction
from silo_state._store.journal import writing as files
from silo_state.testing import FakeAgent
from tests.properties.traffic import Talk, steps
from tests.store.journal.resending import PLACES, resent, update, written
from tests.support.reference import folder
from tests.support.views import text

FOLDERS = [
    Path(__file__).parent / "cases",
    folder("SILO_STATE_RECORDINGS"),
    folder("SILO_STATE_MORE_RECORDINGS"),
]
RECORDINGS = [path for each in FOLDERS if each for path in sorted(each.rglob("*.jsonl"))]
NAMED = {"from": "local", "event": "session_named", "session_id": "s"}
WATCHING_2 = {"from": "local", "event": "watching", "protocol_version": 2}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "talk.jsonl"


@pytest.fixture
def bloated(path):
    return written(path, resent("content", 20))


def end(path, **options):
    *_, last = replay(path, **options)
    return last, to_json(last)


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def all_but_updates(path):
    return [line for line in lines(path) if "session/update" not in json.dumps(line)]


def check_compacts(path):
    before, size = end(path), path.stat().st_size
    assert compact(path) == size - path.stat().st_size
    assert end(path) == before
    once = path.read_bytes()
    assert (compact(path), path.read_bytes()) == (0, once)
    assert not list(path.parent.glob("*.compacting"))


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda at: f"{at.parent.name}/{at.stem}")
def test_compacted_recording_replays_to_the_same_end(recording, path):
    path.write_bytes(recording.read_bytes())
    kept = all_but_updates(path)
    check_compacts(path)
    assert all_but_updates(path) == kept


def test_any_conversation_ends_the_same_and_most_shrink(tmp_path):
    shrunk = 0
    for seed in range(100):
        path = tmp_path / f"{seed}.jsonl"
        talk = Talk(1 + seed % 2, journal=path)
        with talk.store:
            list(talk.snapshots(steps(Random(seed))))
        size = path.stat().st_size
        check_compacts(path)
        shrunk += path.stat().st_size < size
    assert shrunk > 40


@pytest.mark.parametrize("place", PLACES)
def test_resent_output_is_kept_once(path, place):
    check_compacts(written(path, resent(place, 100)))
    assert path.stat().st_size < 12_000


def test_terminal_piece_that_comes_twice_stays_and_other_reports_still_go(path):
    piece = {"terminal_output": {"terminal_id": "a", "data": "again\n"}}
    twice = [update("tool_call_update", toolCallId="a", _meta=piece)] * 2
    check_compacts(written(path, [*resent("content", 20), *twice]))
    assert lines(path)[-2:] == twice
    assert len(lines(path)) == 9


def test_commands_that_come_again_after_a_restart_are_kept_once(path):
    commands = update("available_commands_update", availableCommands=[{"name": "a"}])
    check_compacts(written(path, [NAMED, *[WATCHING_2, commands] * 3]))
    assert lines(path) == [NAMED, *[WATCHING_2] * 3, commands]


def test_figures_in_meta_stay_for_an_extension_to_add_up(path):
    made = [update("tool_call", toolCallId="a")]
    for n in range(5):
        made += [
            update("tool_call_update", toolCallId="a", rawOutput="x" * n, _meta={"cost": n}),
            update("usage_update", used=n, size=9, _meta={"cost": n}),
        ]

    def cost(total, message):
        return (total or 0) + message.params["update"].get("_meta", {}).get("cost", 0)

    made += [update("agent_message_chunk", content=text("Hi"))] * 2
    assert compact(written(path, made))
    assert end(path, extensions={"cost": cost})[0].extensions["cost"] == 20


def test_replay_that_a_later_one_replaced_is_dropped(path):
    agent = FakeAgent()
    agent.hold("session/load")
    with agent.connect(journal=path) as store:
        store.prompt("Hi")
        agent.say("Hello.")
        agent.end_turn()
        for _ in range(4):
            store.load_session()
            agent.update("user_message_chunk", content=text("Hi"))
            agent.update("agent_message_chunk", content=text("Hello."))
            agent.answer("session/load")
    check_compacts(path)
    assert path.read_text().count("Hello.") == 2


def test_rule_that_would_change_the_state_is_not_used_and_the_others_are(bloated, monkeypatch):
    monkeypatch.setattr(compaction, "_RULES", [dropping("usage_update"), *compaction._RULES])
    check_compacts(bloated)
    assert len(lines(bloated)) == 7


def dropping(word):
    class Dropping(compaction._Rule):
        def see(self, step):
            if word in json.dumps(step.line):
                self.edits[step.number] = b""

    return Dropping


@pytest.mark.parametrize("word", ["Early", "usage_update"])
def test_session_that_the_store_has_left_is_checked_too(path, monkeypatch, word):
    agent = FakeAgent()
    agent.hold("session/load")
    with agent.connect(journal=path) as store:
        agent.say("Early")
        agent.update("usage_update", used=1, size=9)
        store.new_session().result(timeout=5)
        store.load_session()  # Its replay takes the first session's rows off the screen.
        agent.update("user_message_chunk", content=text("Hi"))
        agent.answer("session/load")
    assert word in path.read_text()
    monkeypatch.setattr(compaction, "_RULES", [dropping(word)])
    assert compact(path) == 0


def test_every_session_in_the_file_survives(path):
    made = []
    for number, name in enumerate("ab"):
        made += [
            {"from": "client", "message": {"id": number, "method": "session/new", "params": {}}},
            {"from": "agent", "message": {"id": number, "result": {"sessionId": name}}},
        ]
    made += [update("agent_message_chunk", name, content=text(name)) for name in "abab"]
    before = end(written(path, made), session_id="b")
    check_compacts(path)
    assert (end(path, session_id="b"), len(lines(path))) == (before, 6)


def test_bom_crlf_and_a_torn_tail_are_read_as_usual(bloated):
    bloated.write_bytes(b"\xef\xbb\xbf" + bloated.read_bytes().replace(b"\n", b"\r\n") + b'{"fr')
    check_compacts(bloated)
    *whole, torn = bloated.read_bytes().splitlines()
    assert (len(whole), torn) == (7, b'{"fr')


@pytest.mark.parametrize("content", [b"", b"Dear diary\n", b'{"a": 1}\n'])
def test_what_is_not_a_journal_is_refused_untouched(path, content):
    path.write_bytes(content)
    with pytest.raises(RecordingError, match="line 1"):
        compact(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], content)


def test_journal_in_use_is_refused(path):
    with SessionStore(journal=path), pytest.raises(RecordingError, match="another store"):
        compact(path)


if sys.platform != "win32":

    def test_link_is_followed_and_the_file_is_private_and_no_newer(bloated):
        link, changed = bloated.with_name("link"), bloated.stat().st_mtime_ns
        link.symlink_to(bloated)
        assert compact(link)
        assert link.is_symlink()
        assert (stat.S_IMODE(link.stat().st_mode), link.stat().st_mtime_ns) == (0o600, changed)

    def test_store_that_opened_the_old_file_writes_to_the_new(bloated, monkeypatch):
        def compact_first(file):
            monkeypatch.undo()
            assert compact(bloated)
            return files._lock(file)

        monkeypatch.setattr(files, "_lock", compact_first)
        with SessionStore(journal=bloated) as store:
            store.feed("agent", update("session_info_update", title="Kept")["message"])
        assert end(bloated)[0].title == "Kept"


def test_kill_at_any_step_leaves_a_whole_journal_and_one_draft_at_most(bloated):
    before = end(bloated)
    for step in ("os.utime", "os.fsync", "os.replace"):
        code = f"import os, sys, silo_state; {step} = lambda *a, **k: os._exit(9)"
        program = [sys.executable, "-c", f"{code}; silo_state.compact(sys.argv[1])", bloated]
        assert subprocess.run(program, timeout=60).returncode == 9
        assert end(bloated) == before
        assert len(list(bloated.parent.iterdir())) == 2
    check_compacts(bloated)


def test_turn_end_and_close_sync_on_another_thread_without_waiting(path, monkeypatch):
    threads, disk = SimpleQueue(), Event()

    def fsync(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            threads.put(current_thread())
            disk.wait(60)

    monkeypatch.setattr(os, "fsync", fsync)
    agent = FakeAgent()
    with agent.connect(journal=path) as store:
        store.prompt("Hi")
        agent.say("Hello.")
        assert threads.empty()
        agent.end_turn()
        assert threads.get(timeout=60) is not current_thread()
        assert b"end_turn" in path.read_bytes()
        disk.set()
    assert threads.get(timeout=60) is not current_thread()
