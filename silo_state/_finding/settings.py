"""Reading the `agent_servers` table of Zed's and JetBrains' settings."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from silo_state._errors import UsageError


class AgentSetting(NamedTuple):
    id: str
    # Empty where the editor installs the agent itself.
    command: tuple[str, ...]
    env: dict[str, str]


def usual_files() -> list[str]:
    config = os.environ.get("XDG_CONFIG_HOME", "")
    if sys.platform == "darwin" or not os.path.isabs(config):  # Zed ignores it then.
        config = os.path.expanduser("~/.config")
    files = [os.path.join(config, "zed", "settings.json")]
    if app_data := os.environ.get("APPDATA"):
        files.append(os.path.join(app_data, "Zed", "settings.json"))
    files.append(os.path.expanduser("~/.jetbrains/acp.json"))
    return [os.path.normpath(each) for each in files if os.path.isfile(each)]


def read(file: str | os.PathLike[str], warn: Callable[[str], object]) -> list[AgentSetting]:
    entries = []
    for name, fields in _table(file).items():
        try:
            entries.append(_entry(name, fields))
        except ValueError as error:
            warn(f"{file}: The entry {name!r} is left out. {error}")
    return entries


def _table(file: str | os.PathLike[str]) -> dict[str, object]:
    try:
        import json5
    except ImportError as error:
        raise UsageError(
            f"Reading {file} needs the `settings` extra: pip install 'silo-state[settings]'"
        ) from error
    try:
        document = json5.loads(Path(file).read_text(encoding="utf-8-sig").rstrip() or "{}")
        if not isinstance(document, dict):
            raise ValueError("The settings must be an object.")
        table = document.get("agent_servers") or {}
        if not isinstance(table, dict):
            raise ValueError("`agent_servers` must be an object.")
        return table
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        # The parser calls its input `<string>`, and follows that with `:LINE`.
        cause = str(error)
        line = cause.removeprefix("<string>:")
        where = (
            f"{file}: {cause}" if line == cause else f"{file}, line {line.replace(' ', ': ', 1)}"
        )
        raise UsageError(where) from None


def _entry(name: str, fields: object) -> AgentSetting:
    """An error names the field and never its value, which may be a key."""
    if not isinstance(fields, dict):
        raise ValueError("It must be an object.")
    program, args, env = fields.get("command"), fields.get("args") or [], fields.get("env") or {}
    if not isinstance(env, dict):
        raise ValueError("`env` must be an object.")
    env = {_text(key, "env"): _text(value, "env") for key, value in env.items()}
    if program is None and fields.get("type") != "custom":
        return AgentSetting(name, (), env)
    if not isinstance(program, str) or not program:
        raise ValueError("`command` must be a program's name or path.")
    if not isinstance(args, list):
        raise ValueError("`args` must be a list.")
    path = os.path.expanduser(_text(program, "command"))
    return AgentSetting(name, (path, *(_text(each, "args") for each in args)), env)


def _text(value: object, field: str) -> str:
    """A whole number or a flag has only one spelling, whereas `1.10` would come out as `1.1`."""
    if isinstance(value, int):
        return str(value).lower()
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"`{field}` has a value that cannot be given to a program as text.")
    return value
