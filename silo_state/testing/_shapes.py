"""Pieces of the wire format, as an agent writes them."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from difflib import unified_diff
from io import StringIO
from itertools import groupby
from typing import Any

from attrs import asdict

from silo_state import (
    ConfigOption,
    Diff,
    Location,
    PermissionOption,
    Terminal,
    TokenUsage,
    UsageError,
)
from silo_state._acp.jsonrpc import notification
from silo_state._state.errors import INTERNAL_ERROR

_STOP_REASONS = {"completed": "end_turn", "cancelled": "cancelled", "failed": "error"}
_CAPABILITIES_1 = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "audio": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True, "acp": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "delete": {}},
    "auth": {"logout": {}},
}
_CAPABILITIES_2: dict[str, object] = {
    "session": {
        "prompt": {"image": {}, "audio": {}, "embeddedContext": {}},
        "mcp": {"stdio": {}, "http": {}, "acp": {}},
        "delete": {},
    }
}
_ALLOW_OR_REJECT = [
    PermissionOption(option_id="allow", name="Allow", kind="allow_once"),
    PermissionOption(option_id="reject", name="Reject", kind="reject_once"),
]


def encoded(message: object) -> bytes:
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def text_block(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def update(session_id: str, kind: str, fields: Mapping[str, object]) -> object:
    body = {"sessionUpdate": kind, **fields}
    return notification("session/update", {"sessionId": session_id, "update": body})


def hello(version: int, capabilities: Mapping[str, object] | None) -> object:
    info = {"name": "fake-agent", "version": "1"}
    if version == 1:
        return {
            "protocolVersion": 1,
            "agentInfo": info,
            "agentCapabilities": _CAPABILITIES_1 if capabilities is None else capabilities,
            "authMethods": [{"id": "sign-in", "name": "Sign in"}],
        }
    return {
        "protocolVersion": 2,
        "info": info,
        "capabilities": _CAPABILITIES_2 if capabilities is None else capabilities,
        "authMethods": [{"type": "agent", "methodId": "sign-in", "name": "Sign in"}],
    }


def option(value: ConfigOption, version: int) -> dict[str, Any]:
    id_key, group_key = ("id", "group") if version == 1 else ("configId", "groupId")
    entries: list[dict[str, Any]] = []
    for group, members in groupby(value.options, lambda choice: choice.group):
        choices = [
            {"value": each.value, "name": each.name or each.value, "description": each.description}
            for each in members
        ]
        entries += [{group_key: group, "name": group, "options": choices}] if group else choices
    # "select" is the default type, and no select has a boolean for its value.
    is_switch = value.type == "select" and isinstance(value.current_value, bool)
    kind = "boolean" if is_switch else value.type
    return {
        id_key: value.id,
        "name": value.name or value.id,
        "description": value.description,
        "category": value.category,
        "type": kind,
        "currentValue": value.current_value,
    } | ({} if kind == "boolean" else {"options": entries})


def tool_input(raw_input: object, locations: Iterable[Location] = ()) -> dict[str, Any]:
    fields = {} if raw_input is None else {"rawInput": raw_input}
    if places := [{"path": each.path, "line": each.line} for each in locations]:
        fields["locations"] = places
    return fields


def permission(
    call: Mapping[str, object], options: Iterable[PermissionOption] | None, version: int
) -> dict[str, Any]:
    offered = [
        {"optionId": each.option_id, "name": each.name or each.option_id, "kind": each.kind}
        | ({"_meta": each.meta} if each.meta else {})
        for each in (_ALLOW_OR_REJECT if options is None else options)
    ]
    if version == 1:
        return {"toolCall": call, "options": offered}
    subject = {"type": "tool_call", "toolCall": call}
    return {"title": call["title"], "subject": subject, "options": offered}


def token_usage(value: TokenUsage) -> object:
    """On the wire, each count has its field's name in camel case."""
    counts = {name: count for name, count in asdict(value).items() if count is not None}
    return {re.sub("_(.)", lambda cut: cut[1].upper(), name): n for name, n in counts.items()}


def worker_ending(state: str, error: str | None = None) -> object:
    if state not in _STOP_REASONS:
        raise UsageError(f"A worker ends as {', '.join(_STOP_REASONS)}; not {state!r}.")
    if error is not None and state != "failed":
        raise UsageError('Only a worker that ends as "failed" has an error.')
    cause = {} if error is None else {"error": {"code": INTERNAL_ERROR, "message": error}}
    return {"state": "idle", "stopReason": _STOP_REASONS[state], **cause}


def diff(value: Diff, version: int) -> dict[str, Any]:
    path, old, new = value.path, value.old_text, value.new_text or ""
    if version == 1:
        return {"type": "diff", "path": path, "oldText": old, "newText": new}
    # As in version 1, a new text with no old one is a new file.
    is_new = old is None and value.new_text is not None and value.operation == "modify"
    change = {"path": path, "operation": "add" if is_new else value.operation}
    moved = {"oldPath": value.old_path} if value.old_path else {}
    before = "/dev/null" if old is None else value.old_path or path
    # As in git, only LF ends a line, and a CR before it is part of the line.
    lines = unified_diff(list(StringIO(old)), list(StringIO(new)), before, path)
    text = value.patch or "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
    patch = {"format": "git_patch", "text": text} if text else None
    return {"type": "diff", "changes": [change | moved], "patch": patch}


def terminal_meta(terminal_id: str, value: Terminal) -> object:
    """Version 1 has no update for a terminal, so agents put it in the tool call's `_meta`."""
    named = {"terminal_id": terminal_id}
    ending = {"terminal_exit": {**named, "exit_code": value.exit_code, "signal": value.signal}}
    return {
        "terminal_output": {**named, "data": value.output},
        **(ending if _has_exited(value) else {}),
    }


def terminal_update(terminal_id: str, value: Terminal) -> dict[str, Any]:
    ending = {"exitCode": value.exit_code, "signal": value.signal}
    return {
        "terminalId": terminal_id,
        "command": value.command,
        "output": {"data": b64encode(value.output.encode()).decode()},
        "exitStatus": ending if _has_exited(value) else None,
    }


def _has_exited(value: Terminal) -> bool:
    return value.exited or value.exit_code is not None or value.signal is not None
