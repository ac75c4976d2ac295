"""Messages between sessions. They give a worker its task and rows, and never enter the parent's."""

from silo_state._events import LetterReported
from silo_state._reducers.books import note_history
from silo_state._reducers.messages import extended, put_message
from silo_state._reducers.workers import with_delegation, with_worker, worker_of
from silo_state._state.frozen import patch, replace
from silo_state._state.ledger import Lane, Letter
from silo_state._state.rows import Message
from silo_state._state.snapshot import Snapshot

_UNWRITTEN = Letter()


def letter_reported(state: Snapshot, event: LetterReported) -> Snapshot:
    lane, letters = event.lane, state._ledger.history.letters
    before = letters.get((lane, event.message_id)) or _UNWRITTEN
    message = before.message if event.blocks is None else Message(blocks=event.blocks)
    letter = Letter(
        sender=event.sender or before.sender,
        recipient=event.recipient or before.recipient,
        message=extended(message, event.more) if event.more else message,
    )
    state = note_history(state, letters=letters.with_item((lane, event.message_id), letter))
    if letter.recipient:
        state = _take_task(state, lane, event.message_id, letter.recipient, letter)
    if lane is None or not (role := _role_in(state, lane, letter)):
        return state
    message = replace(letter.message, role=role, message_id=event.message_id)
    return put_message(state, lane, ("letter", event.message_id), message)


def _role_in(state: Snapshot, lane: str, letter: Letter) -> str | None:
    """How a worker's transcript shows a letter. Those with its own workers have no row."""
    other = letter.sender if letter.recipient == lane else letter.recipient
    if other and other in state.delegations and state.delegations[other].parent_id == lane:
        return None
    if letter.recipient == lane:
        return "user"
    return "agent" if letter.sender == lane else None


def _take_task(
    state: Snapshot, lane: Lane, message_id: str, recipient: str, letter: Letter
) -> Snapshot:
    worker = worker_of(state, recipient)
    if worker is None:
        return state
    delegation = state.delegations[recipient]
    if lane not in (recipient, delegation.parent_id):
        return state
    first = dict(worker.first_letters).get(lane)
    if first is None:
        firsts = (*worker.first_letters, (lane, message_id))
        state = with_worker(state, recipient, replace(worker, first_letters=firsts))
    elif first != message_id:
        return state
    text = letter.message.text
    if text and (first is not None or not delegation.task):
        return with_delegation(state, patch(delegation, task=text))
    return state
