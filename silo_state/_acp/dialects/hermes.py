"""Hermes: only a dispatch's text says that it went to the background; a summary is a message."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.events import Chunk, CompactionReported, Event, ToolCallReported
from silo_state._state.frozen import dig

# It cuts a long result short, so this cannot be parsed as JSON.
_HANDED_OFF = '{"status": "dispatched", "mode": "background"'


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    match call.get("content"):
        case [{"content": {"text": str(result)}}] if result.startswith(_HANDED_OFF):
            report.changes["_returns_early"] = True


def _read_chunk(chunk: Chunk) -> list[Event] | None:
    marks = ("compactionSummary", "containsCompactionSummary")
    if not isinstance(chunk.content, str) or not any(dig(chunk.meta, "hermes", m) for m in marks):
        return None
    done = {"status": "completed"}
    return [CompactionReported(chunk.worker, "summary", done, chunk.content, replaces_rows=True)]


DIALECT = Dialect(
    marks={"execute", "hermes"}, read_tool_call=_read_tool_call, read_chunk=_read_chunk
)
