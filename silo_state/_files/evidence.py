"""What else the wire says of a file: that it was there, and which lines lay around an edit."""

import ntpath
import posixpath
from weakref import WeakKeyDictionary

from silo_state._files.call_diffs import diffs_of, overwriting
from silo_state._files.patches import hunks
from silo_state._files.undoing import marks_its_place
from silo_state._protocol import edit_arguments
from silo_state._state.content import Diff
from silo_state._state.edits import replace
from silo_state._state.rows import ToolCall

_CONTEXT = 2  # Lines.
# `changed_files` goes through the whole session each time, and a read can be long.
_texts_read: WeakKeyDictionary[ToolCall, str] = WeakKeyDictionary()


class Evidence:
    """It is shown a session's calls in order."""

    def __init__(self, cwd: str | None) -> None:
        self._cwd = cwd
        # For each file that is known to be there, its last read or what is known of its text.
        self._seen: dict[str, ToolCall | str] = {}

    def edits_in(self, call: ToolCall) -> list[Diff]:
        if call.kind == "read":
            for path in edit_arguments.paths_in(call):
                self._seen[full_path(path, self._cwd)] = call
        return [self._completed(diff, call) for diff in diffs_of(call)]

    def _completed(self, diff: Diff, call: ToolCall) -> Diff:
        path = full_path(diff.path, self._cwd)
        seen = self._seen.pop(path, None)
        if diff.operation == "move" and diff.old_path:
            seen = self._seen.pop(full_path(diff.old_path, self._cwd), None)
        if diff.operation == "delete":
            return diff
        if isinstance(seen, ToolCall):
            seen = _text_read(seen)
        old, new = diff.old_text, diff.new_text or ""
        self._seen[path] = seen.replace(old, new) if old and seen and old in seen else new
        if diff.operation == "add" and seen is not None:
            return diff if edit_arguments.file_existed(call) is False else overwriting(diff, call)
        if old and diff.new_text is not None and not edit_arguments.replaces_all(call):
            patches = (hunks(each) or () for each in edit_arguments.patches_in(call))
            sides = (side for sides in patches for side, _ in sides)
            texts = (*edit_arguments.texts_before(call), *sides, seen or "")
            if around := next((text for text in texts if text.count(old) == 1), None):
                return _with_lines_around(diff, old, new, around)
        return diff


def full_path(path: str, cwd: str | None) -> str:
    """The agent's machine need not be of this one's kind."""
    if path.startswith("/"):
        return posixpath.normpath(path)
    if not cwd or ntpath.isabs(path):
        return path
    paths = posixpath if cwd.startswith("/") else ntpath
    return str(paths.normpath(paths.join(cwd, path)))


def _text_read(call: ToolCall) -> str:
    if (text := _texts_read.get(call)) is None:
        text = _texts_read[call] = edit_arguments.text_read(call)
    return text


def _with_lines_around(diff: Diff, old: str, new: str, text: str) -> Diff:
    """`text` may be out of date. Then the lines are not found, and nothing is undone."""
    above, _, below = text.partition(old)
    lines = 1 if marks_its_place(old, new) else 1 + _CONTEXT
    above = "\n".join(above.rsplit("\n", lines)[-lines:])
    if lines > 1 or not old.endswith("\n"):
        below = "\n".join(below.split("\n", lines)[:lines]).removesuffix("\r")
    else:
        below = ""
    return replace(diff, old_text=above + old + below, new_text=above + new + below)
