"""Updates about the session as a whole. A worker's own do not come here."""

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
from silo_state._protocol.fields import Fields, dig_text
from silo_state._protocol.jsonrpc import failure_in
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
    listed = holder.children("availableCommands")
    if listed is None:
        return []
    offered = tuple(
        Command(
            name=name,
            description=each.text("description") or "",
            hint=dig_text(each.raw, "input", "hint"),
        )
        for each in listed
        if (name := each.required_name("name"))
    )
    return [FieldsReplaced({"commands": offered})]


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
    return Outcome(reason, failure_in(ending), tokens, ending.meta())
