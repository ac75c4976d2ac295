"""Reported workers. The counts move only when a worker's state does, so a repeat counts once."""

from itertools import count
from typing import Any

from attrs import evolve

from silo_state._events import WorkerReported, WorkerRunEnded
from silo_state._reducers import dispatches
from silo_state._reducers.bookkeeping import with_history
from silo_state._reducers.rows import add_row, next_key, stop_calls, with_row, with_rows
from silo_state._state.catalog import NO_KEYS, to_catalog
from silo_state._state.delegation import Delegation
from silo_state._state.edits import patch, replace
from silo_state._state.failure import Failure
from silo_state._state.ledger import WorkerLedger
from silo_state._state.queries import find_call, worker_of
from silo_state._state.rows import Dispatch, ToolCall
from silo_state._state.series import Series
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.table import Table, to_table

_KNOWN_ENDS = ("completed", "failed", "cancelled")


def worker_reported(state: Snapshot, event: WorkerReported) -> Snapshot:
    worker_id = event.subagent_id
    if worker_id == state.session_id:
        return state
    worker = worker_of(state, worker_id)
    if worker is None:
        worker = WorkerLedger(wire_id=event.wire_id, cancellable=bool(event.cancellable))
        state = _announce(with_worker(state, worker_id, worker), event)
    elif starts_a_run(state, event):
        worker = replace(worker, wire_id=event.wire_id)
        state = _mark_run(state, worker_id, resumed=True)
    worker = patch(
        worker,
        is_final=event.is_final,
        cancellable=worker.cancellable if event.cancellable is None else event.cancellable,
        blocked=event.state == "blocked" if event.state else worker.blocked,
    )
    state = with_worker(state, worker_id, worker)

    before = state.delegations[worker_id]
    if event.name and event.name != before.name:
        state = with_delegation(state, before := replace(before, name=event.name))
    if event.task and not before.task:
        state = with_delegation(state, replace(before, task=event.task))
    return _move(state, worker_id, _next_state(before.state, event.state), event.error)


def worker_run_ended(state: Snapshot, event: WorkerRunEnded) -> Snapshot:
    worker = worker_of(state, event.subagent_id)
    if worker is None or worker.wire_id != event.wire_id or event.state is None:
        return state
    return _move(state, event.subagent_id, event.state)


def starts_a_run(state: Snapshot, event: WorkerReported) -> bool:
    worker = worker_of(state, event.subagent_id)
    if worker is None:
        return True
    is_running = state.delegations[event.subagent_id].state == "started"
    return event.state in ("started", "blocked") and (
        not is_running or worker.wire_id != event.wire_id
    )


def set_aside(state: Snapshot, subagent_id: str) -> Snapshot:
    """Free a finished worker's id for a new one. The old one goes on as `<id>~<number>`."""
    number = next(n for n in count(1) if f"{subagent_id}~{n}" not in state.delegations)
    moved = f"{subagent_id}~{number}"

    def renamed(name: str | None) -> str | None:
        return moved if name == subagent_id else name

    for owner in (None, *state._worker_transcripts):
        for index, row in enumerate(rows_of(state, owner)):
            if isinstance(row, Dispatch) and row.subagent_id == subagent_id:
                state = with_row(state, owner, index, evolve(row, subagent_id=moved))
            elif isinstance(row, ToolCall) and row.subagent_id == subagent_id and not row._counted:
                state = with_row(state, owner, index, replace(row, subagent_id=moved))
    state = with_rows(state, moved, rows_of(state, subagent_id))
    state = with_rows(state, subagent_id, Series(origin=f"{number}."))
    known, state = state.delegations, replace(state, delegations=NO_KEYS)
    for name, each in known.items():
        each = patch(each, subagent_id=renamed(name), parent_id=renamed(each.parent_id))
        state = with_delegation(state, each)
    history = state._history
    dispatch_rows = to_table(
        (worker, tuple((renamed(owner), index) for owner, index in places))
        for worker, places in history.dispatch_rows.items()
        if places and worker != subagent_id
    )
    return with_history(
        state,
        workers=history.workers.with_item(subagent_id, None),
        background=history.background.with_item(subagent_id, None),
        terminals=_without_owner(history.terminals, subagent_id),
        worker_messages=_without_owner(history.worker_messages, subagent_id),
        dispatch_rows=dispatch_rows,
    )


def _without_owner(table: Table[Any], owner: str) -> Table[Any]:
    return to_table((key, value) for key, value in table.items() if key[0] != owner)


def worker_running(state: Snapshot, tool_call_id: str) -> str | None:
    """Whose call this is, for an agent that asks about a worker's call in its parent's name."""
    own = find_call(state, None, tool_call_id)
    if not state.delegation_counts.outstanding or (own and own.running):
        return None
    calls = ((each, find_call(state, each, tool_call_id)) for each in state.delegations)
    return next((worker for worker, call in calls if call and call.running), None)


def disconnect_all(state: Snapshot) -> Snapshot:
    for worker_id, delegation in state.delegations.items():
        if delegation.state == "started":
            state = _move(state, worker_id, "disconnected")
    return state


def refresh(state: Snapshot, subagent_id: str | None) -> Snapshot:
    """Derive `needs_input` and `can_cancel`, which hold only while the worker runs."""
    worker = worker_of(state, subagent_id)
    if worker is None or subagent_id is None:
        return state
    delegation = state.delegations[subagent_id]
    running = delegation.state == "started"
    requests = state.permissions + state.questions
    asking = bool(requests) and any(each.subagent_id == subagent_id for each in requests)
    needs_input, can_cancel = running and (asking or worker.blocked), running and worker.cancellable
    if needs_input == delegation.needs_input and can_cancel == delegation.can_cancel:
        return state
    refreshed = replace(delegation, needs_input=needs_input, can_cancel=can_cancel)
    return with_delegation(state, refreshed)


def with_worker(state: Snapshot, subagent_id: str, worker: WorkerLedger) -> Snapshot:
    workers = state._history.workers
    if workers.get(subagent_id) is worker:
        return state
    return with_history(state, workers=workers.with_item(subagent_id, worker))


def with_delegation(state: Snapshot, delegation: Delegation) -> Snapshot:
    delegations = to_catalog(state.delegations).with_item(delegation.subagent_id, delegation)
    return state if delegations is state.delegations else replace(state, delegations=delegations)


def _announce(state: Snapshot, event: WorkerReported) -> Snapshot:
    delegation = Delegation(
        subagent_id=event.subagent_id,
        parent_id=event.owner,
        name=event.name or None,
        task=event.task or None,
    )
    state = with_delegation(state, delegation)
    state = dispatches.count(state, dispatched=1, outstanding=1)
    if event.finds_its_dispatch:
        state = dispatches.adopt(state, event.owner, event.subagent_id, event.name)
    state = dispatches.worker_announced(state, event.subagent_id)
    return _mark_run(state, event.subagent_id, resumed=False)


def _mark_run(state: Snapshot, subagent_id: str, *, resumed: bool) -> Snapshot:
    owner = state.delegations[subagent_id].parent_id
    row = Dispatch(key=next_key(state, owner), subagent_id=subagent_id, resumed=resumed)
    return add_row(state, owner, row)


def _next_state(current: str, reported: str | None) -> str:
    if reported is None or (reported in ("idle", "disconnected") and current in _KNOWN_ENDS):
        return current
    return {"idle": "completed", "blocked": "started"}.get(reported, reported)


def _move(state: Snapshot, worker_id: str, to: str, error: Failure | None = None) -> Snapshot:
    before = state.delegations[worker_id]
    error = (error or before.error) if to == "failed" else None
    if to != before.state or error != before.error:
        state = with_delegation(state, replace(before, state=to, error=error))
    if to != before.state:
        state = dispatches.count(state, **{_count_of(before.state): -1, _count_of(to): 1})
        worker = worker_of(state, worker_id)
        if worker and before.state == "started":
            end = len(rows_of(state, worker_id))
            state = stop_calls(state, worker_id, worker.settled_rows, end)
            state = with_worker(state, worker_id, replace(worker, settled_rows=end, blocked=False))
    return refresh(state, worker_id)


def _count_of(state: str) -> str:
    return "outstanding" if state == "started" else state
