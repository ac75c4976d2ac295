"""Messages between sessions. They give a worker its task and rows, and never enter the parent's."""

from typing import Any

from silo_state._events import WorkerMessageReported
from silo_state._reducers.bookkeeping import with_history
from silo_state._reducers.messages import extended, put_message
from silo_state._reducers.workers import with_delegation, with_worker_record
from silo_state._state.edits import patch, replace
from silo_state._state.ledger import WorkerId, WorkerMessage
from silo_state._state.queries import worker_record
from silo_state._state.rows import Message
from silo_state._state.snapshot import Snapshot


def message_reported(state: Snapshot, event: WorkerMessageReported) -> Snapshot:
    worker, known = event.worker, state._history.worker_messages
    before = known.get((worker, event.message_id)) or WorkerMessage()
    message = before.message if event.blocks is None else Message(blocks=event.blocks)
    sent = WorkerMessage(
        sender=event.sender or before.sender,
        recipient=event.recipient or before.recipient,
        message=extended(message, event.more) if event.more else message,
    )
    state = with_history(state, worker_messages=known.with_item((worker, event.message_id), sent))
    if sent.recipient and worker_record(state, sent.recipient):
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
    delegation = state.delegations[recipient]
    if worker not in (recipient, delegation.parent_id):
        return state
    state, first = _first_message(state, recipient, worker, message_id)
    holds_task = first == message_id or (first is None and not delegation.task)
    text: Any = message.text if message._blocks else message._text
    if holds_task and text:
        return with_delegation(state, patch(delegation, task=text))
    return state


def _first_message(
    state: Snapshot, worker: str, side: WorkerId, message_id: str
) -> tuple[Snapshot, str | None]:
    """The id of the first message to a worker that `side` told of before; `None` if this is it."""
    record = worker_record(state, worker)
    first = dict(record.first_messages).get(side) if record else None
    if record and first is None:
        firsts = (*record.first_messages, (side, message_id))
        state = with_worker_record(state, worker, replace(record, first_messages=firsts))
    return state, first
