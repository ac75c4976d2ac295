"""Counting. A tool call that starts a worker counts until the agent reports that worker itself."""

from silo_state._events import UnreportedWorkerEnded
from silo_state._reducers.bookkeeping import with_history, with_turn
from silo_state._reducers.rows import call_at, with_row, with_rows
from silo_state._state.edits import patch, replace
from silo_state._state.ledger import Owner
from silo_state._state.queries import dispatch_awaiting, worker_of
from silo_state._state.rows import Message
from silo_state._state.snapshot import Snapshot, rows_of


def count(state: Snapshot, **steps: int) -> Snapshot:
    """Move the named counts by the given steps."""
    if not any(steps.values()):
        return state
    counts = state.delegation_counts
    moved = {name: (getattr(counts, name) or 0) + step for name, step in steps.items()}
    state = replace(state, delegation_counts=replace(counts, **moved))
    is_replayed = bool(state._ledger.replaced)
    if state.turn and not is_replayed and (step := steps.get("dispatched")):
        dispatched = max(0, state.turn.dispatched + step)
        return with_turn(state, patch(state.turn, dispatched=dispatched))
    return state


def account_for(state: Snapshot, owner: Owner, index: int) -> Snapshot:
    """Bring a dispatch call's `handed_off`, and its share of the counts, up to date."""
    before = call_at(state, owner, index)
    counted = worker_of(state, before.subagent_id) is None
    handed_off = before._returns_early and before.status == "completed" and not before._worker_ended
    state = with_row(state, owner, index, patch(before, _counted=counted, handed_off=handed_off))
    if before.subagent_id:
        state = _link(state, owner, index, before.subagent_id)
    return count(
        state,
        dispatched=counted - before._counted,
        handed_off=(counted and handed_off) - (before._counted and before.handed_off),
    )


def adopt(state: Snapshot, owner: Owner, subagent_id: str, name: str | None) -> Snapshot:
    """Link a worker to the call that started it. A call that starts several names the first."""
    index = None if _dispatch_rows(state, subagent_id) else dispatch_awaiting(state, owner, name)
    if index is None or (call := call_at(state, owner, index)).subagent_id:
        return state
    state = with_row(state, owner, index, patch(call, subagent_id=subagent_id))
    return account_for(state, owner, index)


def worker_announced(state: Snapshot, subagent_id: str) -> Snapshot:
    for owner, index in _dispatch_rows(state, subagent_id):
        state = account_for(state, owner, index)
    return state


def unreported_worker_ended(state: Snapshot, event: UnreportedWorkerEnded) -> Snapshot:
    for owner, index in _dispatch_rows(state, event.subagent_id):
        call = patch(call_at(state, owner, index), _worker_ended=True)
        state = account_for(with_row(state, owner, index, call), owner, index)
    return state


def _dispatch_rows(state: Snapshot, subagent_id: str) -> tuple[tuple[Owner, int], ...]:
    return state._history.dispatch_rows.get(subagent_id) or ()


def _link(state: Snapshot, owner: Owner, index: int, subagent_id: str) -> Snapshot:
    known = _dispatch_rows(state, subagent_id)
    if (owner, index) in known:
        return state
    # What the worker said before its id was known is kept under its dispatch's id.
    early_owner = call_at(state, owner, index).tool_call_id
    early_rows = rows_of(state, early_owner)
    is_free = early_owner not in state.delegations and not rows_of(state, subagent_id)
    if early_rows and is_free and all(isinstance(row, Message) for row in early_rows):
        state = with_rows(state, subagent_id, early_rows)
    table = state._history.dispatch_rows.with_item(subagent_id, (*known, (owner, index)))
    return with_history(state, dispatch_rows=table)
