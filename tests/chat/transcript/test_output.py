import random
from string import ascii_letters

import pytest

from silo_state import Diff
from silo_state._state.views.diffs import comparison
from silo_state.chat._text.legible import terminal_lines
from silo_state.chat._transcript.calls import diff_lines


def changes(**fields):
    return [(each.kind, each.text) for each in diff_lines(comparison(Diff(**fields)).lines)]


def test_colour_and_weight_last_across_lines_until_reset():
    shown = terminal_lines(["\x1b[1;31ma", "b\x1b[22mc\x1b[0md\x1b[38;2;1;31;1me\x1b[38;5;10mf"])
    assert [(span.text, *span.styles) for each in shown for span in each.spans] == [
        ("a", "bold", "red"),
        ("b", "bold", "red"),
        ("c", "red"),
        ("de",),
        ("f", "green"),
    ]


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("10% done\r99%\r", "99% done"),
        ("waiting\r\x1b[Kok", "ok"),
        ("\bab\bc", "ac"),
        ("\x1b]8;;file:///a\x1b\\a\x1b]0;title\x07\x1b(B\x1b[?25l\x00\x07b\x1b[3", "ab"),
    ],
)
def test_terminal_overwrites_and_drops_other_controls(output, shown):
    assert [each.text for each in terminal_lines([output])] == [shown]


def test_diff_of_a_huge_file_has_only_the_change_and_its_context():
    old = "".join(f"{number}\n" for number in range(50_000))
    shown = changes(old_text=old, new_text=old.replace("\n100\n", "\nx\n"))
    assert shown[0] == ("code", "@@ 97 unchanged lines")
    assert shown[3:7] == [("code", " 99"), ("removed", "-100"), ("added", "+x"), ("code", " 101")]
    assert len(shown) == 10


_SECTION = ["[[server]]", "enabled = true", ""]


def marked_lines(old, new):
    shown = changes(old_text="\n".join([*old, ""]), new_text="\n".join([*new, ""]))
    return [text for kind, text in shown if kind != "code"]


@pytest.mark.parametrize("sections", [30, 3000])
def test_edits_far_apart_in_a_repetitive_file_mark_only_themselves(sections):
    body = _SECTION * sections
    marked = marked_lines(["a", *body, *body, "b"], ["c", "d", *body, "e", *body, "f"])
    assert marked == ["-a", "+c", "+d", "+e", "-b", "+f"]


def test_lines_replaced_in_a_repetitive_file_mark_only_themselves():
    for seed in range(100):
        old, new = _SECTION * 30, _SECTION * 30
        for place in random.Random(seed).sample(range(90), 5):
            new[place] = "enabled = false"
        assert len(marked_lines(old, new)) == 10, seed


def test_line_moved_past_repeated_lines_marks_only_itself():
    assert marked_lines(["a", *_SECTION * 30], [*_SECTION * 30, "a"]) == ["-a", "+a"]


def test_long_insertion_among_repeated_lines_removes_none():
    body, added = _SECTION * 30, [str(number) for number in range(50)]
    marked = marked_lines(["a", *body, *body, "b"], ["c", *body, *added, *body, "d"])
    assert marked == ["-a", "+c", *(f"+{each}" for each in added), "-b", "+d"]


def test_diff_accounts_for_every_line_of_both_texts(monkeypatch):
    monkeypatch.setattr("silo_state._state.views.diffs._CONTEXT", 100)
    for seed in range(300):
        choose = random.Random(seed)
        letters = ascii_letters[: choose.randrange(2, 52)]
        old, new = (choose.choices(letters, k=choose.randrange(1, 80)) for _ in range(2))
        shown = [text for _, text in changes(old_text="\n".join(old), new_text="\n".join(new))]
        assert [each[1:] for each in shown if each[0] != "+"] == old
        assert [each[1:] for each in shown if each[0] != "-"] == new


def test_diff_shows_what_would_be_invisible():
    shown = changes(old_text="a\n", new_text="a\r\x1b[2K\u202e")
    assert shown[1:] == [
        ("added", r"+a\r\x1b[2K\u202e"),
        ("code", r"\ The last newline is removed"),
    ]


def test_patch_is_coloured_but_for_its_file_names():
    shown = changes(patch="--- a\n+++ b\n@@ -1 +1 @@\n--- c\n+d\n")
    assert [kind for kind, _ in shown] == ["code", "code", "code", "removed", "added"]


@pytest.mark.parametrize(
    ("diff", "shown"),
    [
        ({"old_text": "a\r\nb\r\n", "new_text": "a\r\nc\r\n"}, [" a", "-b", "+c"]),
        (
            {"old_text": "a\n", "new_text": "a\r\n"},
            [r"\ Line endings change from LF to CRLF", " a"],
        ),
        (
            {"old_text": "a\nb\n", "new_text": "a\r\nb\nc\r\n"},
            [r"\ Line endings change on 1 unmarked line", " a", " b", r"+c\r"],
        ),
        ({"patch": "--- f\n-a\r\n+b\n\\ No newline\n"}, ["--- f", "-a", "+b", "\\ No newline"]),
        ({"patch": "-a\r\n+a\n"}, [r"\ Line endings change from CRLF to LF", " a"]),
    ],
)
def test_change_of_line_endings_gets_a_note_and_marks_no_line(diff, shown):
    assert [text for _, text in changes(**diff)] == shown
