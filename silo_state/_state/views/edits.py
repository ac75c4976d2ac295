"""One call's edits as a diff for each, and what else the wire says of those files."""

import ntpath
import posixpath
import re
from collections.abc import Iterator, Mapping
from weakref import WeakKeyDictionary

from silo_state._state.frozen import Json, dig, dig_text
from silo_state._state.rows import Diff, ToolCall
from silo_state._state.value import patch, replace
from silo_state._state.views.diffs import file_patches, hunks, names_in
from silo_state._state.views.undo import marks_its_place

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
# `changed_files` goes through the whole session each time, and a read can be long.
_texts_read: WeakKeyDictionary[ToolCall, str] = WeakKeyDictionary()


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
    parts: list[str] = []
    for diff in diffs:
        if diff.patch:
            parts = file_patches(diff.patch)
        own = _part_for(diff.path, parts) if diff.new_text is None else None
        if own:
            parts.remove(own)
        elif diff.patch and len(diffs) == len(parts) == 1:
            own = diff.patch
        found.append(patch(diff, patch=own))
    return found


def _part_for(path: str, parts: list[str]) -> str | None:
    """A patch may name a file from any folder above it, so the longest name that fits wins."""
    path = "/" + path.replace("\\", "/")
    fitting = [
        (len(name), part)
        for part in parts
        for name in names_in(part)
        if path.endswith("/" + name.replace("\\", "/").lstrip("/"))
    ]
    return max(fitting, key=lambda fit: fit[0])[1] if fitting else None


class Evidence:
    """It is shown a session's calls in order."""

    def __init__(self, cwd: str | None) -> None:
        self._cwd = cwd
        # For each file that is known to be there, its last read or what is known of its text.
        self._seen: dict[str, ToolCall | str] = {}

    def edits_in(self, call: ToolCall) -> list[Diff]:
        if call.kind == "read":
            paths = _text(call.raw_input, _PATH), *(each.path for each in call.locations)
            for path in filter(None, paths):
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
            return diff if _file_existed(call) is False else _overwriting(diff, call)
        replaces_all = any(dig(call.raw_input, key) for key in ("replace_all", "replaceAll"))
        if old and diff.new_text is not None and not replaces_all:
            patches = (hunks(each) or () for each in _texts_in(call, _PATCH))
            sides = (side for sides in patches for side, _ in sides)
            texts = (*_texts_in(call, _BEFORE), *sides, seen or "")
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
    """What a read gave, less the numbers that many tools put before its lines."""
    if call not in _texts_read:
        lines = _NUMBERED_LINE.findall(call.text)
        _texts_read[call] = "\n".join(lines) if lines else call.text
    return _texts_read[call]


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
