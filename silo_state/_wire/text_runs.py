"""Joining a run of text chunks for one message, so that it is reduced once.

The result is the same as reducing each: a run begins only with a chunk that is sure to land in a
row, and any other message ends it first.
"""

from silo_state._events import Chunk
from silo_state._protocol.updates import Stream
from silo_state._wire.directory import Owner
from silo_state._wire.wire import Wire


class TextRun:
    def __init__(self, wire: Wire) -> None:
        self.stream: Stream | None = None
        self.texts: list[str] = []
        self._wire = wire
        self._owner: Owner | None = None

    def begin(self, stream: Stream, text: str) -> bool:
        """Whether the chunk was taken. It is not if someone wants to see each one."""
        session_id, _, message_id = stream
        if type(session_id) is not str or not text or text.isspace():
            return False
        if message_id is not None and not (type(message_id) is str and message_id.isascii()):
            return False
        owner = self._wire.directory.find(session_id)
        if owner is None or owner[0].recorder or owner[0].updates is not None:
            return False
        self.stream, self.texts, self._owner = stream, [text], owner
        return True

    def end(self) -> None:
        stream, owner = self.stream, self._owner
        if stream and owner:
            self.stream = self._owner = None
            conversation, lane = owner
            _, role, message_id = stream
            by_id = self._wire.version == 2
            conversation.apply_text(Chunk(lane, role, message_id, "".join(self.texts), by_id))
