"""Whether a request comes from work that was told to stop, and so crossed that on the wire."""

from silo_state._state import queries
from silo_state._state.ledger import WorkerId
from silo_state._state.rows import Dispatch, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._wire.session import Session


def note_cancelled(session: Session, worker: str) -> None:
    session.cancelled_runs[worker] = _run_of(session.state, worker)


def is_stopping(session: Session, worker: WorkerId, call: ToolCall | None = None) -> bool:
    """A cancel reaches a worker only through a parent that waits for it."""
    state = session.state
    if call and call.parent_tool_call_id:
        dispatch = queries.find_call(state, None, call.parent_tool_call_id)
        if dispatch and not _waits(dispatch) and worker is None:
            return False
    while worker is not None:
        delegation = state.delegations.get(worker)
        run = session.cancelled_runs.get(worker)
        if run and run == _run_of(state, worker) and delegation and delegation.state == "started":
            return True
        parent = delegation.parent_id if delegation else None
        if parent == worker or not _is_waited_for(state, worker, parent):
            return False
        worker = parent
    return any(turn.open and turn.cancel_requested for turn in state.turns)


def _is_waited_for(state: Snapshot, worker: str, parent: WorkerId) -> bool:
    in_background = queries.background_workers(state, parent)
    if in_background is not None and worker in state.delegations:
        return worker not in in_background
    calls = (row for row in reversed(rows_of(state, parent)) if isinstance(row, ToolCall))
    return any(call.subagent_id == worker and _waits(call) for call in calls)


def _waits(dispatch: ToolCall) -> bool:
    return dispatch.running and not dispatch.handed_off


def _run_of(state: Snapshot, worker: str) -> str | None:
    """The key of the row that began its latest run. A worker may be resumed after a cancel."""
    delegation = state.delegations.get(worker)
    rows = reversed(rows_of(state, delegation.parent_id)) if delegation else ()
    runs = (row.key for row in rows if isinstance(row, Dispatch) and row.subagent_id == worker)
    return next(runs, None)
