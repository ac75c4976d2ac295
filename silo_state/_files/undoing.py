"""Taking one diff back out of a text. In any doubt the answer is `None`."""

import re
from collections import Counter
from itertools import takewhile

from silo_state._files.patches import hunks
from silo_state._state.content import Diff
from silo_state._state.secrets import MARK

_BOM = "\ufeff"
_UP_TO_A_MARK = re.compile(f"^.*{re.escape(MARK)}", re.MULTILINE)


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
    first = _common_start(before[:-1], after[:-1])
    start = max(1, len(first))
    last = _common_start(before[start:][::-1], after[start:][::-1])
    return "\n".join(first).removesuffix("\r"), "\n".join(reversed(last))


def _common_start(old: list[str], new: list[str]) -> list[str]:
    same = takewhile(lambda pair: len(set(pair)) == 1, zip(old, new, strict=False))
    return [line for line, _ in same]


def _is_once_in(text: str, part: str) -> bool:
    return text.find(part) == text.rfind(part) >= 0


def _is_all_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")
