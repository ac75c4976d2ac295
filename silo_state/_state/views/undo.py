"""Keeping an edit so that it can be undone, and undoing it. In any doubt the answer is `None`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from silo_state._state.rows import Diff
from silo_state._state.secrets import MARK
from silo_state._state.views.diffs import count_shared, hunks

_CONTEXT = 3  # Lines.
_MOST_HUNKS = 100
_MOST_READ = 30_000_000  # Characters. Each hunk costs a search of the whole text.
_BOM = "\ufeff"
_UP_TO_A_MARK = re.compile(f"^.*{re.escape(MARK)}", re.MULTILINE)


def hunks_between(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Edits of whole lines that, one after another, make `old` into `new`.

    Each has enough lines around it that its new side is in the edited text just once.
    """
    text = old
    for start, old_end, new_end in _differences(old, new):
        # Up to `start`, `text` is `new` already. From `old_end` on it is still `old`.
        edited, growth = new[:new_end] + old[old_end:], len(text) - len(old)
        top, bottom = start, new_end
        for _ in range(_CONTEXT):
            top, bottom = _line_start(edited, top - 1), _line_end(edited, bottom)
        while edited.find(part := edited[top:bottom]) != top or edited.find(part, top + 1) > 0:
            top = _line_start(edited, top - len(part))
            bottom = _line_end(edited, bottom + len(part))
        yield text[top : old_end + growth + bottom - new_end], part
        text = edited


def differing_lines(old: str, new: str) -> tuple[str, str]:
    """Both texts, less the lines that both begin with and those that both end with."""
    start = _line_start(old, _common_length(old, new, lambda text, start, end: text[start:end]))
    old_end, new_end = _common_end(old, new, start, start)
    return old[start:old_end], new[start:new_end]


def _differences(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """Where each begins in `new`, and where it ends in each text. The last takes all the rest."""
    i = j = 0
    for hunks_left in reversed(range(min(_MOST_HUNKS, 2 + _MOST_READ // (len(old) + 1)))):
        same = _common_length(old[i:], new[j:], lambda text, start, end: text[start:end])
        if (i + same, j + same) == (len(old), len(new)):
            return
        same = _line_start(old, i + same) - i
        i, start = i + same, j + same
        meeting = _next_meeting(old, new, i, start) if hunks_left else None
        i, j = meeting or _common_end(old, new, i, start)
        yield start, i, j


def _next_meeting(old: str, new: str, i: int, j: int) -> tuple[int, int] | None:
    """Lines that both texts have, looked for ever further on."""
    distance = 64
    while (start := _line_end(old, i + distance)) < len(old):
        lines = old[start - 1 : _line_end(old, start + 200)]
        found = new.find(lines, j, j + 4 * distance + len(lines) + 10_000)
        if found >= 0:
            return _common_end(old[:start], new[: found + 1], i, j)
        distance *= 4
    return None


def _common_end(old: str, new: str, i: int, j: int) -> tuple[int, int]:
    """Where the last lines that the texts share begin, not before `i` and `j`."""
    same = _common_length(
        old[i:], new[j:], lambda text, start, end: text[len(text) - end : len(text) - start]
    )
    old_end, new_end = len(old) - same, len(new) - same
    if (_line_start(old, old_end), _line_start(new, new_end)) == (old_end, new_end):
        return old_end, new_end
    rest_of_line = _line_end(old, old_end) - old_end
    return old_end + rest_of_line, new_end + rest_of_line


def _common_length(old: str, new: str, part: Callable[[str, int, int], str]) -> int:
    """It compares by halves, since a loop over characters is a hundred times slower."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = min((low + high + 1) // 2, low + 65_536)
        if part(old, low, middle) == part(new, low, middle):
            low = middle
        else:
            high = middle - 1
    return low


def _line_start(text: str, place: int) -> int:
    return text.rfind("\n", 0, max(place, 0)) + 1


def _line_end(text: str, place: int) -> int:
    return text.find("\n", place) + 1 or len(text)


def text_before(diff: Diff, text: str) -> str | None:
    if diff.operation == "copy" or (diff.operation == "delete" and text):
        return None
    old, new = diff.old_text, diff.new_text
    if diff.patch and old is None and new is None:
        return _before_patch(diff.patch, diff.operation, text)
    if diff.operation == "delete":
        return old
    if diff.operation == "add":
        return "" if text == new else None
    if old is None or new is None:
        return None
    return _before_write(old, new, text) if diff.from_host else _before_report(old, new, text)


def brings_a_mark(before: str, text: str) -> bool:
    """Whether `before` has what may be a hidden secret, where `text` has none."""
    if MARK not in before:
        return False
    return not Counter(_UP_TO_A_MARK.findall(before)) <= Counter(_UP_TO_A_MARK.findall(text))


def marks_its_place(old: str, new: str) -> bool:
    """Whether an edit begins or ends with a line that it left alone, and that is not blank."""
    return any(lines.strip() for lines in _context(old, new))


def _before_write(old: str, new: str, text: str) -> str | None:
    """The disk's text may have a byte order mark and CRLF where an editor's has neither."""
    if old.startswith(_BOM) and new.startswith(_BOM):
        old, new = old[1:], new[1:]
    if "\r" not in text and _is_all_crlf(old) and _is_all_crlf(new):
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    return old if text == new else _put_back(old, new, text, is_whole_lines=True)


def _before_report(old: str, new: str, text: str) -> str | None:
    # With no new text, nothing marks the place, and a hunk would not tell of a last newline.
    if not new:
        return None
    if "\n" in old and "\r" not in old and "\n" not in text and not old.endswith("\n"):
        return None  # A hunk has LF whatever the file had, and no line is left to tell by.
    return _before_hunk(old, new, text, is_whole_lines=False)


def _before_patch(patch: str, operation: str, text: str) -> str | None:
    sides = hunks(patch)
    if sides is None:
        return None
    if not sides:
        is_only_renamed = operation == "move" and "\nBinary " not in patch
        return text if is_only_renamed and "\nGIT binary " not in patch else None
    # Line numbers are no proof of the place, since lines may have come or gone above it.
    for old, new in reversed(sides):
        before = _before_hunk(old, new, text, is_whole_lines=True)
        if before is None:
            return None
        text = before
    return text


def _before_hunk(old: str, new: str, text: str, *, is_whole_lines: bool) -> str | None:
    """What the agent wrote may be gone, and stand by chance elsewhere. Other lines must tell."""
    if text == new:
        return old
    if _is_all_crlf(text) and "\r" not in old + new and "\n" in old + new:
        # Some agents report a CRLF file's lines with LF. Only a line's end in `new` proves it.
        if "\n" not in new[1:]:
            return None
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    lines = text.removeprefix(_BOM)
    is_all = "\n" in new and new in (lines, lines.removesuffix("\n").removesuffix("\r"))
    if is_all or any(each.strip() and _is_once_in(text, each) for each in _context(old, new)):
        return _put_back(old, new, text, is_whole_lines=is_whole_lines)
    return None


def _put_back(old: str, new: str, text: str, *, is_whole_lines: bool) -> str | None:
    """`text` with `old` in the one place that has `new`."""
    if not old or not new or not _is_once_in(text, new):
        return None
    if old != new and new in old and old in text:
        return None  # It may have been undone already.
    above, _, below = text.partition(new)
    # Otherwise the user may have typed on at either end, as in making 5 into 50.
    indent = above.removeprefix(_BOM).rpartition("\n")[2]
    starts_well = not indent or (indent.isspace() and not is_whole_lines)
    ends_well = not below or new.endswith("\n") or below.startswith(("\n", "\r\n"))
    if below and old.endswith("\n") != new.endswith("\n"):
        return None  # If that was the file's last newline, lines would be joined or parted.
    return above + old + below if starts_well and ends_well else None


def _context(old: str, new: str) -> tuple[str, str]:
    """The lines that both texts begin with, and those that both end with."""
    before, after = old.split("\n"), new.split("\n")
    # The pieces at the far end may be parts of lines.
    first = count_shared(before[:-1], after[:-1])
    last = count_shared(before[max(1, first) :][::-1], after[max(1, first) :][::-1])
    return "\n".join(before[:first]).removesuffix("\r"), "\n".join(before[len(before) - last :])


def _is_once_in(text: str, part: str) -> bool:
    return text.find(part) == text.rfind(part) >= 0


def _is_all_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")
