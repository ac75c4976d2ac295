"""Counting. A tool call that starts a worker counts until the agent reports that worker itself."""

from silo_state._state.events import UnreportedWorkerEnded
from silo_state._state.ledger import WorkerId
from silo_state._state.queries import dispatch_awaiting, is_dispatch, worker_record
from silo_state._state.reading import use_of
from silo_state._state.reducers.rows import call_at, with_history, with_row, with_rows, with_turn
from silo_state._state.rows import Message
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import patch, replace


def count(state: Snapshot, row: int | None = None, **steps: int) -> Snapshot:
    """Move the named counts by the given steps, in the turn of `row` or else in the latest."""
    if not any(steps.values()):
        return state
    counts = state.delegation_counts
    moved = {name: (getattr(counts, name) or 0) + step for name, step in steps.items()}
    state = replace(state, delegation_counts=replace(counts, **moved))
    is_replayed = bool(state._ledger.replaced)
    if state.turn and not is_replayed and (step := steps.get("dispatched")):
        begun = (each for each in reversed(state.turns) if row is None or each.first_row <= row)
        turn = next(begun, state.turn)
        return with_turn(state, patch(turn, dispatched=max(0, turn.dispatched + step)))
    return state


def account_for(state: Snapshot, parent: WorkerId, index: int) -> Snapshot:
    """Bring a dispatch call's `handed_off`, and its share of the counts, up to date."""
    before = call_at(state, parent, index)
    if before.subagent_id:
        state = _link(state, parent, index, before.subagent_id)
    counted = _unreported_workers(state, parent, index)
    has_returned_early = before._returns_early and before.status == "completed"
    handed_off = is_dispatch(before) and has_returned_early and not before._worker_ended
    state = with_row(state, parent, index, patch(before, _counted=counted, handed_off=handed_off))
    # A worker that takes over its call's count has just been counted in the latest turn.
    is_own = parent is None and not worker_record(state, before.subagent_id)
    return count(
        state,
        index if is_own else None,
        dispatched=counted - before._counted,
        handed_off=(counted if handed_off else 0) - (before._counted if before.handed_off else 0),
    )


def _unreported_workers(state: Snapshot, parent: WorkerId, index: int) -> int:
    call = call_at(state, parent, index)
    if not is_dispatch(call) or worker_record(state, call.subagent_id):
        return 0
    resumes = call.subagent_id and _dispatch_rows(state, call.subagent_id)[0] != (parent, index)
    return 0 if resumes else use_of(call).tasks_listed or 1


def adopt(state: Snapshot, parent: WorkerId, worker: str, name: str | None) -> Snapshot:
    """Link a worker to the call that started it. A call that starts several names the first."""
    index = None if _dispatch_rows(state, worker) else dispatch_awaiting(state, parent, name)
    if index is None or (call := call_at(state, parent, index)).subagent_id:
        return state
    state = with_row(state, parent, index, patch(call, subagent_id=worker))
    return account_for(state, parent, index)


def worker_announced(state: Snapshot, worker: str) -> Snapshot:
    for parent, index in _dispatch_rows(state, worker):
        state = account_for(state, parent, index)
    return state


def call_that_started(state: Snapshot, worker: str) -> str | None:
    """The latest, if the worker has been resumed."""
    rows = _dispatch_rows(state, worker)
    return call_at(state, *rows[-1]).tool_call_id if rows else None


def task_given_to(state: Snapshot, worker: str) -> str | None:
    rows = _dispatch_rows(state, worker)
    return call_at(state, *rows[0])._worker_task if rows else None


def unreported_worker_ended(state: Snapshot, event: UnreportedWorkerEnded) -> Snapshot:
    for parent, index in _dispatch_rows(state, event.worker):
        call = patch(call_at(state, parent, index), _worker_ended=True)
        state = account_for(with_row(state, parent, index, call), parent, index)
    return state


def _dispatch_rows(state: Snapshot, worker: str) -> tuple[tuple[WorkerId, int], ...]:
    return state._history.dispatch_rows.get(worker) or ()


def _link(state: Snapshot, parent: WorkerId, index: int, worker: str) -> Snapshot:
    known = _dispatch_rows(state, worker)
    if (parent, index) in known:
        return state
    # What the worker said before its id was known is kept under its dispatch's id.
    call_id = call_at(state, parent, index).tool_call_id
    early_rows = rows_of(state, call_id)
    is_free = call_id not in state.delegations and not rows_of(state, worker)
    if early_rows and is_free and all(isinstance(row, Message) for row in early_rows):
        state = with_rows(state, worker, early_rows)
    table = state._history.dispatch_rows.with_item(worker, (*known, (parent, index)))
    return with_history(state, dispatch_rows=table)
