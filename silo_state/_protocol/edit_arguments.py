"""What an editing tool's own arguments and result say, for a call whose diff does not."""

import re

from silo_state._protocol.fields import dig, dig_text
from silo_state._state.content import Diff
from silo_state._state.frozen import Json
from silo_state._state.rows import ToolCall

_PATH = ("file_path", "filePath", "path")
_OLD = ("old_string", "oldString", "old_str", "old_text", "oldText")
_NEW = ("new_string", "newString", "new_str", "new_text", "newText")
_WHOLE = ("content", "file_text")
_CREATED = re.compile(r"File created|Created file")
_OVERWRITTEN = re.compile(r"The file .* has been updated")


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
    result = call.raw_output
    if isinstance(result, str):
        if _CREATED.match(result):
            return False
        return True if _OVERWRITTEN.match(result) else None
    exists = dig(result, "metadata", "exists")
    return exists if isinstance(exists, bool) else None


def _text(arguments: Json, spellings: tuple[str, ...]) -> str | None:
    texts = (dig_text(arguments, key) for key in spellings)
    return next((text for text in texts if text is not None), None)
