"""One call's edits as a diff for each, and what else the wire says of those files."""

import ntpath
import posixpath
import re
from collections.abc import Sequence

from silo_state._state.ledger import Edit
from silo_state._state.reading import has_diff, outcome_of, overwriting, use_of
from silo_state._state.rows import Diff, ToolCall
from silo_state._state.value import replace
from silo_state._state.views.diffs import comparison, count_changed, hunks
from silo_state._state.views.undo import differing_lines, marks_its_place

_NUMBERED_LINE = re.compile(r"^ *\d+(?:\t|\u2192|  | ?[:|.] ?)(.*)", re.MULTILINE)
_CONTEXT = 2  # Lines.
_LINES_COMPARED = 20


def diffs_of(call: ToolCall) -> Sequence[Diff]:
    """What it is known to change. Its arguments alone count only once it has completed."""
    use = use_of(call)
    if use.diffs and has_diff(call):
        return use.diffs
    if outcome_of(call) != "completed" or call.mcp_server:
        return ()
    if use.diffs or call.kind not in ("edit", "delete"):
        return use.diffs
    # That the file was changed is all that is known.
    operation = "delete" if call.kind == "delete" else "modify"
    paths = dict.fromkeys(each.path for each in call.locations if each.path)
    return [Diff(path=path, operation=operation) for path in paths]


def read_by(call: ToolCall) -> list[str]:
    """The paths of the files that a call read."""
    if call.kind != "read":
        return []
    paths = *use_of(call).paths, *(each.path for each in call.locations)
    return [path for path in paths if path]


def with_evidence(edit: Edit, diff: Diff, call: ToolCall, seen: str | None) -> Edit:
    """`seen` is what is known of the file's text, or `None` if it may not have been there."""
    use = use_of(call)
    if diff.operation == "add" and seen is not None:
        return replace(edit, overwrites=use.file_existed is not False)
    old, new = diff.old_text, diff.new_text
    if old and new is not None and not use.replaces_all and diff.operation != "delete":
        sides = (side for each in use.patches for side, _ in hunks(each) or ())
        texts = (*use.texts_before, *sides, seen or "")
        if around := next((text for text in texts if text.count(old) == 1), None):
            return _with_lines_around(edit, old, new, around)
    return edit


def completed(edit: Edit, diff: Diff, call: ToolCall) -> Diff:
    if edit.overwrites:
        use = use_of(call)
        return overwriting(diff, use.texts_before if len(use.diffs) == 1 else ())
    if not (edit.above or edit.below):
        return diff
    old, new = (f"{edit.above}{text}{edit.below}" for text in (diff.old_text, diff.new_text))
    return replace(diff, old_text=old, new_text=new)


def lines_changed(diff: Diff) -> tuple[int, int]:
    """What `comparison` counts as added and removed. A whole file is first cut to its middle."""
    if diff.old_text is None and diff.new_text is None:
        return comparison(diff).added, comparison(diff).removed
    texts = ((text or "").replace("\r\n", "\n") for text in (diff.old_text, diff.new_text))
    old, new = (text and text.removesuffix("\n") + "\n" for text in texts)
    return count_changed(*differing_lines(old, new))


def tells_of(report: Diff, written: tuple[Diff, ...]) -> bool:
    """A report may be loose, so it is enough that it has a changed line in common with a write."""
    if report.operation not in ("add", "modify"):
        return False
    lines = (line for line in comparison(report).lines if line.startswith(("+", "-")))
    changed = [line for line in lines if line[1:].strip()][:_LINES_COMPARED]
    if not changed or not written:
        return True
    return any(
        line[1:].strip() in ((diff.new_text if line[0] == "+" else diff.old_text) or "")
        for diff in written
        for line in changed
    )


def full_path(path: str, cwd: str | None) -> str:
    """The agent's machine need not be of this one's kind."""
    if path.startswith("/"):
        return posixpath.normpath(path)
    if not cwd or ntpath.isabs(path):
        return path
    paths = posixpath if cwd.startswith("/") else ntpath
    return str(paths.normpath(paths.join(cwd, path)))


def text_read(call: ToolCall) -> str:
    """What a read gave, less the numbers that many tools put before its lines."""
    lines = _NUMBERED_LINE.findall(call.text)
    return "\n".join(lines) if lines else call.text


def _with_lines_around(edit: Edit, old: str, new: str, text: str) -> Edit:
    """`text` may be out of date. Then the lines are not found, and nothing is undone."""
    above, _, below = text.partition(old)
    lines = 1 if marks_its_place(old, new) else 1 + _CONTEXT
    above = "\n".join(above.rsplit("\n", lines)[-lines:])
    if lines > 1 or not old.endswith("\n"):
        below = "\n".join(below.split("\n", lines)[:lines]).removesuffix("\r")
    else:
        below = ""
    return replace(edit, above=above, below=below)
