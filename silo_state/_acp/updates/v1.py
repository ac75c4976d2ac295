"""Version 1's updates. Each decoder takes the update, and the worker that it is from if any."""

from collections.abc import Callable

from silo_state._acp import dialects
from silo_state._acp.dialects import worker_named_by
from silo_state._acp.dialects.dialect import Decoder
from silo_state._acp.fields import Fields, given
from silo_state._acp.jsonrpc import failure_in
from silo_state._acp.updates import content, overview
from silo_state._acp.updates.tools import tool_call
from silo_state._state import events
from silo_state._state.clues import parent_call
from silo_state._state.frozen import encodable
from silo_state._state.ledger import WorkerId
from silo_state._state.rows import text_of
from silo_state._state.value import replace

_STATES = {"running": "started", "requires_action": "blocked", "unknown": "unknown"}
_ENDS = {None: "idle", "end_turn": "completed", "cancelled": "cancelled"}


def subagent_update(update: Fields, parent: WorkerId) -> list[events.Event]:
    wire_id = update.required_text("sessionId")
    if wire_id is None:
        return []
    report = worker_state(update.child("state"), parent, wire_id)
    cancellable = None
    if update.is_null("capabilities") or type(update.raw.get("capabilities")) is dict:
        cancellable = update.child("capabilities").has("cancel")
    if update.is_null("state"):
        report = replace(report, state="unset")
    cwd = "" if update.is_null("cwd") else update.text("cwd")
    return [replace(report, name=update.text("title"), cancellable=cancellable, cwd=cwd)]


def worker_state(state: Fields, parent: WorkerId, wire_id: str) -> events.WorkerReported:
    name = state.text("state")
    if name == "idle":
        reported: str | None = _ENDS.get(state.text("stopReason"), "failed")
    else:
        reported = _STATES.get(name, "started") if name else None  # A new state counts as busy.
    return events.WorkerReported(
        parent, worker_named_by(wire_id), wire_id, reported, error=failure_in(state)
    )


def session_message(update: Fields, worker: WorkerId) -> list[events.Event]:
    message_id = update.required_text("messageId")
    if message_id is None:
        return []
    sender, recipient = update.text("senderSessionId"), update.text("recipientSessionId")
    return [
        events.WorkerMessageReported(
            worker,
            message_id,
            sender=sender and worker_named_by(sender),
            recipient=recipient and worker_named_by(recipient),
            blocks=() if update.is_null("content") else content.blocks(update, "content"),
        )
    ]


def session_message_chunk(update: Fields, worker: WorkerId) -> list[events.Event]:
    message_id = update.required_text("messageId")
    if message_id is None:
        return []
    return [events.WorkerMessageReported(worker, message_id, more=content.chunk_content(update))]


def chunk_of(role: str, *, by_id: bool = False) -> Decoder:
    def decode(update: Fields, worker: WorkerId) -> list[events.Event]:
        more, meta = content.chunk_content(update), update.meta()
        is_marked = type(more) is str and more.startswith(dialects.SIGNAL_STARTS)
        if is_marked and role == "agent" and (signal := dialects.signal_in(str(more))):
            return [signal] if worker is None else []
        if content.is_for_the_model(update.raw.get("content")):
            return [events.UnseenChunk(worker, role)]
        parent = parent_call(meta) if meta else None
        chunk = events.Chunk(worker, role, update.text("messageId"), more, by_id, parent, meta=meta)
        return dialects.read_chunk(chunk) if meta or is_marked else [chunk]

    return decode


def _of_the_session(decode: Callable[[Fields], list[events.Event]]) -> Decoder:
    return lambda update, worker: decode(update) if worker is None else []


def _notice(update: Fields, worker: WorkerId) -> list[events.Event]:
    changes = given(
        severity=update.text("severity"),
        title=update.required_text("title"),
        description=update.text("description"),
    )
    return [events.NoticeGiven(worker, changes)] if changes else []


def _compaction(update: Fields, worker: WorkerId) -> list[events.Event]:
    compaction_id = update.required_text("compactionId")
    if compaction_id is None:
        return []
    changes = given(status=update.text("status"), error=update.text("error"))
    summary = content.blocks(update, "summary")
    if summary is not None or update.is_null("summary"):
        changes["description"] = text_of(summary or ()) or None
    if update.is_null("error"):
        changes["error"] = None
    return [events.CompactionReported(worker, compaction_id, changes)]


def _compaction_chunk(update: Fields, worker: WorkerId) -> list[events.Event]:
    compaction_id, more = update.required_text("compactionId"), content.chunk_content(update)
    if compaction_id is None or not isinstance(more, str):
        return []
    return [events.CompactionReported(worker, compaction_id, {}, encodable(more))]


UPDATES: dict[str, Decoder] = {
    "user_message_chunk": chunk_of("user"),
    "agent_message_chunk": chunk_of("agent"),
    "agent_thought_chunk": chunk_of("thought"),
    "tool_call": lambda update, worker: tool_call(update, worker, announced=True),
    "tool_call_update": tool_call,
    "notice": _notice,
    "compaction_update": _compaction,
    "compaction_summary_chunk": _compaction_chunk,
    "plan": _of_the_session(overview.plan),
    "plan_update": _of_the_session(overview.plan_update),
    "plan_removed": _of_the_session(overview.plan_removed),
    "available_commands_update": _of_the_session(overview.commands),
    "current_mode_update": _of_the_session(overview.current_mode),
    "config_option_update": _of_the_session(overview.config_options),
    "session_info_update": _of_the_session(overview.session_info),
    "usage_update": _of_the_session(overview.usage),
    "subagent_update": subagent_update,
    "session_message": session_message,
    "session_message_chunk": session_message_chunk,
    **dialects.UPDATES,
}
