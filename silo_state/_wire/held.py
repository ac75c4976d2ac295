"""Updates for a session that has not been announced yet, kept within a bound until it is."""

from silo_state._protocol.fields import Object
from silo_state._protocol.parsing import serialise


class HeldUpdates:
    def __init__(self, capacity: int) -> None:
        self._sessions: dict[str, list[tuple[Object, int]]] = {}
        self._room = capacity

    def __contains__(self, session_id: str) -> bool:
        return session_id in self._sessions

    def hold(self, session_id: str, message: Object) -> bool:
        """Keep an update, at the cost of older sessions' if need be. Whether it fitted."""
        size = len(serialise(message))
        while size > self._room:
            oldest = next((each for each in self._sessions if each != session_id), None)
            if oldest is None:
                return False
            self.release(oldest)
        self._room -= size
        self._sessions.setdefault(session_id, []).append((message, size))
        return True

    def release(self, session_id: str) -> list[Object]:
        held = self._sessions.pop(session_id, [])
        self._room += sum(size for _, size in held)
        return [message for message, _ in held]

    def clear(self) -> None:
        for session_id in list(self._sessions):
            self.release(session_id)
