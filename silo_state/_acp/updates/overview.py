"""What an agent says of the whole session: its options, title, commands, plan and usage."""

import marshal
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from silo_state._acp.dialects import EFFORTS
from silo_state._acp.fields import Fields, Object
from silo_state._acp.jsonrpc import failure_in
from silo_state._state import events
from silo_state._state.agent import EFFORT, ConfigChoice, ConfigOption
from silo_state._state.frozen import dig_text
from silo_state._state.progress import Command, PlanEntry, TokenUsage
from silo_state._state.value import replace

T = TypeVar("T")

_LEGACY_KEYS = {
    "mode": ("modes", "currentModeId", "availableModes", "id"),
    "model": ("models", "currentModelId", "availableModels", "modelId"),
}
_LONGEST_CACHED = 64_000
_VALUE_READERS: dict[str, Callable[[Fields, str], Any]] = {
    "boolean": Fields.flag,
    "select": Fields.text,
}


def options_in(holder: Fields) -> tuple[ConfigOption, ...] | None:
    listed = holder.children("configOptions")
    if listed is None:
        return None
    by_id = {option.id: option for option in map(_option, listed) if option}
    return tuple(by_id.values())


def legacy_options(result: Fields) -> tuple[ConfigOption, ...]:
    return tuple(
        ConfigOption(
            id=category,
            name=category.title(),
            category=category,
            current_value=state.text(current),
            options=_choices(listed, value_key),
        )
        for category, (key, current, available, value_key) in _LEGACY_KEYS.items()
        if (listed := (state := result.child(key)).children(available))
    )


def legacy_efforts(result: Fields) -> dict[str, ConfigOption]:
    efforts = {}
    for model in result.child("models").children("availableModels") or ():
        meta = Fields(dict(model.meta()), model.problems)
        if levels := EFFORTS.levels(meta):
            efforts[model.text("modelId") or ""] = ConfigOption(
                id=EFFORT,
                name="Effort",
                category=EFFORT,
                current_value=meta.text(EFFORTS.key),
                options=levels,
            )
    return efforts


def _remembering(decode: Callable[[Fields], T]) -> Callable[[Object, list[str]], T]:
    """For what an agent lists again and again: in each session, or whenever one value moves."""

    @lru_cache(maxsize=32)
    def decoded(marshalled: bytes) -> tuple[T, list[str]]:
        fields = Fields(marshal.loads(marshalled), [])
        return decode(fields), fields.problems

    def recall(raw: Object, problems: list[str]) -> T:
        # `marshal` makes an exact key of parsed JSON fastest. Its format 2 marks no shared objects.
        key = marshal.dumps(raw, 2)
        value, found = decoded(key) if len(key) <= _LONGEST_CACHED else decoded.__wrapped__(key)
        problems += found
        return value

    return recall


def _option(fields: Fields) -> ConfigOption | None:
    option = _without_value(fields.raw | {"currentValue": None}, fields.problems)
    if option is None:
        return None
    read = _VALUE_READERS.get(option.type, Fields.json)
    return replace(option, current_value=read(fields, "currentValue"))


@_remembering
def _without_value(fields: Fields) -> ConfigOption | None:
    option_id = fields.required_text("configId" if "configId" in fields.raw else "id")
    if option_id is None:
        return None
    kind = fields.text("type") or ("select" if "options" in fields.raw else "")
    return ConfigOption(
        id=option_id,
        name=fields.text("name") or option_id,
        description=fields.text("description"),
        category=fields.text("category"),
        type=kind,
        meta=fields.meta(),
        options=_choices(fields.children("options") or [], "value") if kind != "boolean" else (),
    )


def _choices(entries: list[Fields], key: str, group: str | None = None) -> tuple[ConfigChoice, ...]:
    choices: list[ConfigChoice] = []
    for entry in entries:
        name = entry.text("name")
        if "options" in entry.raw and (members := entry.children("options")) is not None:
            choices += _choices(members, key, name or entry.text("group") or entry.text("groupId"))
        elif (value := entry.required_text(key)) is not None:
            about = entry.text("description")
            choice = ConfigChoice(value=value, name=name or value, description=about, group=group)
            choices.append(choice)
    return tuple(choices)


def plan(update: Fields) -> list[events.Event]:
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
    return [events.PlanReported(update.text("planId"), steps)]


def plan_update(update: Fields) -> list[events.Event]:
    body = update.child("plan")
    kind = body.text("type")
    if kind in (None, "items"):
        return plan(body)
    if kind != "markdown":  # It cannot be shown, but it still replaces the plan with its id.
        return plan_removed(body)
    text = body.required_text("content")
    return [] if text is None else [events.PlanReported(body.text("planId"), text)]


def plan_removed(update: Fields) -> list[events.Event]:
    plan_id = update.required_text("planId")
    return [] if plan_id is None else [events.PlanReported(plan_id, None)]


def commands(holder: Fields) -> list[events.Event]:
    offered = _commands({"availableCommands": holder.raw.get("availableCommands")}, holder.problems)
    return [] if offered is None else [events.FieldsReplaced({"commands": offered})]


@_remembering
def _commands(holder: Fields) -> tuple[Command, ...] | None:
    listed = holder.children("availableCommands")
    if listed is None:
        return None
    return tuple(
        Command(
            name=name,
            description=each.text("description") or "",
            hint=_hint(each.raw["input"]) if each.raw.get("input") else None,
        )
        for each in listed
        if each.raw.get("type") in (None, "command", "skill")
        if (name := each.required_name("name"))
    )


def _hint(taken: object) -> str | None:
    return dig_text(taken, "hint") if dig_text(taken, "type") in (None, "text") else None


def current_mode(update: Fields) -> list[events.Event]:
    mode = update.required_text("currentModeId")
    return [] if mode is None else [events.ModeChanged(mode)]


def config_options(holder: Fields) -> list[events.Event]:
    options = options_in(holder)
    return [] if options is None else [events.OptionsListed(options)]


def session_info(update: Fields) -> list[events.Event]:
    title = update.text("title")
    if title is None and not update.is_null("title"):
        return []
    return [events.FieldsReplaced({"title": title})]


def usage(update: Fields) -> list[events.Event]:
    used, size = update.integer("used"), update.integer("size")
    if used is None or size is None:
        update.require("used")
        update.require("size")
        return []
    changes: dict[str, Any] = {"used": used, "size": size}
    # What was spent does not become unknown. In this version, null is the same as left out.
    if "cost" in update.raw:
        cost = update.child("cost")
        if (amount := cost.number("amount")) is not None:
            changes |= {"cost": amount, "currency": cost.text("currency")}
    return [events.UsageReported(changes)]


def outcome(ending: Fields) -> events.Outcome:
    """How a turn ended, and what it used."""
    usage, tokens = ending.child("usage"), None
    if usage.raw:
        tokens = TokenUsage(
            total_tokens=usage.integer("totalTokens"),
            input_tokens=usage.integer("inputTokens"),
            output_tokens=usage.integer("outputTokens"),
            thought_tokens=usage.integer("thoughtTokens"),
            cached_read_tokens=usage.integer("cachedReadTokens"),
            cached_write_tokens=usage.integer("cachedWriteTokens"),
        )
    return events.Outcome(ending.text("stopReason"), failure_in(ending), tokens, ending.meta())
