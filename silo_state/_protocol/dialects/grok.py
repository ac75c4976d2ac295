"""Grok: reminders to the model, which it sends as the user's words."""

from silo_state._events import Chunk, Event, UnseenChunk
from silo_state._protocol.dialects.dialect import Dialect
from silo_state._protocol.fields import dig


def _read_chunk(chunk: Chunk) -> list[Event] | None:
    is_hidden = dig(chunk.meta, "hideFromScrollback") is True
    return [UnseenChunk(chunk.worker, chunk.role)] if is_hidden else None


DIALECT = Dialect(marks={"hideFromScrollback"}, read_chunk=_read_chunk)
