"""Hermes: a dispatch has no raw input or output, so its title and text say what it started."""

import re

from silo_state._events import ToolCallReported
from silo_state._protocol.dialects.dialect import Dialect
from silo_state._protocol.fields import Object, dig_text

_BATCH_TITLE = re.compile(r"delegate batch \((\d{1,3}) tasks\)")
# It cuts a long result short, so this cannot be parsed as JSON.
_HANDED_OFF = '{"status": "dispatched", "mode": "background"'


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    if batch := _BATCH_TITLE.fullmatch(dig_text(call, "title") or ""):
        report.changes["_tasks_listed"] = int(batch[1])
    match call.get("content"):
        case [{"content": {"text": str(result)}}] if result.startswith(_HANDED_OFF):
            report.changes["_returns_early"] = True


DIALECT = Dialect(marks={"execute"}, read_tool_call=_read_tool_call)
