"""The `terminal/*` methods."""

import os
import shlex
from functools import partial
from uuid import uuid4

from silo_state import AgentError, AgentRequest
from silo_state._connection.handlers import Handler
from silo_state._transports import programs
from silo_state.hosts._command import RunningCommand
from silo_state.hosts._params import (
    NOT_FOUND,
    absolute_path,
    count,
    items,
    refusing,
    text,
    variable,
)
from silo_state.hosts._roots import Roots


def terminals(*roots: str | os.PathLike[str]) -> dict[str, Handler]:
    """Return handlers that run the agent's commands, and show them in its tool calls.

    This is no sandbox: `roots` bound only the folder that a command starts in, and it can do all
    that the user can. It gets the agent's environment, or a bare one if no `StdioTransport` started
    the agent. Commands end with their session, and never block the store's thread. This raises
    `UsageError` unless `roots` are one or more folders that exist.
    """
    host = _Terminals(Roots(roots))
    return {
        "terminal/create": host.create,
        "terminal/output": host.output,
        "terminal/wait_for_exit": host.wait_for_exit,
        "terminal/kill": host.kill,
        "terminal/release": host.release,
    }


class _Terminals:
    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        self._commands: dict[tuple[str, str], RunningCommand] = {}

    @refusing()
    def create(self, request: AgentRequest) -> object:
        params = request.params
        # Random, since two agents may name their sessions alike, and a journal outlives a counter.
        terminal_id = f"terminal-{uuid4().hex}"
        key = text(params.get("sessionId"), "sessionId"), terminal_id
        program = text(params.get("command"), "command")
        words = [program, *(text(each, "args[]") for each in items(params.get("args"), "args"))]
        added = dict(map(variable, items(params.get("env"), "env")))
        limit = count(params.get("outputByteLimit"), "outputByteLimit")
        folder = params.get("cwd") or request.cwd or str(self._roots.folders[0])
        cwd = self._roots.resolve(absolute_path(folder, "cwd"))
        # A shell would split a program's path at its spaces.
        is_line = len(words) == 1 and not (os.path.isabs(program) and os.path.isfile(program))
        report = partial(request.report_terminal, terminal_id)
        # As a request's public attribute, the agent's environment would invite a leak.
        env = programs.environment_for(request._engine.transport, added)  # noqa: SLF001
        self._commands[key] = RunningCommand(
            program if is_line else words, env, str(cwd), limit, report
        )
        report(command=program if is_line else shlex.join(words))
        request.add_cleanup(partial(self._abandon, key))
        return {"terminalId": terminal_id}

    def output(self, request: AgentRequest) -> object:
        return self._find(request).output()

    def wait_for_exit(self, request: AgentRequest) -> None:
        command = self._find(request)
        request.defer()
        command.after_exit(lambda: request.respond(command.status()))

    def kill(self, request: AgentRequest) -> None:
        command = self._find(request)
        command.kill()
        request.defer()  # So that the agent's next look at the output finds the exit.
        command.after_exit(request.respond)

    def release(self, request: AgentRequest) -> None:
        command, key = self._find(request), _key(request)

        def forget() -> None:  # Only now, so that a close meanwhile still reports the end.
            self._commands.pop(key, None)
            request.respond()

        command.kill()
        request.defer()
        command.after_exit(forget)

    def _abandon(self, key: tuple[str, str]) -> None:
        if command := self._commands.pop(key, None):
            command.abandon()

    def _find(self, request: AgentRequest) -> RunningCommand:
        key = _key(request)
        if command := self._commands.get(key):
            return command
        raise AgentError(NOT_FOUND, f"This session has no terminal {key[1]!r}.")


@refusing()
def _key(request: AgentRequest) -> tuple[str, str]:
    params = request.params
    return text(params.get("sessionId"), "sessionId"), text(params.get("terminalId"), "terminalId")
