"""Finding the agents that are installed: well-known ones, and those in an editor's settings."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from silo_state._state.errors import UsageError
from silo_state._state.frozen import FrozenDict
from silo_state._state.value import Value
from silo_state._transports.processes import find_program
from silo_state._transports.stdio import StdioTransport

_ANTIGRAVITY: tuple[str, ...]
if sys.platform == "win32":
    _ANTIGRAVITY = ("agy_acp_server.exe",)
elif sys.platform == "darwin":
    _ANTIGRAVITY = ("agy_acp_server.par",)
else:
    _ANTIGRAVITY = ("agy_acp_server.par", "--uid=")
# The ids of those whose program's name is as likely to be another tool's: Neovim's version
# manager, a store of metrics, and OpenStack's client.
_AMBIGUOUS = frozenset({"bob", "cortex", "nova"})
_log = logging.getLogger("silo_state")


def _read_only(env: Mapping[str, str]) -> Mapping[str, Any]:
    return FrozenDict(env)


@frozen(kw_only=True)
class InstalledAgent(Value):
    """This agent can be started here. `find_agents` gives these."""

    id: str
    """Its short name, or the name of its entry in a settings file."""
    name: str
    """Its name as a user should see it."""
    command: tuple[str, ...]
    """The program and its arguments."""
    env: Mapping[str, str] = field(factory=dict, converter=_read_only, repr=False, hash=False)
    """The variables to add to the environment that it starts in."""

    def transport(self, **stdio_options: Any) -> StdioTransport:
        """Return a new `StdioTransport` for it, which takes the options and may raise for them.

        An `extra_env` among the options is laid over `env`. Any thread may call this.
        """
        extra_env = {**self.env, **(stdio_options.pop("extra_env", None) or {})}
        return StdioTransport(self.command, extra_env=extra_env, **stdio_options)


@frozen
class KnownAgent:
    id: str
    name: str
    command: tuple[str, ...]
    # What an editor's settings call it, where that is not `id`.
    registry_id: str | None = None
    env: Mapping[str, str] = field(factory=dict)


KNOWN = (
    KnownAgent("claude", "Claude", ("claude-agent-acp",), "claude-acp"),
    KnownAgent("codex", "Codex", ("codex-acp",), "codex-acp"),
    KnownAgent("gemini", "Gemini", ("gemini", "--acp")),
    KnownAgent("opencode", "opencode", ("opencode", "acp"), "opencode-v2"),
    KnownAgent("qwen", "Qwen Code", ("qwen", "--acp"), "qwen-code"),
    KnownAgent("vibe", "Mistral Vibe", ("vibe-acp",), "mistral-vibe"),
    KnownAgent("kimi", "Kimi", ("kimi", "acp"), "kimi-code"),
    KnownAgent("kiro", "Kiro", ("kiro-cli", "acp", "--agent-engine=v3")),
    # Cursor also installs `agent`, a name that any program might have.
    KnownAgent("cursor", "Cursor", ("cursor-agent", "acp")),
    KnownAgent("hermes", "Hermes", ("hermes", "acp")),
    # An app may take the first that is found, so those of earlier releases stay above.
    KnownAgent("amp", "Amp", ("amp-acp",), "amp-acp"),
    KnownAgent("antigravity", "Google Antigravity", _ANTIGRAVITY, "antigravity-acp"),
    KnownAgent("auggie", "Auggie", ("auggie", "--acp")),
    KnownAgent("autohand", "Autohand Code", ("autohand", "--acp")),
    KnownAgent("bob", "IBM Bob", ("bob", "acp")),
    KnownAgent("cline", "Cline", ("cline", "--acp")),
    KnownAgent("codebuddy", "CodeBuddy Code", ("codebuddy", "--acp"), "codebuddy-code"),
    KnownAgent("copilot", "GitHub Copilot", ("copilot", "--acp"), "github-copilot-cli"),
    KnownAgent(
        "copilot-language-server",
        "GitHub Copilot Language Server",
        ("copilot-language-server", "--acp"),
        "github-copilot",
    ),
    KnownAgent("cortex", "Cortex Code", ("cortex", "acp", "serve"), "cortex-code"),
    KnownAgent("corust", "Corust Agent", ("corust-agent-acp",), "corust-agent"),
    KnownAgent("crow", "Crow", ("crow-cli", "acp"), "crow-cli"),
    KnownAgent("deepagents", "DeepAgents", ("deepagents-acp",)),
    KnownAgent("devin", "Devin", ("devin", "acp")),
    KnownAgent("dimcode", "DimCode", ("dim", "acp")),
    KnownAgent("dirac", "Dirac", ("dirac", "--acp")),
    KnownAgent(
        "droid",
        "Factory Droid",
        ("droid", "exec", "--output-format", "acp-daemon"),
        "factory-droid",
    ),
    KnownAgent("fast-agent", "fast-agent", ("fast-agent-acp", "-x")),
    KnownAgent("glm", "GLM Agent", ("glm-acp-agent",), "glm-acp-agent"),
    KnownAgent("goose", "goose", ("goose", "acp")),
    KnownAgent("grok", "Grok", ("grok", "agent", "stdio"), "grok-build"),
    KnownAgent("harn", "Harn", ("harn", "serve", "acp")),
    KnownAgent("junie", "Junie", ("junie", "--acp=true")),
    KnownAgent("kilo", "Kilo", ("kilo", "acp")),
    KnownAgent("kimchi", "Kimchi", ("kimchi", "--mode", "acp")),
    KnownAgent("minimax", "MiniMax Code", ("mcode", "acp"), "minimax-code"),
    KnownAgent("minion", "Minion Code", ("minion-code", "acp"), "minion-code"),
    KnownAgent("nova", "Nova", ("nova", "acp")),
    KnownAgent("oh-my-pi", "oh-my-pi", ("omp", "acp")),
    KnownAgent("pi", "pi", ("pi-acp",), "pi-acp"),
    KnownAgent("poolside", "Poolside", ("pool", "acp")),
    KnownAgent("qoder", "Qoder", ("qodercli", "--acp")),
    KnownAgent("sigit", "siGit Code", ("sigit",)),
    KnownAgent("stakpak", "Stakpak", ("stakpak", "acp")),
    KnownAgent(
        "vtcode",
        "VT Code",
        ("vtcode", "acp"),
        env={"VT_ACP_ENABLED": "1", "VT_ACP_ZED_ENABLED": "1"},
    ),
)
_IDS = {each.registry_id: each.id for each in KNOWN}


def usual_files() -> list[str]:
    config = os.environ.get("XDG_CONFIG_HOME", "")
    if sys.platform == "darwin" or not os.path.isabs(config):  # Zed ignores it then.
        config = os.path.expanduser("~/.config")
    files = [os.path.join(config, "zed", "settings.json")]
    if app_data := os.environ.get("APPDATA"):
        files.append(os.path.join(app_data, "Zed", "settings.json"))
    files.append(os.path.expanduser("~/.jetbrains/acp.json"))
    return [os.path.normpath(each) for each in files if os.path.isfile(each)]


def read(file: str | os.PathLike[str], warn: Callable[[str], object]) -> list[InstalledAgent]:
    """An entry's command is empty where the editor installs the agent itself."""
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


def _entry(name: str, fields: object) -> InstalledAgent:
    """An error names the field and never its value, which may be a key."""
    if not isinstance(fields, dict):
        raise ValueError("It must be an object.")
    program, args, env = fields.get("command"), fields.get("args") or [], fields.get("env") or {}
    if not isinstance(env, dict):
        raise ValueError("`env` must be an object.")
    env = {_text(key, "env"): _text(value, "env") for key, value in env.items()}
    if program is None and fields.get("type") != "custom":
        return InstalledAgent(id=name, name=name, command=(), env=env)
    if not isinstance(program, str) or not program:
        raise ValueError("`command` must be a program's name or path.")
    if not isinstance(args, list):
        raise ValueError("`args` must be a list.")
    command = os.path.expanduser(_text(program, "command")), *(_text(each, "args") for each in args)
    return InstalledAgent(id=name, name=name, command=command, env=env)


def _text(value: object, field: str) -> str:
    """A whole number or a flag has only one spelling, whereas `1.10` would come out as `1.1`."""
    if isinstance(value, int):
        return str(value).lower()
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"`{field}` has a value that cannot be given to a program as text.")
    return value


def find_agents(*settings_files: str | os.PathLike[str]) -> tuple[InstalledAgent, ...]:
    """Return the known agents on `PATH`, and the installed ones in each file's `agent_servers`.

    It reads only the files given, and starts nothing. Any thread may call it. It raises
    `UsageError` for a file that is missing or broken, or if files are given without the `settings`
    extra. An entry that cannot be read is left out, with a warning in the log.
    """
    entries = [entry for file in settings_files for entry in read(file, _log.warning)]
    return tuple(filter(is_installed, looked_for(entries)))


def looked_for(entries: Sequence[InstalledAgent]) -> list[InstalledAgent]:
    """The candidates, but for those that may be another tool and that no entry names."""
    named = {_IDS.get(entry.id, entry.id) for entry in entries}
    doubtful = _AMBIGUOUS - named
    return [agent for agent in candidates(entries).values() if agent.id not in doubtful]


def candidates(entries: Iterable[InstalledAgent]) -> dict[str, InstalledAgent]:
    """Every agent that has an id, installed or not."""
    agents = {
        each.id: InstalledAgent(id=each.id, name=each.name, command=each.command, env=each.env)
        for each in KNOWN
    }
    for entry in entries:
        if entry.command:
            agents[entry.id] = entry
        elif agent := agents.get(_IDS.get(entry.id, entry.id)):
            agents[agent.id] = evolve(agent, env={**agent.env, **entry.env})
    return agents


def is_installed(agent: InstalledAgent) -> bool:
    return find_program(agent.command[0], {**os.environ, **agent.env}) is not None
