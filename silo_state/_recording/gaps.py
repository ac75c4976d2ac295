"""Going on after damage, which may have taken the lines that explain those around it.

The danger is an agent's replay of the history. Half of one would replace whole turns, and one
whose request is lost would show them twice.
"""

from collections.abc import Iterable, Iterator

from silo_state._events import Opened, OpenFailed
from silo_state._protocol import jsonrpc, rewriting
from silo_state._protocol.calls import INITIALIZE
from silo_state._protocol.fields import Object, dig, dig_text
from silo_state._recording.lines import GAP
from silo_state._state import queries
from silo_state._state.failure import Failure
from silo_state._state.rows import Message
from silo_state._wire.session import Session
from silo_state._wire.wire import Wire

_REASON = "The journal is damaged here."


def across_gaps(lines: Iterable[Object], wire: Wire, session: Session) -> Iterator[Object]:
    """Each of `lines`, or `{}` if it must not be played. Play each before taking the next."""
    held: list[Object] = []
    is_in_doubt = False
    for line in lines:
        if is_in_doubt and _explains(line):
            yield from _bridge(held, line, wire, session)
            held = []
            is_in_doubt = _may_answer_a_load(line)  # Some agents replay after their answer.
            yield line
        elif is_in_doubt or line is GAP:
            is_in_doubt = True
            held.append(line)
        else:
            yield line
    if any(line is not GAP for line in held):
        held = _bridge(held, {}, wire, session)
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
