"""What an editing tool's own arguments and result say, for a call whose diff does not."""

import re
from collections.abc import Iterator, Mapping

from silo_state._protocol.fields import dig, dig_text
from silo_state._state.content import Diff
from silo_state._state.frozen import Json
from silo_state._state.rows import ToolCall

_PATH = ("file_path", "filePath", "path")
_OLD = ("old_string", "oldString", "old_str", "old_text", "oldText")
_NEW = ("new_string", "newString", "new_str", "new_text", "newText")
_WHOLE = ("content", "file_text")
_EXISTED = ("exists", "existed", "fileexists", "fileexisted")
_BEFORE = ("previouscontent", "originalcontent", "originalfile", "oldcontent", "before")
_CREATED = re.compile(r"File created|Created file")
_OVERWRITTEN = re.compile(r"The file .* has been updated|Updated |(Successfully o|O)verwr[io]t")
_NUMBERED_LINE = re.compile(r"^ *\d+(?:\t|\u2192|  | ?[:|.] ?)(.*)", re.MULTILINE)


def diff_in_arguments(call: ToolCall) -> Diff | None:
    path = _text(call.raw_input, _PATH)
    old, new = _text(call.raw_input, _OLD), _text(call.raw_input, _NEW)
    if path and old is not None and new is not None:
        return Diff(path=path, old_text=old, new_text=new)
    if path and (whole := _text(call.raw_input, _WHOLE)) is not None:
        operation = "add" if file_existed(call) is False else "modify"
        return Diff(path=path, new_text=whole, operation=operation)
    return None


def file_existed(call: ToolCall) -> bool | None:
    """Whether the file was there before the call wrote it, if the result says."""
    flags = [each for each in _in_result(call, _EXISTED) if isinstance(each, bool)]
    words = [call.raw_output, call.text, *_in_result(call, ("message", "output", "result", "text"))]
    said = [each for each in words if isinstance(each, str)]
    if any(flags) or any(texts_before(call)) or any(map(_OVERWRITTEN.match, said)):
        return True
    return False if flags or any(map(_CREATED.match, said)) else None


def texts_before(call: ToolCall) -> list[str]:
    """The file's whole text before the call, wherever the result has it."""
    return [each for each in _in_result(call, _BEFORE) if isinstance(each, str)]


def patches_in(call: ToolCall) -> list[str]:
    """What may be a patch of the edit, in the result."""
    found = _in_result(call, ("diff", "patch", "filediff", "detailedcontent"))
    return [each for each in found if isinstance(each, str)]


def replaces_all(call: ToolCall) -> bool:
    return any(dig(call.raw_input, key) for key in ("replace_all", "replaceAll"))


def paths_in(call: ToolCall) -> list[str]:
    paths = (_text(call.raw_input, _PATH), *(each.path for each in call.locations))
    return [path for path in paths if path]


def text_read(call: ToolCall) -> str:
    """What a read gave, less the numbers that many tools put before its lines."""
    lines = _NUMBERED_LINE.findall(call.text)
    return "\n".join(lines) if lines else call.text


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
