"""Finding a program, giving it an environment, and starting and ending its process."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

from silo_state._transports.interface import Transport, facts_of

if sys.platform == "win32":
    from silo_state._transports.windows import Job as Tree

    _SUSPENDED = 0x4
    _FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW | _SUSPENDED
else:
    from silo_state._transports.posix import ProcessSession as Tree

    _FLAGS = 0

_trees: WeakKeyDictionary[subprocess.Popen[bytes], Tree] = WeakKeyDictionary()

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
            _trees[process] = Tree(process.pid)
        else:
            _trees[process] = Tree(process.pid, grace)
    except BaseException:
        with process:
            process.kill()
        raise
    return process


def end_tree(process: subprocess.Popen[bytes], *, force: bool) -> None:
    """End what `spawn` started and its descendants, even after it has exited. Windows forces it."""
    if sys.platform == "win32":
        _trees[process].end()
    else:
        _trees[process].end(force=force)


def clean_up(process: subprocess.Popen[bytes]) -> None:
    """Kill what a process that has exited left running, and stop watching over it."""
    end_tree(process, force=True)
    if sys.platform != "win32":
        _trees[process].close()


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)}), exit code {code}"
