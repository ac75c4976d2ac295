"""Workers: the calls that start them, their reports, and the messages that give each its rows.

A dispatch counts until the agent reports that worker itself. The counts move only when a worker's
state does, so a repeat counts once.
"""

import itertools
from typing import Any

from silo_state._state.errors import Failure
from silo_state._state.events import (
    UnreportedWorkerEnded,
    WorkerMessageReported,
    WorkerReported,
    WorkerRunEnded,
    WorkersGone,
)
from silo_state._state.ledger import WorkerId, WorkerLedger, WorkerMessage
from silo_state._state.persistent import NO_KEYS, Series, Table, to_catalog, to_table
from silo_state._state.progress import Delegation
from silo_state._state.queries import dispatch_awaiting, find_call, is_dispatch, worker_record
from silo_state._state.reading import use_of
from silo_state._state.reducers.messages import extended, put_message
from silo_state._state.reducers.rows import (
    add_row,
    call_at,
    next_key,
    stop_calls,
    with_history,
    with_row,
    with_rows,
    with_turn,
)
from silo_state._state.rows import Dispatch, Message, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import patch, replace

_KNOWN_ENDS = ("completed", "failed", "cancelled")
_SHOWN_AS = {"idle": "completed", "blocked": "started", "unknown": "disconnected"}
_NOTHING_SENT = WorkerMessage()


def worker_reported(state: Snapshot, event: WorkerReported) -> Snapshot:
    worker = event.worker
    if worker == state.session_id:
        return state
    record = worker_record(state, worker)
    if event.state == "unset":
        event = replace(event, state="unknown" if record else None)
    if record is None:
        record = WorkerLedger(wire_id=event.wire_id, cancellable=bool(event.cancellable))
        state = _announce(with_worker_record(state, worker, record), event)
    elif starts_a_run(state, event):
        record = replace(record, wire_id=event.wire_id)
        state = _mark_run(state, worker, resumed=True)
    record = patch(
        record,
        is_final=event.is_final,
        cancellable=record.cancellable if event.cancellable is None else event.cancellable,
        blocked=event.state == "blocked" if event.state else record.blocked,
        is_unknown=event.state == "unknown" if event.state else record.is_unknown,
        cwd=record.cwd if event.cwd is None else event.cwd or None,
    )
    state = with_worker_record(state, worker, record)

    before = state.delegations[worker]
    if event.name and event.name != before.name:
        state = with_delegation(state, before := replace(before, name=event.name))
    if event.task and not before.task:
        state = with_delegation(state, replace(before, task=event.task))
    return _move(state, worker, _next_state(before.state, event.state), event.error)


def worker_run_ended(state: Snapshot, event: WorkerRunEnded) -> Snapshot:
    record = worker_record(state, event.worker)
    if record is None or record.wire_id != event.wire_id or event.state is None:
        return state
    return _move(state, event.worker, event.state)


def starts_a_run(state: Snapshot, event: WorkerReported) -> bool:
    record = worker_record(state, event.worker)
    if record is None:
        return True
    is_running = state.delegations[event.worker].state == "started"
    return event.state in ("started", "blocked") and (
        not is_running or record.wire_id != event.wire_id
    )


def set_aside(state: Snapshot, worker: str) -> Snapshot:
    """Free a finished worker's id for a new one. The old one goes on as `<id>~<number>`."""
    number = next(n for n in itertools.count(1) if f"{worker}~{n}" not in state.delegations)
    moved = f"{worker}~{number}"

    def renamed(name: str | None) -> str | None:
        return moved if name == worker else name

    for parent in (None, *state._worker_transcripts):
        for index, row in enumerate(rows_of(state, parent)):
            if (isinstance(row, Dispatch) and row.subagent_id == worker) or (
                isinstance(row, ToolCall) and row.subagent_id == worker and not row._counted
            ):
                state = with_row(state, parent, index, replace(row, subagent_id=moved))
    state = with_rows(state, moved, rows_of(state, worker))
    state = with_rows(state, worker, Series(origin=f"{number}."))
    known, state = state.delegations, replace(state, delegations=NO_KEYS)
    for name, each in known.items():
        each = patch(each, subagent_id=renamed(name) or name, parent_id=renamed(each.parent_id))
        state = with_delegation(state, each)
    history = state._history
    dispatch_rows = to_table(
        (each, tuple((renamed(parent), index) for parent, index in places))
        for each, places in history.dispatch_rows.items()
        if places and each != worker
    )
    return with_history(
        state,
        workers=history.workers.with_item(worker, None),
        background=history.background.with_item(worker, None),
        terminals=_without_worker(history.terminals, worker),
        worker_messages=_without_worker(history.worker_messages, worker),
        dispatch_rows=dispatch_rows,
    )


def _without_worker(table: Table[Any], worker: str) -> Table[Any]:
    return to_table((key, value) for key, value in table.items() if key[0] != worker)


def worker_running(state: Snapshot, tool_call_id: str) -> str | None:
    """Whose call this is, for an agent that asks about a worker's call in its parent's name."""
    own = find_call(state, None, tool_call_id)
    if not state.delegation_counts.outstanding or (own and own.running):
        return None
    calls = ((each, find_call(state, each, tool_call_id)) for each in state.delegations)
    return next((each for each, call in calls if call and call.running), None)


def workers_gone(state: Snapshot, event: WorkersGone) -> Snapshot:
    return disconnect_all(state)


def disconnect_all(state: Snapshot) -> Snapshot:
    """What was said of each worker's state and controls no longer holds."""
    for worker, delegation in state.delegations.items():
        if record := worker_record(state, worker):
            record = patch(record, cancellable=False, is_unknown=False)
            state = with_worker_record(state, worker, record)
        if delegation.state == "started" or delegation.can_cancel:
            state = _move(state, worker, "disconnected")
    return state


def refresh(state: Snapshot, worker: str | None) -> Snapshot:
    """Derive `needs_input` and `can_cancel`, which hold only while the worker may be running."""
    record = worker_record(state, worker)
    if record is None or worker is None:
        return state
    delegation = state.delegations[worker]
    running = delegation.state == "started"
    requests = state.permissions + state.questions
    asking = bool(requests) and any(each.subagent_id == worker for each in requests)
    may_run = running or (record.is_unknown and delegation.state == "disconnected")
    needs_input, can_cancel = running and (asking or record.blocked), may_run and record.cancellable
    if needs_input == delegation.needs_input and can_cancel == delegation.can_cancel:
        return state
    refreshed = replace(delegation, needs_input=needs_input, can_cancel=can_cancel)
    return with_delegation(state, refreshed)


def with_worker_record(state: Snapshot, worker: str, record: WorkerLedger) -> Snapshot:
    workers = state._history.workers
    if workers.get(worker) is record:
        return state
    return with_history(state, workers=workers.with_item(worker, record))


def with_delegation(state: Snapshot, delegation: Delegation) -> Snapshot:
    delegations = to_catalog(state.delegations).with_item(delegation.subagent_id, delegation)
    return state if delegations is state.delegations else replace(state, delegations=delegations)


def _announce(state: Snapshot, event: WorkerReported) -> Snapshot:
    delegation = Delegation(
        subagent_id=event.worker,
        parent_id=event.parent,
        name=event.name or None,
        task=event.task or None,
    )
    state = with_delegation(state, delegation)
    state = _count(state, dispatched=1, outstanding=1)
    if event.finds_its_dispatch:
        state = _adopt(state, event.parent, event.worker, event.name)
    dispatches = _dispatch_rows(state, event.worker)
    for parent, index in dispatches:
        state = account_for(state, parent, index)
    if not event.task and dispatches and (task := call_at(state, *dispatches[0])._worker_task):
        state = with_delegation(state, replace(delegation, task=task))
    return _mark_run(state, event.worker, resumed=False)


def _mark_run(state: Snapshot, worker: str, *, resumed: bool) -> Snapshot:
    parent = state.delegations[worker].parent_id
    key, first_row = next_key(state, parent), len(state.transcript_of(worker))
    row = Dispatch(key=key, subagent_id=worker, resumed=resumed, first_row=first_row)
    return add_row(state, parent, row)


def _next_state(current: str, reported: str | None) -> str:
    is_vague = reported in ("idle", "unknown", "disconnected")
    if reported is None or (is_vague and current in _KNOWN_ENDS):
        return current
    return _SHOWN_AS.get(reported, reported)


def _move(state: Snapshot, worker: str, to: str, error: Failure | None = None) -> Snapshot:
    before = state.delegations[worker]
    error = (error or before.error) if to == "failed" else None
    if to != before.state or error != before.error:
        state = with_delegation(state, replace(before, state=to, error=error))
    if to != before.state:
        state = _count(state, None, **{_count_of(before.state): -1, _count_of(to): 1})
        record = worker_record(state, worker)
        if record and before.state == "started":
            end = len(rows_of(state, worker))
            state = stop_calls(state, worker, record.settled_rows, end)
            state = with_worker_record(
                state, worker, replace(record, settled_rows=end, blocked=False)
            )
    return refresh(state, worker)


def _count_of(state: str) -> str:
    return "outstanding" if state == "started" else state


def message_reported(state: Snapshot, event: WorkerMessageReported) -> Snapshot:
    worker, known = event.worker, state._history.worker_messages
    before = known.get((worker, event.message_id)) or _NOTHING_SENT
    message = before.message if event.blocks is None else Message(blocks=event.blocks)
    sent = WorkerMessage(
        sender=event.sender or before.sender,
        recipient=event.recipient or before.recipient,
        message=extended(message, event.more) if event.more else message,
    )
    state = with_history(state, worker_messages=known.with_item((worker, event.message_id), sent))
    if sent.recipient:
        state = _take_task(state, worker, event.message_id, sent.recipient, sent.message)
    if worker is None or not (role := _role_in(state, worker, sent)):
        return state
    message = replace(sent.message, role=role, message_id=event.message_id)
    return put_message(state, worker, ("between sessions", event.message_id), message)


def _role_in(state: Snapshot, worker: str, sent: WorkerMessage) -> str | None:
    """How a worker's transcript shows a message. Those with its own workers have no row."""
    other = sent.sender if sent.recipient == worker else sent.recipient
    if other and other in state.delegations and state.delegations[other].parent_id == worker:
        return None
    if sent.recipient == worker:
        return "user"
    return "agent" if sent.sender == worker else None


def _take_task(
    state: Snapshot, worker: WorkerId, message_id: str, recipient: str, message: Message
) -> Snapshot:
    """Both sides may tell of a task, but only each side's first message can hold it."""
    record = worker_record(state, recipient)
    if record is None or worker not in (recipient, state.delegations[recipient].parent_id):
        return state
    delegation, first = state.delegations[recipient], dict(record.first_messages).get(worker)
    if first is None:
        firsts = (*record.first_messages, (worker, message_id))
        state = with_worker_record(state, recipient, replace(record, first_messages=firsts))
    holds_task = first == message_id or (first is None and not delegation.task)
    text = message.text if message._blocks else message._text
    if holds_task and text:
        return with_delegation(state, patch(delegation, task=text))
    return state


def _count(state: Snapshot, row: int | None = None, **steps: int) -> Snapshot:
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
    return _count(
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


def _adopt(state: Snapshot, parent: WorkerId, worker: str, name: str | None) -> Snapshot:
    """Link a worker to the call that started it. A call that starts several names the first."""
    index = None if _dispatch_rows(state, worker) else dispatch_awaiting(state, parent, name)
    if index is None or (call := call_at(state, parent, index)).subagent_id:
        return state
    state = with_row(state, parent, index, patch(call, subagent_id=worker))
    return account_for(state, parent, index)


def call_that_started(state: Snapshot, worker: str) -> str | None:
    """The latest, if the worker has been resumed."""
    rows = _dispatch_rows(state, worker)
    return call_at(state, *rows[-1]).tool_call_id if rows else None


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
