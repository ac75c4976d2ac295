"""Hermes: a dispatch has no raw output, so only its text says that it went to the background."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.events import ToolCallReported

# It cuts a long result short, so this cannot be parsed as JSON.
_HANDED_OFF = '{"status": "dispatched", "mode": "background"'


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    match call.get("content"):
        case [{"content": {"text": str(result)}}] if result.startswith(_HANDED_OFF):
            report.changes["_returns_early"] = True


DIALECT = Dialect(marks={"execute"}, read_tool_call=_read_tool_call)
