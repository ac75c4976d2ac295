"""Reported workers, the states that they can be in, and the messages between sessions."""

from silo_state._events import Event, WorkerMessageReported, WorkerReported
from silo_state._protocol import content
from silo_state._protocol.dialects import worker_named_by
from silo_state._protocol.fields import Fields
from silo_state._protocol.jsonrpc import failure_in
from silo_state._state.edits import replace
from silo_state._state.ledger import WorkerId

_STATES = {"running": "started", "requires_action": "blocked", "unknown": "disconnected"}
_ENDS = {None: "idle", "end_turn": "completed", "cancelled": "cancelled"}


def subagent_update(update: Fields, parent: WorkerId) -> list[Event]:
    wire_id = update.required_text("sessionId")
    if wire_id is None:
        return []
    report = worker_state(update.child("state"), parent, wire_id)
    cancellable = None
    if update.is_null("capabilities") or type(update.raw.get("capabilities")) is dict:
        cancellable = update.child("capabilities").has("cancel")
    return [replace(report, name=update.text("title"), cancellable=cancellable)]


def worker_state(state: Fields, parent: WorkerId, wire_id: str) -> WorkerReported:
    name = state.text("state")
    if name == "idle":
        reported: str | None = _ENDS.get(state.text("stopReason"), "failed")
    else:
        reported = _STATES.get(name or "")
    return WorkerReported(
        parent, worker_named_by(wire_id), wire_id, reported, error=failure_in(state)
    )


def session_message(update: Fields, worker: WorkerId) -> list[Event]:
    message_id = update.required_text("messageId")
    if message_id is None:
        return []
    sender, recipient = update.text("senderSessionId"), update.text("recipientSessionId")
    return [
        WorkerMessageReported(
            worker,
            message_id,
            sender=sender and worker_named_by(sender),
            recipient=recipient and worker_named_by(recipient),
            blocks=() if update.is_null("content") else content.blocks(update, "content"),
        )
    ]


def session_message_chunk(update: Fields, worker: WorkerId) -> list[Event]:
    message_id = update.required_text("messageId")
    if message_id is None:
        return []
    return [WorkerMessageReported(worker, message_id, more=content.chunk_content(update))]
