"""`silo-state agents`, and turning the words that name an agent into its command."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence

from silo_state import InstalledAgent, UsageError
from silo_state._cli.terminal import Screen, one_line, secrets_in
from silo_state._transports import installed
from silo_state._transports.installed import candidates, is_installed, looked_for

DEMO = InstalledAgent(
    id="demo", name="Demo agent", command=(sys.executable, "-m", "silo_state.demo_agent")
)
Entries = Iterable[installed.AgentSetting]


def show(entries: Entries, screen: Screen) -> None:
    listed = looked_for(list(entries))
    found = list(filter(is_installed, listed))
    for agent in found:
        words = map(secrets_in(agent.command, agent.env).hide, agent.command)
        screen.line(f"{agent.id}: {shlex.join(words)}")
    if not found:
        programs = ", ".join(agent.command[0] for agent in listed)
        screen.line(f"No agent was found. Looked on PATH for {programs}.")


def named(words: Sequence[str], entries: Entries, *, follows_dashes: bool) -> InstalledAgent:
    """`words` are an agent's id or a command."""
    word = words[0]
    may_be_id = len(words) == 1 and not (os.path.dirname(word) and os.path.exists(word))
    agent = candidates(entries).get(word) if may_be_id else None
    if agent and is_installed(agent):
        return agent
    # Without `--`, `claude` means the adapter, and not the program of that name with no ACP.
    if agent is None or (follows_dashes and shutil.which(word)):
        return InstalledAgent(id=word, name=word, command=tuple(words))
    program, path = agent.command[0], os.get_exec_path({**os.environ, **agent.env})
    where = "" if os.path.dirname(program) else f" on PATH ({os.pathsep.join(path)})"
    raise UsageError(f"The agent {word!r} is not installed: there is no program {program}{where}.")


def on_offer(first: InstalledAgent, entries: Entries) -> list[InstalledAgent]:
    """The agents that a window lets the user choose from."""
    return list(dict.fromkeys([first, *filter(is_installed, looked_for(list(entries))), DEMO]))


def configured(given: Sequence[str]) -> Iterator[installed.AgentSetting]:
    """The entries of the usual settings files, and then of those given."""
    for file in installed.usual_files():
        try:
            yield from installed.read(file, _warn)
        except UsageError as error:  # Nobody asked for this file, so it must stop nothing.
            _warn(f"skipped: {error}")
    for file in given:
        yield from installed.read(file, _warn)


def _warn(text: str) -> None:
    print(f"silo-state: {one_line(text)}", file=sys.stderr)
