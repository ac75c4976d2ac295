"""Joining chunks that differ only in their text, so that a batch of them is reduced as one."""

from silo_state._events import Chunk
from silo_state._protocol.fields import Object
from silo_state._protocol.updates import text_continuing
from silo_state._state.edits import replace
from silo_state._state.ledger import WorkerId


class TextRun:
    """It begins with an update that was decoded to `chunk`, and has been reduced."""

    def __init__(self, update: Object, worker: WorkerId, chunk: Chunk) -> None:
        self._update, self._worker, self._chunk = update, worker, chunk
        self._pieces: list[str] = []

    def join(self, update: Object, worker: WorkerId) -> bool:
        text = text_continuing(self._update, update) if worker == self._worker else None
        if text:
            self._pieces.append(text)
        return text is not None

    def take(self) -> Chunk | None:
        """The text that has been joined since the last time, if any."""
        text, self._pieces = "".join(self._pieces), []
        return replace(self._chunk, content=text) if text else None
