"""Starting a program as a shell would find it, and ending it with everything that it started."""

import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

from silo_state._transports.programs import environment, invocation

if sys.platform == "win32":
    from silo_state._transports.jobs import Job

    _SUSPENDED = 0x4
    _FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW | _SUSPENDED
    _jobs: WeakKeyDictionary[subprocess.Popen[bytes], Job] = WeakKeyDictionary()
else:
    from silo_state._transports.sessions import ProcessSession

    _FLAGS = 0
    _sessions: WeakKeyDictionary[subprocess.Popen[bytes], ProcessSession] = WeakKeyDictionary()


def spawn(
    command: str | Sequence[str],
    env: Mapping[str, str] | None,
    cwd: str | None,
    *,
    stdin: int = subprocess.PIPE,
    stderr: int = subprocess.PIPE,
    grace: tuple[float, float] = (0, 0),
) -> subprocess.Popen[bytes]:
    """Start a program with its arguments, or a string as a shell's line, in a session of its own.

    `stdin` may be `subprocess.DEVNULL`, and `stderr` may be `subprocess.STDOUT`. It raises
    `OSError`, or `ValueError` for an argument that cannot be passed on.

    It ends with the app, however that ends. `grace` is the seconds that it then has before SIGTERM,
    and from that to SIGKILL. Call `clean_up` once it has exited.
    """
    env = environment(env)
    process = subprocess.Popen(
        invocation(command, env, cwd),
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        bufsize=0,
        env=env,
        cwd=cwd,
        start_new_session=True,
        creationflags=_FLAGS,
    )
    try:
        if sys.platform == "win32":
            _jobs[process] = Job(process.pid)
        else:
            _sessions[process] = ProcessSession(process.pid, grace)
    except BaseException:
        with process:
            process.kill()
        raise
    return process


def end_tree(process: subprocess.Popen[bytes], *, force: bool) -> None:
    """End what `spawn` started and its descendants, even after it has exited. Windows forces it."""
    if sys.platform == "win32":
        _jobs[process].end()
    else:
        _sessions[process].end(force=force)


def clean_up(process: subprocess.Popen[bytes]) -> None:
    """Kill what a process that has exited left running, and stop watching over it."""
    end_tree(process, force=True)
    if sys.platform != "win32":
        _sessions[process].close()


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)}), exit code {code}"
