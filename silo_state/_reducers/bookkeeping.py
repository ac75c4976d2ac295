"""Writing to the ledger, and the status and error that follow from it."""

from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec

from silo_state._state.edits import patch, replace
from silo_state._state.ledger import History, Ledger
from silo_state._state.progress import Turn
from silo_state._state.queries import has_ended
from silo_state._state.rope import NO_TEXT, Rope, to_rope
from silo_state._state.rows import Message, Row
from silo_state._state.series import to_series
from silo_state._state.snapshot import Snapshot

Fields = ParamSpec("Fields")


def _writer(
    part: Callable[Fields, object], name: str
) -> Callable[Concatenate[Snapshot, Fields], Snapshot]:
    """A `patch` for one part of the snapshot. mypy takes its keywords from the part's class."""

    def write(state: Snapshot, /, *_: Fields.args, **changes: Fields.kwargs) -> Snapshot:
        patched: Any = patch(getattr(state, name), **changes)
        return patch(state, **{name: patched})

    return write


with_ledger = _writer(Ledger, "_ledger")
with_history = _writer(History, "_history")


def with_turn(state: Snapshot, turn: Turn) -> Snapshot:
    """Put a new version of a turn in the list, and in `turn` if that is the one."""
    is_current = state.turn is not None and state.turn._index == turn._index
    turns = to_series(state.turns).with_item(turn._index, turn)
    return replace(state, turns=turns, turn=turn if is_current else state.turn)


def answer_in(rows: Iterable[Row]) -> Rope:
    answer = NO_TEXT
    for row in rows:
        if type(row) is Message and row.role == "agent":
            text = to_rope(row.text if row._blocks else row._text)
            answer = answer.plus("\n\n").then(text) if answer else text
    return answer


def with_status(state: Snapshot) -> Snapshot:
    """Bring `status` and `error` up to date. An ended session keeps the error that ended it."""
    ledger = state._ledger
    if has_ended(state):
        return patch(state, status=ledger.phase)
    if state.permissions or state.questions:
        status = "waiting"
    elif ledger.sign_in:
        status = "needs_auth"
    elif ledger.opening or ledger.phase == "connecting":
        status = "connecting"
    elif ledger.is_work_unknown:
        status = "unknown"
    else:
        status = "working" if ledger.turns else "idle"
    return patch(state, status=status, error=ledger.sign_in)
