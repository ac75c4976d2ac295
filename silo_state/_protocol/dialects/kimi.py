"""Kimi Code: a swarm of workers, and notes to the model that it replays as the user's words."""

from silo_state._events import Chunk, Event, ToolCallReported, UnseenChunk
from silo_state._protocol.dialects.dialect import Dialect
from silo_state._protocol.fields import Object, dig, dig_text

_SWARM_TITLES = ("AgentSwarm", "Launching agent swarm: ")
_NOTE_STARTS = ("<system-reminder>\n", '<notification id="task:')
_NOTE_ENDS = ("\n</system-reminder>", "\n</notification>")


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    items = dig(call, "rawInput", "items")
    if type(items) is list and items and (dig_text(call, "title") or "").startswith(_SWARM_TITLES):
        report.changes.update({"_starts_worker": True, "_tasks_listed": len(items)})


def _read_chunk(chunk: Chunk) -> list[Event] | None:
    is_note = chunk.role == "user" and str(chunk.content).endswith(_NOTE_ENDS)
    return [UnseenChunk(chunk.worker, chunk.role)] if is_note else None


DIALECT = Dialect(
    marks={"prompt_template"},
    text_marks=_NOTE_STARTS,
    read_chunk=_read_chunk,
    read_tool_call=_read_tool_call,
)
