"""Version 1's updates. Each decoder takes the update and the lane that it arrived on."""

from collections.abc import Callable
from typing import TypeAlias

from silo_state._events import Chunk, CompactionReported, Event, ModeChanged, NoticeGiven
from silo_state._protocol import content, facts, workers
from silo_state._protocol.fields import Fields, given
from silo_state._protocol.tools import tool_call
from silo_state._protocol.vendors import air, claude, gemini
from silo_state._state.content import text_of
from silo_state._state.frozen import encodable
from silo_state._state.ledger import Lane

Decoder: TypeAlias = Callable[[Fields, Lane], list[Event]]


def chunk_of(role: str, *, by_id: bool = False) -> Decoder:
    def decode(update: Fields, lane: Lane) -> list[Event]:
        more = content.chunk_content(update)
        if role == "agent" and isinstance(more, str) and (mode := gemini.mode_in(more)):
            return [ModeChanged(mode)] if lane is None else []
        parent = claude.parent_of(update.raw)
        return [Chunk(lane, role, update.text("messageId"), more, by_id, parent)]

    return decode


def _of_the_session(decode: Callable[[Fields], list[Event]]) -> Decoder:
    return lambda update, lane: decode(update) if lane is None else []


def _notice(update: Fields, lane: Lane) -> list[Event]:
    changes = given(
        severity=update.text("severity"),
        title=update.required_text("title"),
        description=update.text("description"),
    )
    return [NoticeGiven(lane, changes)] if changes else []


def _compaction(update: Fields, lane: Lane) -> list[Event]:
    compaction_id = update.required_text("compactionId")
    if compaction_id is None:
        return []
    changes = given(status=update.text("status"), error=update.text("error"))
    summary = content.blocks(update, "summary")
    if summary is not None or update.is_null("summary"):
        changes["description"] = text_of(summary or ()) or None
    if update.is_null("error"):
        changes["error"] = None
    return [CompactionReported(lane, compaction_id, changes)]


def _compaction_chunk(update: Fields, lane: Lane) -> list[Event]:
    compaction_id, more = update.required_text("compactionId"), content.chunk_content(update)
    if compaction_id is None or not isinstance(more, str):
        return []
    return [CompactionReported(lane, compaction_id, {}, encodable(more))]


UPDATES: dict[str, Decoder] = {
    "user_message_chunk": chunk_of("user"),
    "agent_message_chunk": chunk_of("agent"),
    "agent_thought_chunk": chunk_of("thought"),
    "tool_call": lambda update, lane: tool_call(update, lane, announced=True),
    "tool_call_update": tool_call,
    "notice": _notice,
    "compaction_update": _compaction,
    "compaction_summary_chunk": _compaction_chunk,
    "plan": _of_the_session(facts.plan),
    "plan_update": _of_the_session(facts.plan_update),
    "plan_removed": _of_the_session(facts.plan_removed),
    "available_commands_update": _of_the_session(facts.commands),
    "current_mode_update": _of_the_session(facts.current_mode),
    "config_option_update": _of_the_session(facts.config_options),
    "session_info_update": _of_the_session(facts.session_info),
    "usage_update": _of_the_session(facts.usage),
    "subagent_update": workers.subagent_update,
    "session_message": workers.session_message,
    "session_message_chunk": workers.session_message_chunk,
    "subagent_spawned": air.subagent_spawned,
    "subagent_state_update": air.subagent_state_update,
    "async_task_spawned": air.async_task_spawned,
    "async_task_progress": air.async_task_update,
    "async_task_state_update": air.async_task_update,
}
