"""Taking one diff back out of a text. In any doubt the answer is `None`."""

from silo_state._files.patches import hunks
from silo_state._state.content import Diff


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
    # With no new text, nothing marks the place, and a hunk would not tell of a last newline.
    if old is None or not new:
        return None
    if "\n" in old and "\r" not in old and "\n" not in text and not old.endswith("\n"):
        return None  # A hunk has LF whatever the file had, and no line is left to tell by.
    return old if text == new else _put_back(old, new, text)


def _before_patch(patch: str, operation: str, text: str) -> str | None:
    sides = hunks(patch)
    if sides is None:
        return None
    if not sides:
        is_only_renamed = operation == "move" and "\nBinary " not in patch
        return text if is_only_renamed and "\nGIT binary " not in patch else None
    for old, new in reversed(sides):
        before = old if text == new else _put_lines_back(old, new, text)
        if before is None:
            return None
        text = before
    return text


def _put_lines_back(old: str, new: str, text: str) -> str | None:
    """Line numbers are no proof of the place, since lines may have come or gone above it."""
    if not old or not new:
        return None
    reaches_the_end = not (old.endswith("\n") and new.endswith("\n"))
    if reaches_the_end and not text.endswith(new):
        return None
    # A newline in front makes the hunk match only from the start of a line.
    newline = "\r\n" if _is_all_crlf(text) else "\n"
    start = newline if "\r" in old + new else "\n"
    before = _put_back(start + old, start + new, newline + text)
    return None if before is None else before.removeprefix(newline)


def _put_back(old: str, new: str, text: str) -> str | None:
    """`text` with `old` in the one place that has `new`."""
    if _is_all_crlf(text) and "\r" not in old + new and "\n" in old + new:
        # Some agents report a CRLF file's lines with LF. Only a line's end in `new` proves it.
        if "\n" not in new[1:]:
            return None
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    start = text.find(new)
    if not old or start < 0 or start != text.rfind(new):
        return None
    if old != new and new in old and old in text:
        return None  # It may have been undone already.
    return text[:start] + old + text[start + len(new) :]


def _is_all_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")
