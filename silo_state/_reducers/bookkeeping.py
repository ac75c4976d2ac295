"""Writing to the ledger, and the status and error that follow from it."""

from silo_state._state.frozen import patch, replace
from silo_state._state.progress import Turn
from silo_state._state.queries import has_ended
from silo_state._state.series import to_series
from silo_state._state.snapshot import Snapshot


def note(state: Snapshot, **changes: object) -> Snapshot:
    ledger = state._ledger
    for name, new in changes.items():
        if new is not ledger.__dict__[name]:
            return replace(state, _ledger=replace(ledger, **changes))
    return state


def note_history(state: Snapshot, **changes: object) -> Snapshot:
    return replace(state, _history=replace(state._history, **changes))


def with_turn(state: Snapshot, turn: Turn) -> Snapshot:
    """Put a new version of a turn in the list, and in `turn` if that is the one."""
    is_current = state.turn is not None and state.turn._index == turn._index
    turns = to_series(state.turns).with_item(turn._index, turn)
    return replace(state, turns=turns, turn=turn if is_current else state.turn)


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
