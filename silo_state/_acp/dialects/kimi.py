"""Kimi Code: notes to the model that it replays as the user's words."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._state.events import Chunk, Event, UnseenChunk

_NOTE_STARTS = ("<system-reminder>\n", '<notification id="task:')
_NOTE_ENDS = ("\n</system-reminder>", "\n</notification>")


def _read_chunk(chunk: Chunk) -> list[Event] | None:
    is_note = chunk.role == "user" and str(chunk.content).endswith(_NOTE_ENDS)
    return [UnseenChunk(chunk.worker, chunk.role)] if is_note else None


DIALECT = Dialect(
    text_marks=_NOTE_STARTS,
    read_chunk=_read_chunk,
)
