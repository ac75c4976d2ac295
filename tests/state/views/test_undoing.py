import random

import pytest

from silo_state import Diff, FileChange, changed_files
from silo_state.testing import FakeAgent
from tests.state.views.reports import PATH, call, git_patch, hunks, patched, read, texts

FORMS = ("whole", "hunk", "fragment", "patch")


def random_lines(choose, newline, most):
    repeated = ["", "}", "pass", "-- a", "++ b", "@@ c", "\\ d"]
    return [
        (choose.choice(repeated) if choose.random() < 0.5 else f"x{choose.randrange(99)}") + newline
        for _ in range(choose.randrange(most))
    ]


def edited(choose, text, newline):
    """The new text, and the fragment that was replaced with its replacement."""
    cuts = [n for n in range(len(text) + 1) if text[n - 1 : n + 1] != "\r\n"]
    first = choose.randrange(len(cuts) - 1)
    start, end = cuts[first], choose.choice(cuts[first + 1 : first + 25])
    new = "".join(random_lines(choose, newline, 3)) + choose.choice(["", "y", "}", "z7"])
    return text[:start] + new + text[end:], (text[start:end], new)


def report(choose, form, old, new, fragment, path):
    if form == "patch":
        patch = git_patch(old, new, path, context=choose.choice([0, 1, 3, 3]))
        return [patched(patch, {"path": path, "operation": "modify"})]
    # A hunk cannot tell of the last newline.
    if form == "hunk" and old.endswith("\n") == new.endswith("\n"):
        return hunks(old, new, path)
    return [texts(*fragment, path) if form == "fragment" else texts(old, new, path)]


def random_history(choose, form):
    """A file's first text, its last, and the calls between them."""
    newline, path = choose.choice(["\n", "\n", "\r\n"]), PATH
    text = "".join(random_lines(choose, newline, 30)) + "end" + choose.choice(["", newline])
    original, calls = text, []
    if choose.random() < 0.15:
        added = patched(git_patch("", text), {"path": path, "operation": "add"})
        original, calls = "", [call(added if form == "patch" else texts(None, text))]
    for step in range(choose.randrange(1, 4)):
        new, fragment = edited(choose, text, newline)
        if not new or new == text:
            continue
        if form == "patch" and choose.random() < 0.2:
            move = {"path": f"/project/{step}.py", "oldPath": path, "operation": "move"}
            calls.append(call(patched(git_patch(text, new, move["path"], path), move)))
            path = move["path"]
        else:
            if form == "fragment":  # As agents do, it reads the file first.
                calls.append(read(text, path))
            calls.append(call(*report(choose, form, text, new, fragment, path)))
        text = new
    if choose.random() < 0.15 or not calls:
        gone = patched(git_patch(text, "", path), {"path": path, "operation": "delete"})
        calls.append(
            call(gone if form == "patch" else texts(text, "", path, _meta={"kind": "delete"}))
        )
        text = ""
    return original, text, calls


@pytest.mark.parametrize("form", FORMS)
def test_undo_is_exact_or_none(form):
    exact, seeds = 0, range(250)
    for seed in seeds:
        original, text, calls = random_history(random.Random(seed), form)
        agent = FakeAgent()
        with agent.connect() as store:
            for each in calls:
                agent.update("tool_call", **each)
            [change] = changed_files(store.snapshot)
        undone = change.undo(text)
        assert undone in (original, None), seed
        exact += undone == original
    assert exact >= len(seeds) * (0.95 if form == "whole" else 0.25)


def undo(text, **diff):
    return FileChange(diffs=(Diff(**diff),)).undo(text)


def test_undo_keeps_what_the_user_typed_elsewhere():
    assert undo("mine\nx\nb\n", old_text="x\na", new_text="x\nb") == "mine\nx\na\n"
    assert undo("mine\nx\nb\n", patch=git_patch("x\na\n", "x\nb\n")) == "mine\nx\na\n"


@pytest.mark.parametrize("text", ["c\n", "bb\nbb\n", "bbb\n"])
def test_undo_needs_the_new_text_exactly_once(text):
    assert undo(text, old_text="a", new_text="bb") is None


def test_edit_is_not_undone_twice():
    assert undo("f(a, b)\n", old_text="a, b", new_text="a") is None
    assert undo("a\nb\n", patch=git_patch("a\nb\n", "a\n")) is None


def test_added_file_that_the_user_has_changed_is_not_emptied():
    assert undo("a\nmine\n", new_text="a\n", operation="add") is None
    assert undo("a\nmine\n", patch=git_patch("", "a\n"), operation="add") is None


def test_crlf_file_that_was_reported_with_lf_keeps_its_endings():
    assert undo("x\r\nb\r\n", old_text="x\na", new_text="x\nb") == "x\r\na\r\n"
    assert undo("x\r\nb\r\n", patch=git_patch("x\na\n", "x\nb\n")) == "x\r\na\r\n"
    assert undo("b\r\n", old_text="x\na", new_text="b") is None


def test_patch_matches_only_whole_lines():
    assert undo("bb\n", patch=git_patch("a\n", "b\n")) is None


@pytest.mark.parametrize(
    "patch", ["@@ -1,3 +1,3 @@\n-a\n+b\n", "@@\n-a\n+b\n", "Binary files a and b differ\n"]
)
def test_patch_that_is_cut_short_or_unreadable_is_not_undone(patch):
    assert undo("b\n", patch=patch) is None


def test_plain_rename_leaves_the_text():
    assert undo("a\n", patch=git_patch("a\n", "a\n", "/b", "/a"), operation="move") == "a\n"


def change_after(*calls):
    agent = FakeAgent()
    with agent.connect() as store:
        for each in calls:
            agent.update("tool_call", **each)
        [change] = changed_files(store.snapshot)
    return change


@pytest.mark.parametrize("text", ["x\nt = 50\n", "x\nt = 15\n", "x\nt = 6\nu = 5\n"])
def test_fragment_that_the_user_has_changed_is_not_undone(text):
    edit = call(texts("30", "5"))
    assert change_after(edit).undo(text) is None
    assert change_after(read("x\nt = 30\n"), edit).undo(text) is None


def test_fragment_is_placed_by_an_earlier_read_or_by_the_result():
    numbered = read("<file>\n1: x\n2: t = 30\n</file>")
    result = {"deep": [{"previous_content": "x\nt = 30\n"}]}
    for calls in ([numbered, call(texts("30", "5"))], [call(texts("30", "5"), rawOutput=result)]):
        assert change_after(*calls).undo("u = 5\nx\nt = 5\n") == "u = 5\nx\nt = 30\n"


@pytest.mark.parametrize("old", [None, ""])
@pytest.mark.parametrize(
    ("earlier", "result", "undone"),
    [
        ([read("a\n")], None, None),
        ([], {"a": {"b": {"file_existed": True}}}, None),
        ([], {"fileExisted": True, "previousContent": "a\n"}, "a\n"),
    ],
)
def test_overwritten_file_is_not_new(old, earlier, result, undone):
    change = change_after(*earlier, call(texts(old, "b\n"), rawOutput=result))
    assert (change.operation, change.undo("b\n")) == ("modify", undone)


def test_undo_never_brings_back_the_mark_of_a_secret():
    assert undo("x\n", old_text="x\ntoken = [key]\n", new_text="x\n") is None
    assert undo("", old_text="[key]\n", operation="delete") is None
    assert undo("d[key] = 2\n", old_text="d[key] = 1\n", new_text="d[key] = 2\n") == "d[key] = 1\n"
