"""Saying the same in fewer updates: the pieces that can be joined, and the fields that can go."""

from collections.abc import Collection
from typing import Any, TypeAlias

from silo_state._acp import dialects, updates
from silo_state._acp.fields import Object
from silo_state._acp.jsonrpc import serialise
from silo_state._state.frozen import dig, merged

Path: TypeAlias = tuple[str | int, ...]

META = "_meta"
TEXT = ("content", "text")
_NAMING = ("sessionUpdate", "toolCallId", "terminalId")
# Each field whose earlier values leave no trace, and its name in an event. Others must be equal.
_OVERWRITTEN = {
    "title": "title",
    "content": "content",
    "locations": "locations",
    "rawInput": "raw_input",
    "rawOutput": "raw_output",
    "output": "output",
}
# A `_meta` larger than this is taken for output, and not for a figure that someone adds up.
_BULKY_META = 1024


def params_of(message: Any) -> Object | None:
    """The parameters, if this is an update with nothing beside it that could be lost."""
    if dig(message, "method") != updates.METHOD or "id" in message:
        return None
    params: Object = message.get("params")
    is_update = type(dig(params, "update", "sessionUpdate")) is str
    return params if is_update and params.keys() == {"sessionId", "update"} else None


def put(holder: Any, path: Path, value: object) -> Any:
    """A copy of an object or a list, with `value` at `path`."""
    copy = holder.copy()
    copy[path[0]] = put(holder[path[0]], path[1:], value) if path[1:] else value
    return copy


def may_begin_a_signal(text: str) -> bool:
    """Whether more text after this could make it read as a vendor's marker."""
    return any(start.startswith(text) for start in dialects.SIGNAL_STARTS)


def supersedes(old: Object, new: Object, changed: Collection[str]) -> bool:
    """Whether a report that has set the fields `changed` leaves no use for the one before."""
    told = old.keys() - _NAMING
    return all(key in new and _outdates(key, old[key], new[key], changed) for key in told)


def _outdates(key: str, old: Any, new: Any, changed: Collection[str]) -> bool:
    if old == new:
        return True
    if key != META:
        return _OVERWRITTEN.get(key) in changed
    if type(old) is not dict or type(new) is not dict or merged(old, new) != new:
        return False
    return _has_grown(old, new) or len(serialise(old)) > _BULKY_META


def _has_grown(old: Any, new: Any) -> bool:
    if type(old) is type(new) is dict:
        return all(key in new and _has_grown(old[key], new[key]) for key in old)
    if type(old) is type(new) is list:
        return len(old) <= len(new) and all(map(_has_grown, old, new))
    return bool(new.startswith(old) if type(old) is type(new) is str else old == new)
