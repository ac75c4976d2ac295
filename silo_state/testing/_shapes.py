"""Pieces of the wire format, as an agent writes them."""

from itertools import groupby
from typing import Any

from silo_state import ConfigOption

CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "audio": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "delete": {}},
    "auth": {"logout": {}},
}
PERMISSION_OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
]


def text_block(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def option_on_wire(option: ConfigOption) -> dict[str, Any]:
    entries: list[dict[str, Any]] = []
    for group, members in groupby(option.options, lambda choice: choice.group):
        choices = [
            {"value": each.value, "name": each.name or each.value, "description": each.description}
            for each in members
        ]
        entries += [{"group": group, "name": group, "options": choices}] if group else choices
    return {
        "id": option.id,
        "name": option.name or option.id,
        "description": option.description,
        "category": option.category,
        "type": option.type,
        "currentValue": option.current_value,
    } | ({} if option.type == "boolean" else {"options": entries})
