"""Which session, and which of its workers, an id belongs to; and what came before it was known.

A live wire knows its sessions. One that only watches finds them in the traffic: its `follower`
takes the first, and the others are folded too, so that their workers are recognised.
"""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from silo_state._acp.dialects import AddressedParams, worker_named_by
from silo_state._acp.fields import Object
from silo_state._acp.jsonrpc import serialise
from silo_state._acp.session import Session
from silo_state._state import queries
from silo_state._state.events import SessionNamed
from silo_state._state.frozen import dig_text
from silo_state._state.ledger import WorkerId
from silo_state._state.snapshot import Snapshot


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


Address: TypeAlias = tuple[Session, WorkerId]


class Router:
    def __init__(self, capacity: int) -> None:
        self.sessions: dict[Session, None] = {}
        self.follower: Session | None = None
        # The caller of each `session/new` that is on its way.
        self.being_made: list[Session | None] = []
        # Sessions that were left at work, and that the agent has not yet closed.
        self.left_at_work: set[str] = set()
        # Where each id was last found. The states have the last word.
        self._last_found: dict[str | None, Address] = {}
        self._retired: set[str] = set()
        self.early = EarlyMessages(capacity)

    def find(self, session_id: str | None) -> Address | None:
        if address := self._last_found.get(session_id):
            session, worker = address
            if worker is None and session.state.session_id == session_id:
                return address
            if worker and queries.worker_record(session.state, worker):
                return address
        return self._search(session_id) if session_id else None

    def _search(self, session_id: str) -> Address | None:
        worker = worker_named_by(session_id)
        matches: list[Address] = [(each, None) for each in self.sessions if each.id == session_id]
        matches += [
            (each, worker) for each in self.sessions if queries.wire_id_of(each.state, worker)
        ]
        if not matches:
            return None
        self._last_found[session_id] = matches[0]
        return matches[0]

    def claim(self, session_id: str | None, *, is_opening: bool = False) -> Address | None:
        """Like `find`, but a watcher learns of the session from this mention."""
        address = self.find(session_id)
        if address or not self.follower or not session_id:
            return address
        if not self.follower.id and (is_opening or not self.being_made):
            session = self.follower
        elif is_opening:
            session = Session()
            self.sessions[session] = None
        else:
            return None
        session.apply([SessionNamed(session_id)])
        return session, None

    def alive(self) -> list[Session]:
        return [each for each in self.sessions if not queries.has_ended(each.state)]

    def likely_sessions(self, params: Object, worker_name: str | None = None) -> list[Session]:
        """The sessions that a message which names none may be about, by the best clue it has."""
        call_id, found = dig_text(params, "toolCallId"), self.alive()
        clues: list[Callable[[Snapshot], bool]] = [
            lambda state: queries.find_call(state, None, call_id) is not None,
            queries.is_in_turn,
        ]
        if worker_name:
            clues.append(lambda s: queries.dispatch_awaiting(s, None, worker_name) is not None)
        for fits in clues:
            found = [each for each in found if fits(each.state)] or found
        return found

    def addresses_of(self, addressed: AddressedParams) -> list[Address]:
        """Whom a vendor's message is for. If that is in doubt, it is for nobody."""
        if addressed.is_for_all_with_workers:
            return [(s, None) for s in self.sessions if s.state.delegation_counts.outstanding]
        if addressed.session_id:
            return list(filter(None, [self.claim(addressed.session_id)]))
        if address := self.find(addressed.worker):
            return [address]
        likely = self.likely_sessions(addressed.params, addressed.worker_name)
        if len(likely) != 1 or self.is_retired(addressed.worker):
            return []
        # While a closed tab may still be at work, the session must be expecting this.
        state = likely[0].state
        is_expected = queries.find_call(state, None, dig_text(addressed.params, "toolCallId")) or (
            addressed.worker
            and queries.dispatch_awaiting(state, None, addressed.worker_name) is not None
        )
        return [(likely[0], None)] if is_expected or not self.left_at_work else []

    def audience(self, session_id: str | None) -> list[Address]:
        """Where to show a request for the user."""
        if address := self.claim(session_id):
            return [] if queries.has_ended(address[0].state) else [address]
        alive = self.alive()
        # A stranger is taken for the only session's worker, unless it may be a closed tab's.
        is_in_doubt = self.left_at_work or any(
            each and each not in alive for each in self.being_made
        )
        if len(alive) != 1 or is_in_doubt or self.is_retired(session_id):
            return []
        return [(alive[0], session_id and worker_named_by(session_id))]

    def was_found(self, session_id: str) -> bool:
        return session_id in self._last_found

    def remove(self, session: Session) -> None:
        del self.sessions[session]
        self._last_found.clear()

    def retire(self, session_ids: Iterable[str]) -> None:
        """Remember sessions and workers that are over, so that no other shows their stragglers."""
        for each in session_ids:
            self._retired.add(each)
            self.early.take(each)

    def is_retired(self, session_id: str | None) -> bool:
        return session_id is not None and worker_named_by(session_id) in self._retired

    def end_connection(self) -> None:
        for kept in (self.being_made, self.left_at_work, self._retired, self.early):
            kept.clear()
        if follower := self.follower:
            self.sessions = {follower: None}
            self._last_found = {k: at for k, at in self._last_found.items() if at[0] is follower}
