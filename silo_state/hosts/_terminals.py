"""The `terminal/*` methods. Each command is watched by threads of its own."""

import atexit
import os
import shlex
import signal
import subprocess
import sys
import threading
from codecs import getincrementaldecoder
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import IO
from uuid import uuid4

from silo_state import AgentError, AgentRequest, Json
from silo_state._state.errors import RESOURCE_NOT_FOUND
from silo_state._state.frozen import dig
from silo_state._store.handlers import Handler
from silo_state._transports.processes import Process, environment_for
from silo_state._transports.streams import Pipes, start_thread
from silo_state.hosts._params import Roots, absolute_path, count, refusing, text

_KEPT_BYTES = 1024 * 1024
_SECONDS_BETWEEN_REPORTS = 0.1
if sys.platform == "win32":
    _KILLED = 1
else:
    _KILLED = -signal.SIGKILL


class _Output:
    def __init__(self) -> None:
        self._decoder = getincrementaldecoder("utf-8")("replace")
        self._lock = threading.Lock()
        self._tail = bytearray()  # Valid UTF-8, but for a character cut at its start.
        self._total = self._reported = 0

    def add(self, data: bytes, *, is_last: bool = False) -> None:
        valid = self._decoder.decode(data, is_last).encode()
        with self._lock:
            self._total += len(valid)
            self._tail += valid
            del self._tail[:-_KEPT_BYTES]

    def tail(self, limit: int | None = None) -> tuple[str, bool]:
        """The whole characters in the last `limit` bytes, and whether more came before."""
        with self._lock:
            kept = self._tail[0 if limit is None else max(0, len(self._tail) - limit) :]
            return kept.decode(errors="ignore"), len(kept) < self._total

    def take_unreported(self) -> str:
        """What came since the last call; nothing once there is more than is kept."""
        with self._lock:
            if self._total > _KEPT_BYTES:
                return ""
            start, self._reported = self._reported, self._total
            return self._tail[start:].decode()


class _RunningCommand:
    """Starts `command`. `report` is `AgentRequest.report_terminal`, with the id filled in."""

    def __init__(
        self,
        command: str | list[str],
        env: Mapping[str, str],
        cwd: str,
        limit: int | None,
        report: Callable[..., None],
    ) -> None:
        self.exit_status: Future[dict[str, object]] = Future()
        self._limit = limit
        self._report = report
        self._output = _Output()
        self._parent_pid = os.getpid()
        self._process = Process(
            command, env, cwd, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )
        atexit.register(self.kill)
        start_thread(self._supervise)

    def output(self) -> dict[str, object]:
        # First, so that an exit never comes with only part of the output.
        ending = {"exitStatus": self.exit_status.result()} if self.exit_status.done() else {}
        text, is_truncated = self._output.tail(self._limit)
        return {"output": text, "truncated": is_truncated, **ending}

    def kill(self) -> None:
        # A fork of the app owns no command, and an ended command's id may be another's by now.
        if os.getpid() == self._parent_pid and not self.exit_status.done():
            self._process.tree.end(force=True)

    def abandon(self) -> None:
        """The session has ended and takes no later report, so give its last one without waiting."""
        code = self._process.returncode
        self.kill()
        # All of the output, since reports that were still queued may have been dropped.
        self._report_exit(_KILLED if code is None else code, self._output.tail()[0], replace=True)

    def _supervise(self) -> None:
        """The exit, not the end of the output, is the signal: a grandchild may hold the pipe."""
        pipes = Pipes()
        pipes.start(self._read, self._process.stdout)
        while (code := self._process.returncode) is None:
            try:
                self._process.wait(_SECONDS_BETWEEN_REPORTS)
            except subprocess.TimeoutExpired:
                if text := self._output.take_unreported():
                    self._report(text)
        self._process.tree.close()
        atexit.unregister(self.kill)
        pipes.close()
        tail, is_truncated = self._output.tail()
        self._report_exit(
            code, tail if is_truncated else self._output.take_unreported(), replace=is_truncated
        )
        exit_code, name = _ending(code)
        self.exit_status.set_result({"exitCode": exit_code, "signal": name})

    def _read(self, pipes: Pipes, stdout: IO[bytes]) -> None:
        for data in pipes.read(stdout):
            self._output.add(data)
        self._output.add(b"", is_last=True)

    def _report_exit(self, code: int, output: str, *, replace: bool) -> None:
        exit_code, name = _ending(code)
        self._report(output, replace=replace, exit_code=exit_code, signal=name)


def _ending(code: int) -> tuple[int | None, str | None]:
    if code >= 0:
        return code, None
    return None, next((each.name for each in signal.Signals if each == -code), str(-code))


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
        self._commands: dict[tuple[str, str], _RunningCommand] = {}

    @refusing()
    def create(self, request: AgentRequest) -> object:
        params = request.params
        # Random, since two agents may name their sessions alike, and a journal outlives a counter.
        terminal_id = f"terminal-{uuid4().hex}"
        key = text(params.get("sessionId"), "sessionId"), terminal_id
        program = text(params.get("command"), "command")
        words = [program, *(text(each, "args[]") for each in _items(params, "args"))]
        added = dict(map(_variable, _items(params, "env")))
        limit = count(params.get("outputByteLimit"), "outputByteLimit")
        folder = params.get("cwd") or request.cwd or str(self._roots.folders[0])
        cwd = self._roots.resolve(absolute_path(folder, "cwd"))
        # A shell would split a program's path at its spaces.
        is_line = len(words) == 1 and not (os.path.isabs(program) and os.path.isfile(program))
        report = partial(request.report_terminal, terminal_id)
        # As a request's public attribute, the agent's environment would invite a leak.
        env = environment_for(request._engine.transport, added)  # noqa: SLF001
        self._commands[key] = _RunningCommand(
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
        command.exit_status.add_done_callback(lambda status: request.respond(status.result()))

    def kill(self, request: AgentRequest) -> None:
        command = self._find(request)
        command.kill()
        request.defer()  # So that the agent's next look at the output finds the exit.
        command.exit_status.add_done_callback(lambda _: request.respond())

    def release(self, request: AgentRequest) -> None:
        command, key = self._find(request), _key(request)

        def forget(_: object) -> None:  # Only now, so that a close meanwhile still reports the end.
            self._commands.pop(key, None)
            request.respond()

        command.kill()
        request.defer()
        command.exit_status.add_done_callback(forget)

    def _abandon(self, key: tuple[str, str]) -> None:
        if command := self._commands.pop(key, None):
            command.abandon()

    def _find(self, request: AgentRequest) -> _RunningCommand:
        key = _key(request)
        if command := self._commands.get(key):
            return command
        raise AgentError(RESOURCE_NOT_FOUND, f"This session has no terminal {key[1]!r}.")


def _items(params: Mapping[str, Json], name: str) -> tuple[Json, ...]:
    if (value := params.get(name)) is None or isinstance(value, tuple):
        return value or ()
    raise ValueError(f"`{name}` must be a list.")


def _variable(value: Json) -> tuple[str, str]:
    return text(dig(value, "name"), "env[].name"), text(dig(value, "value"), "env[].value")


@refusing()
def _key(request: AgentRequest) -> tuple[str, str]:
    params = request.params
    return text(params.get("sessionId"), "sessionId"), text(params.get("terminalId"), "terminalId")
