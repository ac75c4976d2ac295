"""Reading and replacing a text file, so that it keeps its line endings and attributes.

Each `path` is under `root` and had no link in it when it was checked. So a link that is met now has
been swapped in since, and none is followed. Windows cannot open a file that way.
"""

import io
import os
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Lock
from typing import IO
from uuid import uuid4

from silo_state._state.views.diffs import most_unchanged

if sys.platform == "win32":
    _FILE_FLAGS = _FOLDER_FLAGS = 0
else:
    _FILE_FLAGS = os.O_NOFOLLOW | os.O_NONBLOCK  # Opening a pipe would block.
    # With Linux's O_PATH, a folder need not be listable.
    _FOLDER_FLAGS = os.O_NOFOLLOW | os.O_DIRECTORY | getattr(os, "O_PATH", os.O_RDONLY)

# Two connections must not both find a file unchanged, and then both replace it.
_replacing = Lock()
_BOM = "\ufeff"


def read_text(root: Path, path: Path, max_bytes: int) -> str:
    with (
        _located(root, path, make_folders=False) as (folder, name),
        _open_regular(folder, name, path, "rb") as file,
    ):
        data = file.read(max_bytes + 1)
    check_size(path, data, max_bytes)
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode()
    raise ValueError(f"{path} is not UTF-8 text.")


def replace(root: Path, path: Path, data: bytes, last_check: Callable[[], None]) -> None:
    """Call `last_check` when the slow work is done, just before the file changes."""
    with _located(root, path, make_folders=True) as (folder, name):
        try:
            status = os.lstat(name, dir_fd=folder)
        except FileNotFoundError:
            _swap_in(folder, name, None, data, last_check)
            return
        if not (_regular_mode(path, status) & 0o222 and os.access(name, os.W_OK, dir_fd=folder)):
            raise ValueError(f"{path} is read-only.")
        if sys.platform == "linux" and status.st_nlink == 1:
            with _open_regular(folder, name, path, "rb") as old:
                if _swap_in(folder, name, old.fileno(), data, last_check):
                    return
        with _open_regular(folder, name, path, "r+b") as old:
            _overwrite(folder, name, old.fileno(), data, last_check)


def _swap_in(
    folder: int | None, name: Path, old: int | None, data: bytes, last_check: Callable[[], None]
) -> bool:
    """Replace the file in one step. Return false if a new file cannot be made like the old."""
    draft = name.with_name(f".{uuid4().hex}.tmp")
    try:
        # A private file's text must not be readable by others on its way in.
        with _create(folder, draft, 0o666 if old is None else 0o600) as file:
            file.write(data)
            file.flush()
            if old is not None and not _copy_metadata(old, file.fileno()):
                return False
            os.fsync(file.fileno())
        with _replacing:
            last_check()
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        return True
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)


def _overwrite(
    folder: int | None, name: Path, file: int, data: bytes, last_check: Callable[[], None]
) -> None:
    """Write into the file itself. Until that is done, a copy beside it has the old text."""
    backup, is_whole = name.with_name(f"{name.name[:50]}.{uuid4().hex[:8]}.old"), True
    try:
        with _create(folder, backup, 0o600) as copy:
            _fill(copy.fileno(), _blocks(file))
            with _replacing:
                last_check()
                is_whole = False
                try:
                    _fill(file, [data])
                except OSError:
                    _fill(file, _blocks(copy.fileno()))
                    is_whole = True
                    raise
                is_whole = True
    finally:
        if is_whole:
            with suppress(FileNotFoundError):
                os.unlink(backup, dir_fd=folder)


def _blocks(file: int) -> Iterator[bytes]:
    os.lseek(file, 0, os.SEEK_SET)
    while block := os.read(file, 1 << 20):
        yield block


def _fill(file: int, blocks: Iterable[bytes]) -> None:
    with open(file, "wb", closefd=False) as writer:
        writer.seek(0)
        writer.writelines(blocks)
        writer.truncate()  # Last, so that a full disk still has room to put the old text back.
    os.fsync(file)


def _copy_metadata(old: int, new: int) -> bool:
    if sys.platform != "linux":  # Elsewhere Python cannot reach attributes and access lists.
        return False
    status = os.fstat(old)
    try:
        os.fchown(new, status.st_uid, status.st_gid)
        wanted, inherited = (
            {key: os.getxattr(file, key) for key in os.listxattr(file)} for file in (old, new)
        )
        for key in inherited.keys() - wanted.keys():
            os.removexattr(new, key)
        for key, value in wanted.items() - inherited.items():
            os.setxattr(new, key, value)
        os.fchmod(new, stat.S_IMODE(status.st_mode))
    except OSError:
        return False
    return True


def _create(folder: int | None, name: Path, mode: int) -> IO[bytes]:
    return open(name, "x+b", opener=partial(os.open, mode=mode, dir_fd=folder))


@contextmanager
def _open_regular(folder: int | None, name: Path, path: Path, mode: str) -> Iterator[IO[bytes]]:
    def opener(name: Path | str, flags: int) -> int:
        return os.open(name, flags | _FILE_FLAGS, dir_fd=folder)

    # Before too, since merely opening a device can have an effect.
    _regular_mode(path, os.lstat(name, dir_fd=folder))
    with open(name, mode, opener=opener) as file:
        _regular_mode(path, os.fstat(file.fileno()))
        yield file


def check_size(path: Path, data: bytes, max_bytes: int) -> None:
    if len(data) > max_bytes:
        raise ValueError(f"{path} is over the limit of {max_bytes:,} bytes.")


@contextmanager
def _located(root: Path, path: Path, *, make_folders: bool) -> Iterator[tuple[int | None, Path]]:
    """Give the file's open folder and its name there, or on Windows `None` and its whole path."""
    if path == root:
        raise ValueError(f"{path} is not a regular file.")
    if sys.platform == "win32":
        if make_folders:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield None, path
        return
    try:
        with ExitStack() as opened:
            folder = None
            for name in (str(root), *path.parent.relative_to(root).parts):
                if make_folders and not os.access(name, os.F_OK, dir_fd=folder):
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                folder = os.open(name, _FOLDER_FLAGS, dir_fd=folder)
                opened.close()  # The folder above it.
                opened.callback(os.close, folder)
            yield folder, Path(path.name)
    except OSError as error:
        if error.filename:  # It is only one part of the path.
            error.filename = str(path)
        raise


def _regular_mode(path: Path, status: os.stat_result) -> int:
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} is not a regular file.")
    return stat.S_IMODE(status.st_mode)


def split(text: str) -> list[str]:
    # Unlike `splitlines`, this counts as editors do: a form feed ends no line.
    return io.StringIO(text, newline="").readlines()


def plain(text: str) -> str:
    return text.removeprefix(_BOM).replace("\r\n", "\n").replace("\r", "\n")


def in_style_of(old: str, new: str) -> str:
    """Give `new` the mark of `old`, and each line the ending that it had there, or the usual."""
    mark = _BOM if old.startswith(_BOM) or new.startswith(_BOM) else ""
    old_lines, new_lines = split(old.removeprefix(_BOM)), split(new.removeprefix(_BOM))
    counts = Counter(filter(None, map(_ending, old_lines)))
    if not counts:
        return mark + "".join(new_lines)
    [(usual, _)] = counts.most_common(1)
    origins = _origins(old_lines, new_lines) if len(counts) > 1 else {}
    for index, line in enumerate(new_lines):
        if line.endswith("\n"):  # A model writes a lone CR only on purpose.
            ending = _ending(old_lines[origins[index]]) if index in origins else usual
            new_lines[index] = _body(line) + (ending or usual)
    return mark + "".join(new_lines)


def _origins(old_lines: list[str], new_lines: list[str]) -> dict[int, int]:
    """For each new line, the index of the old one that it repeats or takes the place of."""
    old, new = list(map(_body, old_lines)), list(map(_body, new_lines))
    unchanged = dict(most_unchanged(old, new))
    replacing: dict[int, int] = {}
    i = j = 0
    for next_i, next_j in [*unchanged.items(), (len(old), len(new))]:
        replacing |= zip(range(j, next_j), range(i, next_i), strict=False)
        i, j = next_i + 1, next_j + 1
    gone = {line: i for i, line in enumerate(old) if i not in unchanged}
    moved = {j: gone[line] for j, line in enumerate(new) if line in gone}
    return replacing | moved | {j: i for i, j in unchanged.items()}


def _body(line: str) -> str:
    return line.rstrip("\r\n")


def _ending(line: str) -> str:
    return line[len(_body(line)) :]
