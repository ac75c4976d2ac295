"""A write never replaces what the agent has not seen."""

import os

import pytest

from silo_state import compact, hosts


@pytest.fixture
def path(root):
    (root / "a").write_bytes(b"one\ntwo\nthree\n")
    return root / "a"


def is_told_to_read(answer):
    return "Read it again" in answer.get("message", "")


def test_save_of_the_same_size_and_time_is_kept_until_the_agent_reads_it(caller, path):
    caller.read(path)
    before = path.stat()
    path.write_bytes(b"one\nTWO\nthree\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        assert is_told_to_read(caller.write(path, "mine"))
    assert "TWO" in caller.read(path)["content"]
    assert (caller.write(path, "mine"), caller.write(path, "again")) == ({}, {})


def test_file_that_was_created_or_deleted_since_the_read_stays_so(caller, root, path):
    caller.read(root / "new")
    caller.read(path)
    path.rename(root / "new")
    assert is_told_to_read(caller.write(root / "new", "mine"))
    assert is_told_to_read(caller.write(path, "mine"))
    caller.read(path)
    assert caller.write(path, "mine") == {}


def test_save_over_the_agents_new_file_is_kept(caller, root, path):
    caller.read(path)
    caller.write(root / "new", "mine")
    (root / "new").write_text("saved")
    assert is_told_to_read(caller.write(root / "new", "again"))


def test_agent_that_reads_by_itself_can_always_write(caller, path):
    caller.write(path, "mine")
    path.write_text("saved")
    assert caller.write(path, "again") == {}


@pytest.mark.parametrize("data", [b"caf\xe9", b"a\0", b"x" * 101])
def test_file_that_could_not_be_read_is_not_replaced(caller_with, root, path, data):
    caller = caller_with(hosts.files(root, max_bytes=100))
    path.write_bytes(data)
    caller.read(path)
    assert "cannot read it" in caller.write(path, "mine")["message"]
    assert path.read_bytes() == data


def test_only_the_lines_that_were_read_may_change(caller, path):
    caller.read(path, line=2, limit=1)
    assert is_told_to_read(caller.write(path, "2\n"))
    assert caller.write(path, "one\n2\nthree\n") == {}


def test_save_is_seen_only_when_every_page_has_been_read_again(caller, path):
    caller.read(path)
    path.write_bytes(b"one\ntwo\nsaved\n")
    caller.read(path, limit=2)
    assert is_told_to_read(caller.write(path, "1\ntwo\nthree\n"))
    caller.read(path, line=3)
    assert caller.write(path, "mine") == {}


def test_unsaved_text_must_be_read_and_may_be_saved_meanwhile(caller_with, root, path):
    buffers = {path: "typed\n"}
    caller = caller_with(hosts.files(root, read_buffer=buffers.get))
    assert "unsaved changes" in caller.write(path, "mine")["message"]
    caller.read(path)
    buffers[path] += "more\n"
    assert is_told_to_read(caller.write(path, "mine"))
    caller.read(path)
    path.write_text(buffers.pop(path))
    assert caller.write(path, "mine") == {}


def test_save_under_an_open_buffer_is_kept(caller_with, root, path):
    caller = caller_with(hosts.files(root, read_buffer={path: "typed\n"}.get))
    caller.read(path)
    path.write_text("from another program")
    assert is_told_to_read(caller.write(path, "mine"))
    assert caller.read(path) == {"content": "typed\n"}
    assert "another save" in caller.write(path, "mine")["message"]
    path.write_text("typed\n")
    assert caller.write(path, "mine") == {}


@pytest.mark.parametrize("reads", [True, False])
def test_agent_that_read_before_a_restart_must_read_again(caller_with, root, path, reads):
    first = caller_with(hosts.files(root), journal=root / "journal")
    if reads:
        first.read(path)
    first.store.close()
    compact(root / "journal")
    path.write_text("saved while the app was closed")
    second = caller_with(hosts.files(root), journal=root / "journal")
    assert is_told_to_read(second.write(path, "mine")) == reads
    second.read(path)
    assert second.write(path, "mine") == {}


def test_one_sessions_read_does_not_count_for_another(caller_with, root, path):
    handlers = hosts.files(root)
    one, other = caller_with(handlers), caller_with(handlers)
    one.read(path)
    other.read(path)
    assert other.write(path, "the other's") == {}
    assert is_told_to_read(one.write(path, "mine"))


def test_workers_write_is_unseen_by_its_parent(caller, path):
    caller.agent.update("subagent_spawned", subagentSessionId="w", name="Worker", task="Edit")
    caller.read(path)
    assert caller.ask("fs/write_text_file", sessionId="w", path=str(path), content="its") == {}
    assert is_told_to_read(caller.write(path, "mine"))


def test_read_is_remembered_over_a_reconnect(caller, path):
    caller.read(path)
    caller.store.reconnect().result()
    path.write_text("saved")
    assert is_told_to_read(caller.write(path, "mine"))


@pytest.mark.parametrize("is_linked", [False, True])
def test_save_during_the_write_is_kept(caller, root, path, monkeypatch, is_linked):
    if is_linked:
        (root / "twin").hardlink_to(path)
    monkeypatch.setattr(os, "fsync", lambda _: path.write_text("saved"))
    assert is_told_to_read(caller.write(path, "mine"))
    assert {each.read_text() for each in root.iterdir()} == {"saved"}


def test_forgotten_file_has_to_be_read_again(caller, root, path, monkeypatch):
    monkeypatch.setattr("silo_state.hosts._files._MOST_FILES", 1)
    caller.read(path)
    caller.read(root / "b")
    assert is_told_to_read(caller.write(path, "mine"))
    assert caller.write(root / "c", "new") == {}
