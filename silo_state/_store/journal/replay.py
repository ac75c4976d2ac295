"""Giving a recording's lines to a wire, as the live connection once gave it its messages."""

import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

from silo_state._acp import jsonrpc, local_events, rewriting
from silo_state._acp.calls import INITIALIZE, PROMPT
from silo_state._acp.fields import Object
from silo_state._acp.session import Extension, Session
from silo_state._acp.wire import Wire
from silo_state._state import queries
from silo_state._state.errors import Failure, RecordingError
from silo_state._state.events import Opened, OpenFailed, SessionAbandoned, SessionNamed
from silo_state._state.frozen import dig, dig_text
from silo_state._state.rows import Message
from silo_state._state.settings import Limits
from silo_state._state.snapshot import Snapshot
from silo_state._store.journal.lines import GAP, Lines, as_lines, empty_file

_log = logging.getLogger("silo_state")


def replay(
    path: str | os.PathLike[str] | Sequence[Mapping[str, object]],
    *,
    session_id: str | None = None,
    limits: Limits | None = None,
    extensions: Mapping[str, Extension] | None = None,
) -> Iterator[Snapshot]:
    """Yield the snapshot after each line of a recording or journal. The last is its end state.

    - `path` may be a list of entries instead, each a dictionary as a line holds it.
    - `session_id` picks one of several sessions. The default is the first.
    - `limits` and `extensions` are as for a `SessionStore`. What an extension raises is logged.

    A damaged line is skipped, with a warning in the log.

    The work is done by the thread that iterates, which may be any. Iterating raises
    `RecordingError` for what cannot be read, is not a recording, or has no such session.
    """
    limits = limits or Limits()
    lines: Iterable[tuple[int, Object]]
    if isinstance(path, str | bytes | os.PathLike):
        name, lines = os.fsdecode(path), numbered(path, limits)
    else:
        name = "The list"
        lines = enumerate(Lines(as_lines(path, name), name, limits), 1)
    for _, _, snapshot in steps(lines, name, Player(limits, Session(extensions), session_id)):
        yield snapshot


def steps(
    lines: Iterable[tuple[int, Object]], name: str, player: "Player"
) -> Iterator[tuple[int, Object, Snapshot]]:
    """Each line with its number, and the snapshot after it."""
    session, session_id = player.session, player.session_id
    waiting: deque[tuple[int, Object]] = deque()  # After damage, lines are read ahead.

    def noted() -> Iterator[Object]:
        for number, line in lines:
            waiting.append((number, line))
            yield line

    for line in across_gaps(noted(), player):
        player.take(line)
        while session.faults:
            _log.error("An extension raised.", exc_info=session.faults.pop(0))
        yield *waiting.popleft(), session.snapshot()
    if session_id is not None and not player.wire.router.was_found(session_id):
        raise RecordingError(f"{name} has no session {session_id!r}.")


def read(path: str | os.PathLike[str], limits: Limits) -> Iterator[Object]:
    return (line for _, line in numbered(path, limits))


def numbered(path: str | os.PathLike[str], limits: Limits) -> Iterator[tuple[int, Object]]:
    """What the file's lines hold, each with the number that an editor gives it."""
    name, is_empty, number = os.fspath(path), True, 0
    try:
        with open(path, "rb") as file:
            lines = Lines((data for data in file if (number := number + 1)), name, limits)
            for line in lines:
                is_empty = False
                yield number, line
    except OSError as error:
        raise RecordingError(f"Cannot read {name}: {error.strerror}") from error
    if is_empty:
        raise empty_file(name)
    if lines.damage:
        _log.warning(lines.damage)


class Player:
    """Plays into `session` the one called `session_id`, or else the first that the lines name."""

    def __init__(self, limits: Limits, session: Session, session_id: str | None = None) -> None:
        self.wire, self.session = Wire(limits), session
        self.wire.follow(session)
        self.session_id = session_id
        self.is_journal = self.has_gap = False
        if session_id is not None:
            session.apply([SessionNamed(session_id)])

    def take(self, line: Object) -> None:
        if line is GAP:
            self.has_gap = True
        elif line.get("from") == "local":
            self.is_journal = True
        elif self.has_gap and self.is_journal and self.session_id is None:
            self._follow_prompt(line.get("message"))
        if self.session_id is None or not local_events.changes_session(line):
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
        wire.version = local_events.version_in(line) or wire.version
        session.apply_local(line)
    elif sender not in ("agent", "client"):
        return
    elif "message" in line:
        batch = line["message"]
        for message in batch if type(batch) is list else [batch]:
            if sender == "agent":
                wire.take(sender, message)
            else:
                wire.from_client(message, key=line.get("key"))
    elif type(line.get("text")) is str:
        wire.from_text(sender, line["text"])


# Going on after damage, which may have taken the lines that explain those around it. The danger is
# an agent's replay of the history. Half of one would replace whole turns, and one whose request is
# lost would show them twice.


_REASON = "The journal is damaged here."


def across_gaps(lines: Iterable[Object], player: Player) -> Iterator[Object]:
    """Each of `lines`, or `{}` if it must not be played. Play each before taking the next."""
    held: list[Object] = []
    is_in_doubt = False
    for line in lines:
        if is_in_doubt and _explains(line):
            yield from _bridge(held, line, player.wire, player.session)
            held = []
            is_in_doubt = _may_answer_a_load(line)  # Some agents replay after their answer.
            yield line
        elif is_in_doubt or line is GAP:
            is_in_doubt = True
            held.append(line)
        else:
            yield line
    if any(line is not GAP for line in held):
        held = _bridge(held, {}, player.wire, player.session)
    yield from held


def _explains(line: Object) -> bool:
    kind = jsonrpc.kind_of(line.get("message"))
    return (line.get("from"), kind) in (("client", "request"), ("agent", "response"))


def _ends_a_turn(line: Object) -> bool:
    return dig(line, "message", "result", "stopReason") is not None


def _may_answer_a_load(line: Object) -> bool:
    return "result" in line.get("message", ()) and not _ends_a_turn(line)


def _bridge(held: list[Object], following: Object, wire: Wire, session: Session) -> list[Object]:
    """End what the gap may have ended. `following` is the line that explains `held`, if any."""
    was_in_turn = queries.is_in_turn(session.state)
    message = following.get("message", {})
    is_awaited = following.get("from") == "agent" and wire.awaits(message["id"])
    if following and not is_awaited and message.get("method") != INITIALIZE:
        wire.fail_open_calls(_REASON)
    if not queries.is_in_turn(session.state):  # This undoes a replay that is under way.
        session.apply([OpenFailed(Failure(message=_REASON)), Opened()])
    if _ends_a_turn(following):
        return held
    if _may_answer_a_load(following) or _only_repeats(held, session, was_in_turn):
        return [{} if _update_in(line) else line for line in held]
    return held


def _only_repeats(lines: list[Object], session: Session, was_in_turn: bool) -> bool:
    said = "".join(map(_agent_text_in, lines))
    if not said:
        return not was_in_turn
    rows = session.snapshot().transcript
    known = "".join(row.text for row in rows if isinstance(row, Message) and row.role == "agent")
    return said in known


def _agent_text_in(line: Object) -> str:
    update = _update_in(line)
    is_speech = dig(update, "sessionUpdate") == "agent_message_chunk"
    return (dig_text(update, *rewriting.TEXT) or "") if is_speech else ""


def _update_in(line: Object) -> object:
    return dig(line, "message", "params", "update")
