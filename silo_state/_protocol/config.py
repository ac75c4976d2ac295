"""Config options, and the modes and models that came before them."""

import marshal
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from silo_state._protocol.dialects import EFFORTS
from silo_state._protocol.fields import Fields
from silo_state._state.config import EFFORT, ConfigChoice, ConfigOption
from silo_state._state.edits import replace

_LEGACY_KEYS = {
    "mode": ("modes", "currentModeId", "availableModes", "id"),
    "model": ("models", "currentModelId", "availableModels", "modelId"),
}
_LONGEST_CACHED = 64_000
_VALUE_READERS: dict[str, Callable[[Fields, str], Any]] = {
    "boolean": Fields.flag,
    "select": Fields.text,
}


def options(holder: Fields) -> tuple[ConfigOption, ...] | None:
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


def _option(fields: Fields) -> ConfigOption | None:
    # `marshal` makes an exact key of parsed JSON fastest. Its format 2 marks no shared objects.
    key = marshal.dumps(fields.raw | {"currentValue": None}, 2)
    decode = _without_value if len(key) <= _LONGEST_CACHED else _without_value.__wrapped__
    option, problems = decode(key)
    fields.problems += problems
    if option is None:
        return None
    read = _VALUE_READERS.get(option.type, Fields.json)
    return replace(option, current_value=read(fields, "currentValue"))


# An agent lists every option again whenever one value moves, so each is decoded only once.
@lru_cache(maxsize=32)
def _without_value(marshalled: bytes) -> tuple[ConfigOption | None, Sequence[str]]:
    fields = Fields(marshal.loads(marshalled), [])
    option_id = fields.required_text("configId" if "configId" in fields.raw else "id")
    if option_id is None:
        return None, fields.problems
    kind = fields.text("type") or ("select" if "options" in fields.raw else "")
    option = ConfigOption(
        id=option_id,
        name=fields.text("name") or option_id,
        description=fields.text("description"),
        category=fields.text("category"),
        type=kind,
        meta=fields.meta(),
        options=_choices(fields.children("options") or [], "value") if kind != "boolean" else (),
    )
    return option, fields.problems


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
