"""The keys and tokens that an agent was given, and may quote. They are hidden in decoded prose."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from silo_state._protocol.fields import Object, dig

_MARK = "[key]"
# Anything shorter is no secret, and hiding it would garble the text.
_SHORTEST = 8

_SECRET_NAME = r"(?i)key|token|secret|pass|auth|credential|cookie"
# A word, a number or an absolute path, such as a server's mode, port or folder.
_ORDINARY_VALUE = r"[A-Za-z]{,15}|[\d.]{,15}|(/|~/|[A-Za-z]:[/\\]).*"

# The members that are compared or sent back to the agent, and so are no prose.
_ID_ENDINGS = ("Id", "Ids", "ID", "_id")
_IDENTIFIERS = {
    *("id", "name", "value", "currentValue", "group", "category", "cwd", "additionalDirectories"),
    *("method", "sessionUpdate", "event", "type", "kind", "status", "state", "stopReason"),
}
# Inside these, the protocol gives a member's name no meaning.
_FREE_FORM = {"error", "rawInput", "rawOutput", "env", "headers"}


class Secrets:
    def __init__(self) -> None:
        # The longest is first, since it may hold another.
        self._patterns: dict[str, re.Pattern[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def add(self, secret: str) -> None:
        if len(secret) >= _SHORTEST:
            patterns = self._patterns | {secret: re.compile("".join(map(_spellings, secret)))}
            self._patterns = {key: patterns[key] for key in sorted(patterns, key=len, reverse=True)}

    def add_from_servers(self, servers: Iterable[Object]) -> None:
        for name, value in _settings_of(servers):
            if re.search(_SECRET_NAME, name):
                # The agent may quote only the token of `Bearer token`.
                for part in (value, *re.split(r"[\s;]", value)):
                    self.add(part)
            elif not re.fullmatch(_ORDINARY_VALUE, value):
                self.add(value)

    def hide(self, text: str) -> str:
        for pattern in self._patterns.values():
            text = pattern.sub(_MARK, text)
        return text

    def hide_in_excerpt(self, text: str) -> str:
        """An excerpt ends in an ellipsis, which may have cut a secret short."""
        text = self.hide(text)
        for secret in self._patterns:
            start = text.rfind(secret[:_SHORTEST])
            if start >= 0 and text.endswith("…") and secret.startswith(text[start:-1]):
                return f"{text[:start]}{_MARK}…"
        return text

    def hide_in_prose(self, value: Any, *, is_free_form: bool = False) -> Any:
        """A copy of parsed JSON, with the secrets hidden in every string but the identifiers."""
        if isinstance(value, str):
            return self.hide(value)
        if isinstance(value, list | tuple):
            return [self.hide_in_prose(each, is_free_form=is_free_form) for each in value]
        if not isinstance(value, Mapping):
            return value
        hidden = dict(value)
        for name, member in value.items():
            if is_free_form or name in _FREE_FORM:
                hidden[name] = self.hide_in_prose(member, is_free_form=True)
            elif not _is_identifier(name, member):
                hidden[name] = self.hide_in_prose(member)
        return hidden

    def hide_in_errors(self, message: object) -> None:
        """Change the error in a newly parsed message: a call's, a turn's or a worker's."""
        update = dig(message, "params", "update")
        for holder in (message, update, dig(update, "state")):
            if isinstance(holder, dict) and "error" in holder:
                holder["error"] = self.hide_in_prose(holder["error"], is_free_form=True)


def _is_identifier(name: str, member: object) -> bool:
    return (name in _IDENTIFIERS or name.endswith(_ID_ENDINGS)) and not isinstance(member, dict)


def _spellings(character: str) -> str:
    """A pattern for it, also as JSON escapes it, since a log line may quote a whole request."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    escapes = json.dumps(character)[1:-1], f"\\u{code:04x}", f"\\u{code:04X}", f"\\{character}"
    return f"(?:{'|'.join(map(re.escape, dict.fromkeys([*escapes, character])))})"


def _settings_of(servers: Iterable[Object]) -> Iterator[tuple[str, str]]:
    """A server that the app gave as a dictionary may have any shape."""
    for server in servers:
        for settings in (server.get("env"), server.get("headers")):
            pairs: Iterable[tuple[object, object]] = ()
            if isinstance(settings, dict):
                pairs = settings.items()
            elif isinstance(settings, list):
                pairs = [(dig(each, "name"), dig(each, "value")) for each in settings]
            yield from ((str(name), value) for name, value in pairs if isinstance(value, str))
