"""Updates about the session as a whole. A worker's own do not come here."""

from typing import Any

from silo_state._events import (
    Event,
    FieldsReplaced,
    ModeChanged,
    OptionsListed,
    Outcome,
    PlanRemoved,
    PlanReported,
)
from silo_state._protocol import config
from silo_state._protocol.fields import Fields, Object, dig_text
from silo_state._protocol.jsonrpc import failure_in
from silo_state._state.frozen import encodable
from silo_state._state.lazy import Unbuilt
from silo_state._state.progress import Command, PlanEntry, TokenUsage, Usage


def plan(update: Fields) -> list[Event]:
    entries = update.children("entries")
    if entries is None:
        return []
    steps = tuple(
        PlanEntry(
            content=content,
            priority=entry.text("priority") or "medium",
            status=entry.text("status") or "pending",
        )
        for entry in entries
        if (content := entry.required_text("content")) is not None
    )
    return [PlanReported(update.text("planId"), steps)]


def plan_update(update: Fields) -> list[Event]:
    body = update.child("plan")
    if body.text("type") != "markdown":
        return plan(body)
    text = body.required_text("content")
    return [] if text is None else [PlanReported(body.text("planId"), text)]


def plan_removed(update: Fields) -> list[Event]:
    plan_id = update.required_text("planId")
    return [] if plan_id is None else [PlanRemoved(plan_id)]


def commands(holder: Fields) -> list[Event]:
    listed: Any = holder.raw.get("availableCommands")
    if not _are_all_whole(listed):
        entries = holder.children("availableCommands")
        if entries is None:
            return []
        read = [(each.raw, each.text("name"), each.text("description")) for each in entries]
        listed = [command for command, name, _ in read if name]
        if len(listed) < len(entries):
            holder.problems.append("Ignored an item that has no 'name'.")
    return [FieldsReplaced({"commands": Unbuilt(_command, listed)})]


def _are_all_whole(commands: object) -> bool:
    """Nearly always there is nothing to report, and the list is too long to read for nothing."""
    if type(commands) is not list:
        return False
    for each in commands:
        if type(each) is not dict or type(each.get("description")) is not str:
            return False
        if type(name := each.get("name")) is not str or not name:
            return False
    return True


def _command(listed: Object) -> Command:
    return Command(
        name=encodable(listed["name"]),
        description=dig_text(listed, "description") or "",
        hint=dig_text(listed, "input", "hint"),
    )


def current_mode(update: Fields) -> list[Event]:
    mode = update.required_text("currentModeId")
    return [] if mode is None else [ModeChanged(mode)]


def config_options(holder: Fields) -> list[Event]:
    options = config.options(holder)
    return [] if options is None else [OptionsListed(options)]


def session_info(update: Fields) -> list[Event]:
    title = update.text("title")
    return (
        [FieldsReplaced({"title": title})] if title is not None or update.is_null("title") else []
    )


def usage(update: Fields) -> list[Event]:
    used, size = update.integer("used"), update.integer("size")
    if used is None or size is None:
        update.require("used")
        update.require("size")
        return []
    if "cost" not in update.raw:
        return [FieldsReplaced({"usage": Usage(used=used, size=size)})]
    cost = update.child("cost")
    reported = Usage(
        used=used, size=size, cost=cost.number("amount"), currency=cost.text("currency")
    )
    return [FieldsReplaced({"usage": reported})]


def outcome(ending: Fields) -> Outcome:
    """How a turn ended, and what it used."""
    usage = ending.child("usage")
    tokens = (
        None
        if not usage.raw
        else TokenUsage(
            total_tokens=usage.integer("totalTokens"),
            input_tokens=usage.integer("inputTokens"),
            output_tokens=usage.integer("outputTokens"),
            thought_tokens=usage.integer("thoughtTokens"),
            cached_read_tokens=usage.integer("cachedReadTokens"),
            cached_write_tokens=usage.integer("cachedWriteTokens"),
        )
    )
    reason = ending.text("stopReason")
    return Outcome(reason, failure_in(ending), tokens, ending.raw_meta())
