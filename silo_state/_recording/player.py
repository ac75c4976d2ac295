"""Giving a recording's lines to a wire, as the live connection once gave it its messages."""

from collections.abc import Iterable, Iterator

from silo_state._events import SessionAbandoned, SessionNamed
from silo_state._limits import Limits
from silo_state._protocol import local_events
from silo_state._protocol.calls import PROMPT
from silo_state._protocol.fields import Object, dig, dig_text
from silo_state._recording.gaps import across_gaps
from silo_state._recording.lines import GAP
from silo_state._wire.session import Session
from silo_state._wire.wire import Wire


class Player:
    """Plays into `session` the one called `session_id`, or else the first that the lines name."""

    def __init__(self, limits: Limits, session: Session, session_id: str | None = None) -> None:
        self.wire, self.session = Wire(limits), session
        self.wire.follow(session)
        self._keeps_to_one_id = session_id is not None
        self._is_journal = self._has_gap = False
        if session_id is not None:
            session.apply([SessionNamed(session_id)])

    def across_gaps(self, lines: Iterable[Object]) -> Iterator[Object]:
        """The lines to `take`, one for each of these."""
        return across_gaps(lines, self.wire, self.session)

    def take(self, line: Object) -> None:
        if line is GAP:
            self._has_gap = True
        elif line.get("from") == "local":
            self._is_journal = True
        elif self._has_gap and self._is_journal and not self._keeps_to_one_id:
            self._follow_prompt(line.get("message"))
        if not (self._keeps_to_one_id and local_events.changes_session(line)):
            play(line, self.wire, self.session)

    def _follow_prompt(self, message: object) -> None:
        """A journal has one store's prompts, so they show a change of session that was lost."""
        session_id = dig_text(message, "params", "sessionId")
        if dig(message, "method") != PROMPT or not session_id:
            return
        found, _ = self.wire.router.find(session_id) or (None, None)
        if found is not self.session:
            if found:
                self.wire.router.remove(found)
            self.session.apply([SessionAbandoned(), SessionNamed(session_id)])


def play(line: Object, wire: Wire, session: Session) -> None:
    sender = line.get("from")
    if sender == "local":
        wire.from_local(session, line)
    elif sender not in ("agent", "client"):
        return
    elif "message" in line:
        batch = line["message"]
        for message in batch if type(batch) is list else [batch]:
            if sender == "agent":
                wire.from_agent(message)
            else:
                wire.from_client(message, key=line.get("key"))
    elif type(line.get("text")) is str:
        wire.from_text(sender, line["text"])
