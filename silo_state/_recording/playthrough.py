"""One replay of a journal, which tells what each line did and how every session ended."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from attrs import frozen

from silo_state._events import Event
from silo_state._limits import Limits
from silo_state._protocol import rewriting, updates
from silo_state._protocol.fields import Fields, Object, dig_text
from silo_state._recording.fingerprint import fingerprint
from silo_state._recording.player import Player
from silo_state._state import queries
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._wire.router import Address
from silo_state._wire.session import Session


@frozen
class Step:
    """A line, and the state around it: of its session if it is an update, else of the main one."""

    number: int
    line: Object
    address: Address
    update: Object  # Empty unless the line is an update for a known session.
    events: Sequence[Event]  # What that update means.
    before: Snapshot
    after: Snapshot

    @property
    def leaves_session(self) -> bool:
        return self.before.session_id not in (None, self.after.session_id)


class Playthrough:
    """The main session is the one that `replay` follows by default."""

    def __init__(self, lines: Iterable[Object], limits: Limits) -> None:
        self._main = Session()
        self._player = Player(limits, self._main)
        self._sessions = {self._main: None}
        self._ends_of_left_sessions: list[Snapshot] = []
        self._last_row_left: str | None = None
        lines = self._player.across_gaps(lines)
        self.steps: Iterator[Step] = (self._play(*each) for each in enumerate(lines))

    def fingerprints(self) -> list[bytes]:
        """Play what is left, and give a fingerprint of each session's end."""
        for _ in self.steps:
            pass
        ends = [*self._ends_of_left_sessions, *map(_state_of, self._sessions)]
        return [fingerprint(each) for each in ends]

    def _play(self, number: int, line: Object) -> Step:
        wire = self._player.wire
        address: Address = self._main, None
        update: Object = {}
        events: Sequence[Event] = ()
        params = rewriting.params_of(line.get("message")) if line.get("from") == "agent" else None
        if params and (found := wire.router.find(dig_text(params, "sessionId"))):
            address, update = found, params["update"]
            events = updates.decode(Fields(update, []), address[1], wire.version)
        session = address[0]
        self._sessions[session] = None
        before = _state_of(session)
        self._player.take(line)
        step = Step(number, line, address, update, events, before, _state_of(session))
        if step.leaves_session:
            self._keep_end(before)
        return step

    def _keep_end(self, state: Snapshot) -> None:
        """Keep only this session's share, since the state has all the earlier ones' rows too."""
        rows = [*takewhile(lambda row: row.key != self._last_row_left, reversed(state.transcript))]
        if rows:
            self._last_row_left = rows[0].key
        for subagent_id in state.delegations:
            if queries.worker_record(state, subagent_id):
                rows += rows_of(state, subagent_id)
        self._ends_of_left_sessions.append(
            Snapshot(title=state.title, usage=state.usage, commands=state.commands, transcript=rows)
        )


def _state_of(session: Session) -> Snapshot:
    session.snapshot()  # It may still be joining text.
    return session.state
