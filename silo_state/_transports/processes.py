"""Starting a program as a shell would find it, and ending it with everything that it started."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress


def spawn(
    command: Sequence[str], env: Mapping[str, str] | None, cwd: str | None
) -> subprocess.Popen[bytes]:
    program = command[0]
    if os.path.dirname(program):
        program = os.path.abspath(os.path.join(cwd or ".", program))
    # A relative entry, such as `node_modules/.bin`, is taken from where the agent runs.
    path = os.get_exec_path(env if env and "PATH" in env else None)
    folders = os.pathsep.join(os.path.join(cwd or ".", folder) for folder in path)
    # Unlike the system's own search, this one finds `npx.cmd` on Windows.
    found = shutil.which(program, path=folders)
    if found is None:
        cause = (
            errno.EACCES if os.path.dirname(program) and os.path.exists(program) else errno.ENOENT
        )
        raise OSError(cause, os.strerror(cause), command[0])
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        [os.path.abspath(found), *command[1:]],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        env=env,
        cwd=cwd,
        start_new_session=True,
        creationflags=flags,
    )


def end_group(process: subprocess.Popen[bytes], *, force: bool) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            taskkill = ["taskkill", "/T", "/F", "/PID", str(process.pid)]
            subprocess.run(taskkill, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL if force else signal.SIGTERM)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)}), exit code {code}"
