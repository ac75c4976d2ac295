"""An agent as a child process, spoken to over its standard streams or run to sign in."""

import atexit
import os
import shlex
import subprocess
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import IO

from attrs import field, frozen
from typing_extensions import override

from silo_state._state.errors import UsageError
from silo_state._state.secrets import Secrets
from silo_state._state.value import Value
from silo_state._transports import processes, streams
from silo_state._transports.interface import (
    MAX_MESSAGE_BYTES,
    Facts,
    Receiver,
    SingleUse,
    Transport,
)
from silo_state._transports.processes import Process, environment_for, invocation

# How long an agent has to leave by itself once its input ends, and then once it is told to.
_SECONDS_TO_LEAVE = 0.25
_SECONDS_TO_TERMINATE = 1.0
_SECONDS_TO_CLEAN_UP = 1.0
_LOG_LINE_BYTES = 16 * 1024


@frozen(kw_only=True)
class SignInCommand(Value):
    """The user signs in by running this in a terminal. `Connection.sign_in_command` gives it."""

    command: tuple[str, ...]
    """The program and its arguments."""
    env: Mapping[str, str] = field(repr=False, hash=False)
    """The whole environment to run it in."""
    cwd: str | None = None
    """The folder to run it in, or `None` for the app's."""

    def run(self) -> int:
        """Run it in the app's own terminal, and return its exit code.

        It blocks the thread that calls it, which may be any. It raises `OSError` if the program
        cannot start, or `ValueError` if an argument cannot be passed on.
        """
        words = invocation(self.command, self.env, self.cwd)
        return subprocess.call(words, env=self.env, cwd=self.cwd)


class StdioTransport(SingleUse):
    """This transport runs an agent as a child process, and reads and writes on threads of its own.

    - `command` is the program and its arguments, which no shell reads.
    - `env` replaces the environment, as in `subprocess`, and `extra_env` adds to it.
    - `cwd` is the folder that the process starts in.
    - `max_message_bytes` is the longest line that is taken. A longer one is dropped.
    - `stderr_tail_bytes` is how much of the end of stderr is quoted when the agent exits.

    It raises `UsageError` if `command` is a string or is empty, or if a limit is out of range. A
    program that cannot start raises nothing, and makes the status `disconnected`. The connection
    calls the methods below, so an app does not.
    """

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        env: Mapping[str, str] | None = None,
        extra_env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        max_message_bytes: int = MAX_MESSAGE_BYTES,
        stderr_tail_bytes: int = 8 * 1024,
    ) -> None:
        if isinstance(command, str | bytes) or not command:
            # It is not quoted, since it may hold a key.
            raise UsageError(
                "The command is a list of one or more words, such as ['opencode', 'acp']."
            )
        if stderr_tail_bytes < 0:
            raise UsageError("stderr_tail_bytes cannot be negative.")
        self._command = [os.fspath(word) for word in command]
        self._env = None if env is None else dict(env)
        self._extra_env = dict(extra_env or {})
        self._cwd = None if cwd is None else os.fspath(cwd)
        self._max_message_bytes = streams.checked_limit(max_message_bytes)
        self._stderr_tail_bytes = stderr_tail_bytes
        self._stderr_tail = b""
        self._outbox = streams.Outbox(max_message_bytes, partial(streams.start_thread, self._fail))
        self._process: Process | None = None
        self._supervisor: threading.Thread | None = None
        self._exited = threading.Event()
        self._fault: str | None = None
        self._parent_pid = os.getpid()

    @override
    def __copy__(self) -> "StdioTransport":
        return StdioTransport(
            self._command,
            env=self._env,
            extra_env=self._extra_env,
            cwd=self._cwd,
            max_message_bytes=self._max_message_bytes,
            stderr_tail_bytes=self._stderr_tail_bytes,
        )

    @cached_property
    @override
    def _facts(self) -> Facts:
        secrets = Secrets()
        secrets.add_from_command(self._command[1:], self._extra_env)
        environment = processes.environment(self._env, self._extra_env)
        for name, value in environment.items():
            # Of what is merely inherited, much looks generated and is harmless.
            secrets.add_setting(name, value, by_name_only=os.environ.get(name) == value)
        return Facts(secrets, environment)

    def start(self, receiver: Receiver) -> None:
        """Run the program. It raises `UsageError` if this transport has been used before."""
        self._begin_use()
        self._parent_pid = os.getpid()
        try:
            grace = _SECONDS_TO_LEAVE, _SECONDS_TO_TERMINATE
            self._process = Process(self._command, environment_for(self), self._cwd, grace=grace)
        except (OSError, ValueError) as error:
            self._exited.set()
            receiver.closed(self._hidden(f"Cannot start `{self._shown_command()}`: {error}"))
            return
        atexit.register(self.close)
        self._supervisor = streams.start_thread(self._supervise, self._process, receiver)

    def send(self, message: bytes) -> None:
        """Queue one line for the program's input."""
        if not self._exited.is_set():
            self._outbox.put(message + b"\n")

    def close(self) -> None:
        """End the program's input, and then the program and all that it started."""
        self._is_closed = True
        supervisor, self._supervisor = self._supervisor, None
        # A fork of the app inherits the exit hook, but the agent is not its own.
        if supervisor and os.getpid() == self._parent_pid:
            atexit.unregister(self.close)
            self._end_process()
            if supervisor is not threading.current_thread():
                supervisor.join(_SECONDS_TO_CLEAN_UP)

    def _end_process(self) -> None:
        self._outbox.end()
        if self._process and not self._exited.wait(_SECONDS_TO_LEAVE):
            self._process.tree.end(force=False)
            if not self._exited.wait(_SECONDS_TO_TERMINATE):
                self._process.tree.end(force=True)

    def _supervise(self, process: Process, receiver: Receiver) -> None:
        """The exit, not the end of the output, is the signal: a grandchild may hold the pipes."""
        pipes = streams.Pipes()
        pipes.start(self._write_input, process.stdin)
        pipes.start(self._read_output, process.stdout, receiver)
        pipes.start(self._read_errors, process.stderr, receiver)
        code = process.wait()
        self._exited.set()
        process.tree.close()
        self._outbox.end()
        pipes.close()
        self._outbox.discard()
        if not self._is_closed:
            ending = " and ".join(filter(None, [self._fault, processes.describe_exit(code)]))
            tail = self._stderr_tail.decode(errors="replace").strip()
            if tail and len(self._stderr_tail) == self._stderr_tail_bytes:
                tail = f"…{tail}"
            said = f": {tail}" if tail else "."
            receiver.closed(self._hidden(f"`{self._shown_command()}` {ending}{said}"))

    def _shown_command(self) -> str:
        """Quoting may respell a secret, so that is hidden first."""
        return shlex.join(map(self._hidden, self._command))

    def _hidden(self, text: str) -> str:
        """A connection does this too, but not if the app has wrapped this transport in its own."""
        return self._facts.secrets.hide_in_excerpt(text)

    def _write_input(self, pipes: streams.Pipes, stdin: IO[bytes]) -> None:
        with stdin:
            try:
                for line in self._outbox:
                    if not pipes.write(stdin.fileno(), line, self._outbox.note_progress):
                        break
            except OSError:
                self._give_up("closed its input")

    def _read_output(self, pipes: streams.Pipes, stdout: IO[bytes], receiver: Receiver) -> None:
        lines = streams.messages_to(receiver, self._max_message_bytes)
        for data in pipes.read(stdout):
            lines.add_lines(data)
        lines.finish()
        self._give_up("closed its output")

    def _read_errors(self, pipes: streams.Pipes, stderr: IO[bytes], receiver: Receiver) -> None:
        def log(line: bytes) -> None:
            receiver.log(self._hidden(line.decode(errors="replace").rstrip("\r")))

        lines = streams.Assembler(
            _LOG_LINE_BYTES, log, lambda _, ends: log(ends.replace(b"\0", b" ... "))
        )
        for data in pipes.read(stderr):
            tail = self._stderr_tail + data
            self._stderr_tail = tail[max(0, len(tail) - self._stderr_tail_bytes) :]
            lines.add_lines(data)
        lines.finish()

    def _give_up(self, fault: str) -> None:
        """A pipe has closed. That usually comes just before an exit; if not, cause one."""
        if not self._exited.wait(_SECONDS_TO_TERMINATE):
            self._fail(fault)

    def _fail(self, fault: str) -> None:
        self._fault = self._fault or fault
        self._end_process()


def sign_in_command(
    transport: Transport | None,
    command: tuple[str, ...],
    args: Sequence[str],
    env: Mapping[str, str],
) -> SignInCommand:
    """`command`, or else the agent's own with `args`; where the agent runs, if we started it."""
    cwd = None
    if isinstance(transport, StdioTransport):
        # As a method of the transport, this would be public.
        command, cwd = command or (*transport._command, *args), transport._cwd  # noqa: SLF001
    elif not command:
        raise UsageError("Only an agent that a StdioTransport started can be run in a terminal.")
    return SignInCommand(command=command, env=environment_for(transport, env), cwd=cwd)
