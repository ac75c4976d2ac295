"""Messages that came before their session or worker was announced."""

from silo_state._protocol.dialects import worker_named_by
from silo_state._protocol.fields import Object
from silo_state._protocol.parsing import serialise


class EarlyMessages:
    def __init__(self, capacity: int) -> None:
        # Each with its size, by the id that it names.
        self.kept: dict[str, list[tuple[Object, int]]] = {}
        self._room = self._capacity = capacity

    def has(self, session_id: str) -> bool:
        return worker_named_by(session_id) in self.kept

    def keep(self, session_id: str, message: Object) -> bool:
        """Keep a message, at the cost of older sessions' if need be. Whether it fitted."""
        key, size = worker_named_by(session_id), len(serialise(message))
        while size > self._room:
            oldest = next((each for each in self.kept if each != key), None)
            if oldest is None:
                return False
            self.take(oldest)
        self._room -= size
        self.kept.setdefault(key, []).append((message, size))
        return True

    def take(self, session_id: str) -> list[Object]:
        kept = self.kept.pop(session_id, [])
        self._room += sum(size for _, size in kept)
        return [message for message, _ in kept]

    def clear(self) -> None:
        self._room = self._capacity
        self.kept.clear()
