"""Reading and writing files for an agent."""

import os
import subprocess
import sys

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from silo_state import UsageError, changed_files, hosts
from silo_state.hosts._params import Roots
from silo_state.testing import FakeAgent
from tests.properties.traffic import SEEDED
from tests.transports.waiting import pump_until

POSIX = sys.platform != "win32"
posix_only = pytest.mark.skipif(not POSIX, reason="Needs modes, links or named pipes")


def test_importing_the_package_loads_no_host():
    code = "import sys; from silo_state import *; assert 'silo_state.hosts' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], input=b"", capture_output=True, check=True)


@pytest.mark.parametrize("host", [hosts.files, hosts.terminals])
def test_host_needs_roots_that_exist(host, root):
    for roots in [(), (root / "missing",)]:
        with pytest.raises(UsageError, match="folders that exist"):
            host(*roots)


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ({}, "a\r\nb\fb\nc"),
        ({"line": 2}, "b\fb\nc"),
        ({"line": 2, "limit": 1}, "b\fb\n"),
        ({"line": 0, "limit": 1}, "a\r\n"),
        ({"line": None, "limit": 0}, ""),
        ({"line": 10**30}, ""),
    ],
)
def test_read_gives_the_lines_asked_for(caller, root, window, expected):
    (root / "a").write_bytes(b"a\r\nb\fb\nc")
    assert caller.read(root / "a", **window) == {"content": expected}


def test_write_makes_folders_and_keeps_every_byte(caller, root):
    path, content = root / "new" / "deep" / "a", "\ufeffé\r\nb\nc\r"
    assert caller.write(path, content) == {}
    assert path.read_bytes() == content.encode()
    assert caller.read(path) == {"content": content}
    assert os.listdir(path.parent) == ["a"]


@posix_only
def test_write_through_a_link_keeps_the_link_and_the_mode(caller, root):
    (root / "a").touch()
    (root / "a").chmod(0o751)
    (root / "link").symlink_to("a")
    caller.write(root / "link", "new")
    assert (root / "link").is_symlink()
    assert ((root / "a").read_text(), (root / "a").stat().st_mode & 0o777) == ("new", 0o751)


def test_failed_write_leaves_the_old_file_and_no_draft(caller, root, monkeypatch):
    def fail(_):
        raise OSError("The disk is full")

    (root / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    assert "disk is full" in caller.write(root / "a", "new")["message"]
    assert [path.read_text() for path in root.iterdir()] == ["old"]


def test_read_only_file_is_not_replaced(caller, root):
    (root / "a").touch()
    (root / "a").chmod(0o444)
    assert "read-only" in caller.write(root / "a", "new")["message"]


def test_editor_supplies_unsaved_text_and_hears_of_writes(caller_with, root):
    buffers = {root / "a": "one\nunsaved\n"}
    caller = caller_with(hosts.files(root, read_buffer=buffers.get, on_write=buffers.__setitem__))
    assert caller.read(root / "x" / ".." / "a", line=2) == {"content": "unsaved\n"}
    assert caller.read(root / "b")["code"] == -32002
    caller.write(root / "b", "written")
    assert buffers[root / "b"] == "written"


def test_editors_bug_after_a_write_is_the_apps_to_hear_of(caller_with, root):
    errors, handlers = [], hosts.files(root, on_write=lambda _, text: int(text))
    caller = caller_with(handlers, on_subscriber_error=errors.append)
    assert caller.write(root / "a", "text") == {}
    assert [type(error) for error in errors] == [ValueError]


def test_limit_holds_for_files_buffers_and_writes(caller_with, root):
    caller = caller_with(hosts.files(root, max_bytes=2, read_buffer={root / "b": "éé"}.get))
    (root / "a").write_text("abc")
    for answer in caller.read(root / "a"), caller.read(root / "b"), caller.write(root / "c", "éé"):
        assert "over the limit" in answer["message"]
    assert caller.write(root / "c", "é") == {}


@posix_only
def test_pipe_and_device_are_refused_unopened(caller_with, root):
    os.mkfifo(root / "pipe")
    caller = caller_with(hosts.files(root, "/dev"))
    for answer in caller.read(root / "pipe"), caller.write(root / "pipe", ""):
        assert "not a regular file" in answer["message"]
    assert "not a regular file" in caller.read(os.devnull)["message"]


@pytest.mark.parametrize(
    "bad", [{"path": 1}, {"path": "a"}, {"line": -1}, {"line": True}, {"limit": "1"}]
)
def test_bad_parameter_is_refused(caller, root, bad):
    (root / "a").touch()
    assert caller.ask("fs/read_text_file", **{"path": str(root / "a")} | bad)["code"] == -32602


@pytest.mark.parametrize("rest", ["a" * 5000, "a/" * 300 + "a", "a/" * 80_000], ids=len)
def test_absurd_path_is_refused_unresolved_and_not_repeated(caller, root, rest, monkeypatch):
    monkeypatch.setattr(Roots, "resolve", lambda *_: pytest.fail("It was resolved."))
    path = f"{root}/{rest}"
    started = caller.ask("terminal/create", command="echo", cwd=path)
    for answer in caller.read(path), caller.write(path, ""), started:
        assert (answer["code"], len(answer["message"]) < 100) == (-32602, True)


def test_missing_file_is_named_in_full(caller, root):
    assert caller.read(root / "a" / "b")["message"] == f"Resource not found: {root / 'a' / 'b'}"


STEPS = ["..", ".", "", "sub", "new", "out", "loop", "knot", "leak", "dangling", "the root2", "\0"]


@pytest.fixture
def outside(root):
    outside = root.with_name("the root2")
    outside.mkdir()
    (outside / "secret").write_text("secret")
    (root / "sub").mkdir()
    links = {"out": outside, "leak": outside / "secret", "dangling": outside / "new"}
    for name, target in (links | {"loop": "loop", "knot": "loop/../out"}).items() if POSIX else ():
        (root / name).symlink_to(target)
    return outside


@posix_only
@pytest.mark.parametrize("method", ["fs/read_text_file", "fs/write_text_file"])
@pytest.mark.parametrize("swapped", ["sub", "sub/secret"])
def test_link_swapped_in_after_the_check_is_not_followed(
    caller_with, root, outside, monkeypatch, method, swapped
):
    def resolve_and_swap(roots, path, resolve=Roots.resolve):
        checked = resolve(roots, path)
        (root / swapped).rename(root / "moved")
        (root / swapped).symlink_to(outside if swapped == "sub" else outside / "secret")
        return checked

    (root / "sub" / "secret").write_text("harmless")
    caller = caller_with(hosts.files(root / "sub", root))
    monkeypatch.setattr(Roots, "resolve", resolve_and_swap)
    assert "code" in caller.ask(method, path=str(root / "sub" / "secret"), content="written")
    assert [each.read_text() for each in outside.iterdir()] == ["secret"]


@settings(SEEDED, max_examples=300, phases=[Phase.explicit, Phase.generate])
@given(st.lists(st.sampled_from(STEPS), max_size=4), st.sampled_from(["secret", *STEPS]))
@example(["loop", "..", "out"], "secret")
@example(["loop", "..", "knot"], "secret")
@example(["..", "the root2"], "secret")
def test_no_path_leaves_the_roots(caller, root, outside, steps, name):
    path = os.sep.join([str(root), *steps, name])
    assert caller.read(path).get("content") != "secret"
    answer = caller.write(path, "written")
    assert answer or os.path.realpath(path).startswith(f"{root}{os.sep}")
    assert sorted(root.parent.iterdir()) == [root, outside]
    assert [each.read_text() for each in outside.iterdir()] == ["secret"]


def test_gemini_is_given_a_missing_file_as_empty_and_can_create_it(root):
    agent = FakeAgent()
    agent.hold("initialize")
    with agent.connect(cwd=root, handlers=hosts.files(root)) as store:
        agent.answer("initialize", {"protocolVersion": 1, "agentInfo": {"name": "gemini-cli"}})
        read = agent.request("fs/read_text_file", path=str(root / "a"))
        written = agent.request("fs/write_text_file", path=str(root / "a"), content="new")
        pump_until(store, lambda _: agent.answer_to(written) is not None)
        assert (agent.answer_to(read), (root / "a").read_text()) == ({"content": ""}, "new")


def test_write_is_listed_and_is_undone_exactly(caller, root):
    (root / "a").write_bytes("\ufeffone\r\ntwo\r\n".encode())
    caller.store.prompt("Edit")
    caller.write(root / "a", "one\n2\n")
    [change] = changed_files(caller.store.snapshot)
    assert change.path == str(root / "a")
    assert change.undo((root / "a").read_bytes().decode()) == "\ufeffone\r\ntwo\r\n"


def test_only_a_file_that_was_missing_is_listed_as_new(caller, root):
    (root / "latin").write_bytes(b"caf\xe9")
    caller.store.prompt("Write")
    for name in "new", "latin":
        caller.write(root / name, "text")
    listed = [(each.operation, each.undo("text")) for each in changed_files(caller.store.snapshot)]
    assert listed == [("add", ""), ("modify", None)]
