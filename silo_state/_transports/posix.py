"""POSIX sessions, which hold a process and all that it starts, other than daemons.

A process group would not do: `timeout` and a shell's job control make groups of their own.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from weakref import WeakSet

assert sys.platform != "win32"  # A type checker for Windows stops here.

# The watcher's input ends when the app does, even by SIGKILL. It is a shell script because a frozen
# app has no Python to run. Without /proc it finds only the leader's own group.
_WATCHER = """
session=$1 seconds_to_leave=$2 seconds_to_terminate=$3
send() {
    signal=$1 groups=" $session "
    for file in /proc/[0-9]*/stat; do
        read -r stat < "$file" || continue
        set -- ${stat##*) }
        [ "$4" = "$session" ] || continue
        case $groups in *" $3 "*) ;; *) groups="$groups$3 " ;; esac
    done
    for group in $groups; do kill -s "$signal" -- "-$group"; done
}
read -r nothing
sleep "$seconds_to_leave"
send TERM
sleep "$seconds_to_terminate"
send KILL
"""

_watchers: WeakSet[subprocess.Popen[bytes]] = WeakSet()


class ProcessSession:
    """The session that the process `leader` began. A watcher ends it if the app dies."""

    def __init__(self, leader: int, grace: tuple[float, float]) -> None:
        self._id = leader
        self._watcher: subprocess.Popen[bytes] | None = None
        with suppress(FileNotFoundError):  # A bare container has no shell.
            self._watcher = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHER, "silo_state-watcher", str(leader), *map(str, grace)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                env={"PATH": os.defpath},
                cwd="/",
                start_new_session=True,  # Out of reach of a signal to the app's whole group.
            )
            _watchers.add(self._watcher)

    def end(self, *, force: bool) -> None:
        signalled: set[int] = set()
        groups = {self._id}
        while groups:  # A member may make a new group before the signal reaches it.
            for group in groups:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, signal.SIGKILL if force else signal.SIGTERM)
            signalled |= groups
            groups = self._groups() - signalled

    def close(self) -> None:
        """Dismiss the watcher, since the id of an empty session may become another's."""
        if self._watcher:
            with self._watcher:
                self._watcher.kill()

    def _groups(self) -> set[int]:
        groups = set()
        for pid in _all_pids():
            with suppress(ProcessLookupError, PermissionError):
                if os.getsid(pid) == self._id:
                    groups.add(os.getpgid(pid))
        return groups


def _all_pids() -> list[int]:
    names: list[str] = []
    with suppress(OSError, subprocess.CalledProcessError):
        if sys.platform == "linux":
            names = os.listdir("/proc")
        else:
            names = subprocess.check_output(["/bin/ps", "-A", "-o", "pid="], text=True).split()
    return [int(name) for name in names if name.isdigit()]


def _let_go_of_watchers() -> None:
    """A fork that held their inputs open would hide the app's death from them."""
    for watcher in _watchers:
        if watcher.stdin:
            watcher.stdin.close()


os.register_at_fork(after_in_child=_let_go_of_watchers)
