"""One running command, watched by threads of its own."""

import atexit
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO

from silo_state._transports import processes
from silo_state._transports.pipes import Pipes
from silo_state._transports.threads import start_thread
from silo_state.hosts._output import Output

_SECONDS_BETWEEN_REPORTS = 0.1
if sys.platform == "win32":
    _KILLED = 1
else:
    _KILLED = -signal.SIGKILL


class RunningCommand:
    """Starts `command`. `report` is `AgentRequest.report_terminal`, with the id filled in."""

    def __init__(
        self,
        command: str | list[str],
        env: Mapping[str, str],
        cwd: str,
        limit: int | None,
        report: Callable[..., None],
    ) -> None:
        self._limit = limit
        self._report = report
        self._output = Output()
        self._lock = threading.Lock()
        self._code: int | None = None
        self._waiters: list[Callable[[], object]] = []
        self._parent_pid = os.getpid()
        self._process = processes.spawn(
            command, env, cwd, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )
        atexit.register(self.kill)
        start_thread(self._supervise)

    def status(self) -> dict[str, object] | None:
        if self._code is None:
            return None
        exit_code, name = _ending(self._code)
        return {"exitCode": exit_code, "signal": name}

    def output(self) -> dict[str, object]:
        status = self.status()  # First, so that an exit never comes with only part of the output.
        text, is_truncated = self._output.tail(self._limit)
        ending = {"exitStatus": status} if status else {}
        return {"output": text, "truncated": is_truncated, **ending}

    def after_exit(self, fn: Callable[[], object]) -> None:
        with self._lock:
            if self._code is None:
                self._waiters.append(fn)
                return
        fn()

    def kill(self) -> None:
        # An ended command's id may be another's by now, and a fork of the app owns no command.
        if self._code is None and os.getpid() == self._parent_pid:
            processes.end_tree(self._process, force=True)

    def abandon(self) -> None:
        """The session has ended and takes no later report, so give its last one without waiting."""
        code = self._process.returncode
        self.kill()
        # All of the output, since reports that were still queued may have been dropped.
        self._report_exit(_KILLED if code is None else code, self._output.tail()[0], replace=True)

    def _supervise(self) -> None:
        """The exit, not the end of the output, is the signal: a grandchild may hold the pipe."""
        pipes = Pipes()
        reader = start_thread(self._read, pipes, self._process.stdout)
        while (code := self._process.returncode) is None:
            try:
                self._process.wait(_SECONDS_BETWEEN_REPORTS)
            except subprocess.TimeoutExpired:
                if text := self._output.take_unreported():
                    self._report(text)
        processes.clean_up(self._process)
        atexit.unregister(self.kill)
        pipes.stop()
        reader.join()
        pipes.close()
        tail, is_truncated = self._output.tail()
        self._report_exit(
            code, tail if is_truncated else self._output.take_unreported(), replace=is_truncated
        )
        with self._lock:
            self._code = code
        while self._waiters:
            self._waiters.pop(0)()

    def _read(self, pipes: Pipes, stdout: IO[bytes]) -> None:
        with stdout, suppress(OSError):
            for data in pipes.read(stdout.fileno()):
                self._output.add(data)
        self._output.add(b"", is_last=True)

    def _report_exit(self, code: int, output: str, *, replace: bool) -> None:
        exit_code, name = _ending(code)
        self._report(output, replace=replace, exit_code=exit_code, signal=name)


def _ending(code: int) -> tuple[int | None, str | None]:
    if code >= 0:
        return code, None
    return None, next((each.name for each in signal.Signals if each == -code), str(-code))
