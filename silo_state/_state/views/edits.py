"""One call's edits as a diff for each, and what else the wire says of those files."""

import ntpath
import posixpath
import re
from collections.abc import Iterator, Mapping

from silo_state._state.frozen import Json, dig, dig_text
from silo_state._state.ledger import Edit
from silo_state._state.rows import Diff, ToolCall
from silo_state._state.value import patch, replace
from silo_state._state.views.diffs import comparison, count_changed, file_patches, hunks, names_in
from silo_state._state.views.undo import differing_lines, marks_its_place

_PATH = ("file_path", "filePath", "path")
_OLD = ("old_string", "oldString", "old_str", "old_text", "oldText")
_NEW = ("new_string", "newString", "new_str", "new_text", "newText")
_WHOLE = ("content", "file_text")
_EXISTED = ("exists", "existed", "fileexists", "fileexisted")
_BEFORE = ("previouscontent", "originalcontent", "originalfile", "oldcontent", "before")
_PATCH = ("diff", "patch", "filediff", "detailedcontent")
_CREATED = re.compile(r"File created|Created file")
_OVERWRITTEN = re.compile(r"The file .* has been updated|Updated |(Successfully o|O)verwr[io]t")
_NUMBERED_LINE = re.compile(r"^ *\d+(?:\t|\u2192|  | ?[:|.] ?)(.*)", re.MULTILINE)
_CONTEXT = 2  # Lines.
_LINES_COMPARED = 20


def _diff_in_arguments(call: ToolCall) -> Diff | None:
    path = _text(call.raw_input, _PATH)
    old, new = _text(call.raw_input, _OLD), _text(call.raw_input, _NEW)
    if path and old is not None and new is not None:
        return Diff(path=path, old_text=old, new_text=new)
    if path and (whole := _text(call.raw_input, _WHOLE)) is not None:
        operation = "add" if _file_existed(call) is False else "modify"
        return Diff(path=path, new_text=whole, operation=operation)
    return None


def _file_existed(call: ToolCall) -> bool | None:
    """Whether the file was there before the call wrote it, if the result says."""
    flags = [each for each in _in_result(call, _EXISTED) if isinstance(each, bool)]
    words = [call.raw_output, call.text, *_in_result(call, ("message", "output", "result", "text"))]
    said = [each for each in words if isinstance(each, str)]
    if any(flags) or any(_texts_in(call, _BEFORE)) or any(map(_OVERWRITTEN.match, said)):
        return True
    return False if flags or any(map(_CREATED.match, said)) else None


def _texts_in(call: ToolCall, names: tuple[str, ...]) -> list[str]:
    return [each for each in _in_result(call, names) if isinstance(each, str)]


def _in_result(call: ToolCall, names: tuple[str, ...]) -> Iterator[Json]:
    """The values of these keys at any depth, in snake case or camel case."""
    stack: list[Json] = [call.meta, call.raw_output]
    while stack:
        value = stack.pop()
        if isinstance(value, Mapping):
            yield from (value[key] for key in value if key.replace("_", "").lower() in names)
            stack += value.values()
        elif isinstance(value, tuple | list):
            stack += value


def _text(arguments: Json, spellings: tuple[str, ...]) -> str | None:
    texts = (dig_text(arguments, key) for key in spellings)
    return next((text for text in texts if text is not None), None)


def diffs_of(call: ToolCall) -> list[Diff]:
    diffs = [each for each in call.content if isinstance(each, Diff) and each.path]
    if diffs:
        return [_with_operation(each, call) for each in _with_own_patches(diffs)]
    if call.status != "completed" or call.kind not in ("edit", "delete"):
        return []
    if call.kind == "edit" and (diff := _diff_in_arguments(call)):
        return [_with_operation(diff, call)]
    # That the file was changed is all that is known.
    operation = "delete" if call.kind == "delete" else "modify"
    paths = dict.fromkeys(each.path for each in call.locations if each.path)
    return [Diff(path=path, operation=operation) for path in paths]


def _overwriting(diff: Diff, call: ToolCall) -> Diff:
    """A diff that looks like a new file's, for a file that was there."""
    new = diff.new_text
    if new is None and (sides := hunks(diff.patch or "")):
        new = "".join(added for _, added in sides)
    is_only_diff = sum(isinstance(each, Diff) for each in call.content) <= 1
    texts = _texts_in(call, _BEFORE) if is_only_diff else []
    return Diff(path=diff.path, old_text=texts[0] if texts else None, new_text=new)


def _with_operation(diff: Diff, call: ToolCall) -> Diff:
    """Version 1 has no word for it, so agents tell it by a text that is empty or absent."""
    if diff.patch is not None:
        return diff
    if call.kind == "delete" and not diff.new_text:
        return patch(diff, operation="delete")
    if diff.old_text or diff.new_text is None or diff.operation not in ("add", "modify"):
        return diff
    if _file_existed(call):
        return _overwriting(diff, call)
    return patch(diff, operation="add") if diff.old_text == "" else diff


def _with_own_patches(diffs: list[Diff]) -> list[Diff]:
    """A patch of several files comes on the first of their diffs."""
    found: list[Diff] = []
    parts: dict[int, str] = {}
    named: dict[str, list[int]] = {}
    for diff in diffs:
        if diff.patch:
            parts, named = dict(enumerate(file_patches(diff.patch))), {}
            for number, part in parts.items():
                for name in names_in(part):
                    named.setdefault(name.replace("\\", "/").lstrip("/"), []).append(number)
        names = _names_for(diff.path) if diff.new_text is None else ()
        own = next(
            (parts.pop(n) for name in names for n in named.get(name, ()) if n in parts), None
        )
        if not own and diff.patch and len(diffs) == len(parts) == 1:
            own = diff.patch
        found.append(patch(diff, patch=own))
    return found


def _names_for(path: str) -> Iterator[str]:
    """A patch may name a file from any folder above it. The longest name comes first."""
    steps = path.replace("\\", "/").split("/")
    return ("/".join(steps[start:]) for start in range(len(steps)))


def read_by(call: ToolCall) -> list[str]:
    """The paths of the files that a call read."""
    if call.kind != "read":
        return []
    paths = _text(call.raw_input, _PATH), *(each.path for each in call.locations)
    return [path for path in paths if path]


def with_evidence(edit: Edit, diff: Diff, call: ToolCall, seen: str | None) -> Edit:
    """`seen` is what is known of the file's text, or `None` if it may not have been there."""
    if diff.operation == "add" and seen is not None:
        return replace(edit, overwrites=_file_existed(call) is not False)
    old, new = diff.old_text, diff.new_text
    replaces_all = any(dig(call.raw_input, key) for key in ("replace_all", "replaceAll"))
    if old and new is not None and not replaces_all and diff.operation != "delete":
        patches = (hunks(each) or () for each in _texts_in(call, _PATCH))
        sides = (side for sides in patches for side, _ in sides)
        texts = (*_texts_in(call, _BEFORE), *sides, seen or "")
        if around := next((text for text in texts if text.count(old) == 1), None):
            return _with_lines_around(edit, old, new, around)
    return edit


def completed(edit: Edit, diff: Diff, call: ToolCall) -> Diff:
    if edit.overwrites:
        return _overwriting(diff, call)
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
