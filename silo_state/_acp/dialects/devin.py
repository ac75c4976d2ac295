"""Devin: workers speak in their parent's stream, and a mock tool call marks each start and end."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.events import (
    Chunk,
    Event,
    MessageReplaced,
    WorkerReported,
    WorkerResultGiven,
    WorkerRunEnded,
)
from silo_state._state.frozen import dig, dig_text, encodable
from silo_state._state.ledger import WorkerId
from silo_state._state.rows import TextBlock
from silo_state._state.value import replace

_STARTED = "cognition.ai/subagent_started"
_COMPLETED = "cognition.ai/subagent_completed"
_CONTEXT = "cognition.ai/subagent_context"
_MESSAGE_ID = "cognition.ai/streamingMessageId"


def _sender(meta: object) -> str | None:
    worker = dig_text(meta, _CONTEXT, "parentAgentId")  # It is the sender's own id.
    return None if worker == "root" else worker


def _read_update(update: Object, sender: WorkerId) -> list[Event] | None:
    started, completed = dig(update, "_meta", _STARTED), dig(update, "_meta", _COMPLETED)
    found: list[Event] = []
    if worker := dig_text(started, "agentId"):
        report = WorkerReported(
            None if sender == worker else sender,
            worker,
            worker,
            "started",
            name=dig_text(started, "title"),
            task=dig_text(started, "task"),
            finds_its_dispatch=True,
        )
        found.append(report)
    if worker := dig_text(completed, "agentId"):
        if summary := dig_text(completed, "summary"):
            found.append(WorkerResultGiven(worker, summary))
        has_failed = dig(completed, "success") is False
        found.append(WorkerRunEnded(worker, worker, "failed" if has_failed else "completed"))
    return found or None


def _read_chunk(chunk: Chunk) -> list[Event] | None:
    """It streams a message and then sends it whole, perhaps after the next has begun."""
    message_id = dig_text(chunk.meta, _MESSAGE_ID)
    if not message_id or chunk.role == "user":
        return None
    if dig(chunk.meta, "cognition.ai/overwrite") is not True:
        return [replace(chunk, message_id=message_id, by_id=True)]
    whole = chunk.content
    block = TextBlock(text=encodable(whole)) if isinstance(whole, str) else whole
    return [MessageReplaced(chunk.worker, chunk.role, message_id, (block,), chunk.meta)]


DIALECT = Dialect(
    marks={_STARTED, _COMPLETED, _CONTEXT, _MESSAGE_ID},
    advertises={"cognition.ai/subagentSupport": True},
    read_update=_read_update,
    read_chunk=_read_chunk,
    sender=_sender,
)
