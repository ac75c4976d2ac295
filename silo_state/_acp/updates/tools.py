"""Reports on tool calls."""

from collections.abc import Callable

from silo_state._acp import dialects
from silo_state._acp.fields import Fields, Object
from silo_state._acp.updates.content import tool_content
from silo_state._state.clues import parent_call
from silo_state._state.events import Event, ToolCallReported
from silo_state._state.frozen import NO_JSON
from silo_state._state.ledger import WorkerId
from silo_state._state.reading import plain_path
from silo_state._state.rows import Location


def tool_call(
    call: Fields, worker: WorkerId, *, announced: bool = False, null_clears: bool = False
) -> list[Event]:
    """The report on the call, followed by whatever else a vendor put in it."""
    tool_call_id = call.required_text("toolCallId")
    if tool_call_id is None:
        return []
    changes: Object = {}
    if "_meta" in call.raw and (parent := parent_call(call.raw["_meta"])):
        changes["parent_tool_call_id"] = parent
    for key, value in call.raw.items():
        if key in _FIELDS:
            name, read, cleared = _FIELDS[key]
            if value is None:
                if null_clears:
                    changes[name] = cleared
            elif (value := read(call, key)) is not None:
                changes[name] = value
    report = ToolCallReported(worker, tool_call_id, changes, announced, patches_meta=null_clears)
    return dialects.read_tool_call(call.raw, report)


def _as_sent(call: Fields, key: str) -> object:
    return call.raw[key]


def _meta(call: Fields, key: str) -> object:
    return (call.raw[key] or None) if type(call.raw[key]) is dict else None


def _locations(call: Fields, key: str) -> tuple[Location, ...] | None:
    listed = call.children(key)
    if listed is None:
        return None
    return tuple(
        Location(path=plain_path(path), line=each.integer("line"))
        for each in listed
        if (path := each.required_text("path")) is not None
    )


_FIELDS: dict[str, tuple[str, Callable[[Fields, str], object], object]] = {
    "title": ("title", Fields.text, ""),
    "name": ("name", Fields.text, None),
    "kind": ("kind", Fields.text, None),
    "status": ("status", Fields.text, "pending"),
    "content": ("content", tool_content, ()),
    "locations": ("locations", _locations, ()),
    "rawInput": ("raw_input", _as_sent, None),
    "rawOutput": ("raw_output", _as_sent, None),
    "_meta": ("meta", _meta, NO_JSON),
    "capabilities": ("can_cancel", lambda call, key: call.child(key).has("cancel"), False),
}
