"""After any edit of the agent's and then any of the user's, `undo` is exact or `None`."""

import random

import pytest

from silo_state import changed_files
from silo_state.testing import FakeAgent
from tests.state.views.reports import PATH, call, git_patch, hunks, patched, read, texts

FORMS = ("whole", "fragment", "read", "context", "hunk", "arguments", "patch", "host")


def lines(choose, count, newline):
    return ["".join(choose.choices("ab", k=choose.randrange(1, 4))) + newline for _ in range(count)]


def reports(form, above, old, new, below):
    before, after = above + old + below, above + new + below
    near = "".join(above.splitlines(True)[-2:]), "".join(below.splitlines(True)[:2])
    arguments = {"file_path": PATH, "old_string": old, "new_string": new}
    return {
        "whole": [call(texts(before, after))],
        "fragment": [call(texts(old, new))],
        "read": [read(before), call(texts(old, new))],
        "context": [call(texts(old.join(near), new.join(near)))],
        "hunk": [call(*hunks(before, after))],
        "arguments": [read(before), call(rawInput=arguments)],
        "patch": [call(patched(git_patch(before, after)))],
        "host": [call(texts(old, new))],
    }[form]


def change_for(form, above, old, new, below):
    def write(request):
        request.report_write(PATH, above + old + below, above + new + below)

    agent = FakeAgent()
    with agent.connect(handlers={"_app/write": write}) as store:
        if form == "host":
            agent.request("_app/write")
        for each in reports(form, above, old, new, below):
            agent.update("tool_call", **each)
        [change] = changed_files(store.snapshot)
    return change


def one_edit(choose, text, newline):
    """What is above it, what goes, what comes, and what is below. The last newline stays."""
    cuts = [n for n in range(len(text)) if text[n - 1 : n + 1] != "\r\n"]
    first = choose.randrange(len(cuts))
    start, end = cuts[first], choose.choice(cuts[first : first + 4])
    typed = "".join(choose.choices(["a", "b", newline], k=choose.randrange(4)))
    return text[:start], text[start:end], typed, text[end:]


def has_a_double(reported, after, top, typed, bottom):
    """A second copy, there already or typed now, cannot be told from the one that was edited."""
    start = (top + typed + bottom).find(reported)
    is_typed = 0 <= start < len(top + typed) and len(top) < start + len(reported)
    return is_typed or after.find(reported) != after.rfind(reported)


def right_results(before, after, present):
    """Texts do not tell which of two like characters was edited, so each reading is allowed."""
    typed_around = {present.replace(after, before, 1)} if after in present else set()
    return typed_around | {
        result
        for start, end, new in readings(after, before)
        for user_start, user_end, typed in readings(after, present)
        for result, is_apart in (
            (
                after[:start] + new + after[end:user_start] + typed + after[user_end:],
                end <= user_start,
            ),
            (
                after[:user_start] + typed + after[user_end:start] + new + after[end:],
                user_end <= start,
            ),
        )
        if is_apart
    }


def readings(old, new):
    """Each shortest way to make `old` into `new` by replacing one stretch."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest) if old[-1 - n] != new[-1 - n]), shortest)
    kept = min(head + tail, shortest)
    starts = range(max(0, kept - tail), min(head, kept) + 1)
    return [(n, len(old) - kept + n, new[n : len(new) - kept + n]) for n in starts]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("form", FORMS)
def test_undo_reverses_only_the_agents_change(form, newline):
    undone = 0
    for seed in range(100):
        choose = random.Random(seed)
        before = "".join(lines(choose, choose.randrange(1, 16), newline))
        above, old, new, below = one_edit(choose, before, newline)
        if not old or old == new:
            continue
        change, after = change_for(form, above, old, new, below), above + new + below
        assert change.undo(after) in (before, None), seed
        for _ in range(30):
            top, _, typed, bottom = one_edit(choose, after, newline)
            present = top + typed + bottom
            reported = change.diffs[0].new_text
            if form == "context" and has_a_double(reported, after, top, typed, bottom):
                continue
            # A file cut down to a bare fragment cannot be told from a report of the whole file.
            if present != new and (result := change.undo(present)) is not None:
                assert result in right_results(before, after, present), (seed, after, present)
                undone += 1
    assert undone or form == "fragment"
