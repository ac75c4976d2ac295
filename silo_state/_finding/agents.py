"""Which of the known and configured agents can be started here."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve, field, frozen

from silo_state._finding import settings
from silo_state._finding.known import AMBIGUOUS, KNOWN
from silo_state._state.frozen import FrozenDict
from silo_state._state.value import Value
from silo_state._transports.programs import find_program
from silo_state._transports.stdio import StdioTransport

_log = logging.getLogger("silo_state")
_IDS = {each.registry_id: each.id for each in KNOWN}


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


def find_agents(*settings_files: str | os.PathLike[str]) -> tuple[InstalledAgent, ...]:
    """Return the known agents on `PATH`, and the installed ones in each file's `agent_servers`.

    It reads only the files given, and starts nothing. Any thread may call it. It raises
    `UsageError` for a file that is missing or broken, or if files are given without the `settings`
    extra. An entry that cannot be read is left out, with a warning in the log.
    """
    entries = [entry for file in settings_files for entry in settings.read(file, _log.warning)]
    return tuple(filter(is_installed, looked_for(entries)))


def looked_for(entries: Sequence[settings.AgentSetting]) -> list[InstalledAgent]:
    """The candidates, but for those that may be another tool and that no entry names."""
    named = {_IDS.get(entry.id, entry.id) for entry in entries}
    doubtful = AMBIGUOUS - named
    return [agent for agent in candidates(entries).values() if agent.id not in doubtful]


def candidates(entries: Iterable[settings.AgentSetting]) -> dict[str, InstalledAgent]:
    """Every agent that has an id, installed or not."""
    agents = {
        each.id: InstalledAgent(id=each.id, name=each.name, command=each.command, env=each.env)
        for each in KNOWN
    }
    for name, command, env in entries:
        if command:
            agents[name] = InstalledAgent(id=name, name=name, command=command, env=env)
        elif agent := agents.get(_IDS.get(name, name)):
            agents[agent.id] = evolve(agent, env={**agent.env, **env})
    return agents


def is_installed(agent: InstalledAgent) -> bool:
    return find_program(agent.command[0], {**os.environ, **agent.env}) is not None
