"""Finding a program, giving it an environment, and starting and ending its process."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress

from silo_state._transports.interface import Transport, facts_of

_IS_WINDOWS = sys.platform == "win32"
_BATCH = (".bat", ".cmd")
# PATHEXT also lists such kinds as `.js`, which only a shell can open.
_RUNNABLE = (".com", ".exe", *_BATCH)
# What programs need to start, find their files and open a browser. None of it is a credential.
_ESSENTIAL = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+|LD_LIBRARY_PATH"
    r"|(WAYLAND_)?DISPLAY|XAUTHORITY|BROWSER"
    r"|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|TE?MP|USER(NAME|PROFILE)|HOME(DRIVE|PATH)"
    r"|(LOCAL)?APPDATA|PROGRAM(DATA|FILES.*)"
)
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


def environment(env: Mapping[str, str] | None, *extras: Mapping[str, str]) -> dict[str, str]:
    """A child's whole environment: `env`, or else the app's, with `extras` on top."""
    whole = {
        name.upper() if _IS_WINDOWS else name: value
        for layer in (os.environ if env is None else env, *extras)
        for name, value in layer.items()
    }
    # PyInstaller puts the bundle's libraries first, and they break other programs.
    bundle = getattr(sys, "_MEIPASS", None)
    if bundle and whole.get("LD_LIBRARY_PATH", "").split(os.pathsep)[0] == bundle:
        del whole["LD_LIBRARY_PATH"]
        if original := os.environ.get("LD_LIBRARY_PATH_ORIG"):
            whole["LD_LIBRARY_PATH"] = original
    return whole


def environment_for(transport: Transport | None, *extras: Mapping[str, str]) -> dict[str, str]:
    """That of a command which is run for an agent: the agent's own, or else the bare essentials."""
    agents = facts_of(transport).environment
    if agents is None:
        agents = {name: value for name, value in os.environ.items() if _ESSENTIAL.fullmatch(name)}
    return environment(agents, *extras)


def find_program(
    name: str, env: Mapping[str, str] | None = None, cwd: str | None = None
) -> str | None:
    """The absolute path of the program that `name` means to a child with this `env` and `cwd`."""
    for folder in _folders(name, env, cwd):
        path = os.path.join(folder, os.path.basename(name))
        if _IS_WINDOWS:
            # `shutil.which` would try the app's own folder, and npm's script with no extension.
            kinds = (_variable("PATHEXT", env) or ";".join(_RUNNABLE)).lower().split(";")
            for candidate in (path, *(path + kind for kind in kinds)):
                if candidate.lower().endswith(_RUNNABLE) and os.path.isfile(candidate):
                    return candidate
        elif shutil.which(path):
            return path
    return None


def program_for(
    transport: Transport | None, name: str, extra_env: Mapping[str, str], cwd: str
) -> str | None:
    """As the agent would find it. The name stays as it is if the agent may run elsewhere."""
    agents = facts_of(transport).environment
    return name if agents is None else find_program(name, environment(agents, extra_env), cwd)


def invocation(
    command: str | Sequence[str], env: Mapping[str, str], cwd: str | None
) -> str | list[str]:
    """What to give `subprocess`. A string is a shell's line; a list's words stay as they are."""
    if cwd is not None and not os.path.exists(cwd):  # Windows's own error would not name it.
        raise OSError(errno.ENOENT, f"{os.strerror(errno.ENOENT)}: '{cwd}'")
    if isinstance(command, str):
        if _IS_WINDOWS:  # The `bash` on its PATH is often WSL's, which is another system.
            return _cmd(command)
        # Agents write bash. It is looked for on the app's PATH, since an agent may set the child's.
        return [find_program("bash") or "/bin/sh", "-c", command]
    name, *arguments = command
    program = find_program(name, env, cwd)
    if program is None:
        if os.path.dirname(name) and os.path.exists(os.path.join(cwd or ".", name)):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), name)
        places = os.pathsep.join(_folders(name, env, cwd)) or "an empty PATH"
        raise OSError(errno.ENOENT, f"{os.strerror(errno.ENOENT)}: {name!r}. Looked in {places}")
    if _IS_WINDOWS and program.lower().endswith(_BATCH):
        return _cmd(" ".join(_batch_word(word, program) for word in (program, *arguments)))
    return [program, *arguments]


def _variable(name: str, env: Mapping[str, str] | None) -> str | None:
    return environment(env).get(name, os.environ.get(name))


def _folders(name: str, env: Mapping[str, str] | None, cwd: str | None) -> list[str]:
    path = _variable("PATH", env)
    folders = (os.defpath if path is None else path).split(os.pathsep)
    if os.path.dirname(name):
        folders = [os.path.dirname(name)]
    elif _IS_WINDOWS:
        folders = [folder.strip('"') for folder in folders if folder]
    elif path == "":
        folders = []
    # A relative entry, such as `node_modules/.bin`, is taken from where the child runs.
    return [os.path.abspath(os.path.join(cwd or ".", folder)) for folder in folders]


def _cmd(line: str) -> str:
    shell = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return f'"{shell}" /d /v:off /s /c "{line}"'


def _batch_word(word: str, program: str) -> str:
    """Quotes keep `cmd.exe` from reading `&`, `^` and the like. Nothing does so for the rest."""
    if unsafe := re.search(r'["%\r\n]', word):
        raise ValueError(
            f"{program} is a batch file, and cmd.exe would misread the {unsafe[0]!r} in {word!r}. "
            "Run the program that it wraps instead."
        )
    if re.fullmatch(r"[\w./:@+-]+", word):
        return word
    # Backslashes before the closing quote are doubled, or the program would take it as escaped.
    return '"' + word + word[len(word.rstrip("\\")) :] + '"'


class Process(subprocess.Popen[bytes]):
    """A program with its arguments, or a string as a shell's line, in a session of its own.

    `stdin` may be `subprocess.DEVNULL`, and `stderr` may be `subprocess.STDOUT`. It raises
    `OSError`, or `ValueError` for an argument that cannot be passed on.

    It ends with the app, however that ends. `grace` is the seconds that it then has before SIGTERM,
    and from that to SIGKILL. Close its `tree` once it has exited, to kill what it left running.
    """

    def __init__(
        self,
        command: str | Sequence[str],
        env: Mapping[str, str],
        cwd: str | None,
        *,
        stdin: int = subprocess.PIPE,
        stderr: int = subprocess.PIPE,
        grace: tuple[float, float] = (0, 0),
    ) -> None:
        super().__init__(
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
            self.tree = _Tree(self.pid, grace)
        except BaseException:
            with self:
                self.kill()
            raise


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)}), exit code {code}"


# A `_Tree` holds a process and all that it starts, other than a POSIX daemon. It can be ended
# even after the process has exited, and on Windows that is always by force.
if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _EXTENDED_LIMITS = 9
    _KILL_ON_CLOSE = 0x2000  # So the job ends with the app, however that ends.
    _SET_QUOTA_TERMINATE_AND_RESUME = 0x100 | 0x1 | 0x800
    _SUSPENDED = 0x4
    _FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW | _SUSPENDED

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
    _native = ctypes.WinDLL("ntdll")

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("io", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    class _Tree:
        """A job object. Its process starts suspended, so that no child is missed."""

        def __init__(self, pid: int, grace: tuple[float, float]) -> None:
            self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
            # At exit a transport gives its agent time to leave; then the system closes this.
            weakref.finalize(self, _kernel.CloseHandle, self._handle).atexit = False
            limits = _Limits(flags=_KILL_ON_CLOSE)
            setting = _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            _checked(_kernel.SetInformationJobObject(self._handle, *setting))
            opened = _kernel.OpenProcess(_SET_QUOTA_TERMINATE_AND_RESUME, False, pid)
            process = wintypes.HANDLE(_checked(opened))
            try:
                _checked(_kernel.AssignProcessToJobObject(self._handle, process))
                # `subprocess` closes the handle of the thread, which `ResumeThread` would need.
                if status := _native.NtResumeProcess(process):
                    raise ctypes.WinError(_native.RtlNtStatusToDosError(status))
            finally:
                _kernel.CloseHandle(process)

        def end(self, *, force: bool) -> None:
            _kernel.TerminateJobObject(self._handle, 1)

        def close(self) -> None:
            self.end(force=True)

    def _checked(result: int | None) -> int:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

else:
    _FLAGS = 0
    _watchers: weakref.WeakSet[subprocess.Popen[bytes]] = weakref.WeakSet()

    class _Tree:
        """The session that the process `leader` began. A watcher ends it if the app dies.

        A process group would not do: `timeout` and a shell's job control make groups of their own.
        """

        def __init__(self, leader: int, grace: tuple[float, float]) -> None:
            self._id = leader
            self._watcher: subprocess.Popen[bytes] | None = None
            with suppress(FileNotFoundError):  # A bare container has no shell.
                self._watcher = subprocess.Popen(
                    ["/bin/sh", "-c", _WATCHER, "silo_state-watcher", *map(str, (leader, *grace))],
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
            self.end(force=True)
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
