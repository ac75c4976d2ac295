"""Reading and replacing a text file, byte for byte.

Each `path` is under `root` and had no link in it when it was checked. So a link that is met now has
been swapped in since, and none is followed. Windows cannot open a file that way.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

if sys.platform == "win32":
    _FILE_FLAGS = _FOLDER_FLAGS = 0
else:
    _FILE_FLAGS = os.O_NOFOLLOW | os.O_NONBLOCK  # Opening a pipe would block.
    # With Linux's O_PATH, a folder need not be listable.
    _FOLDER_FLAGS = os.O_NOFOLLOW | os.O_DIRECTORY | getattr(os, "O_PATH", os.O_RDONLY)


def read_text(root: Path, path: Path, max_bytes: int) -> str:
    with _located(root, path, make_folders=False) as (folder, name):

        def opener(name: Path | str, flags: int) -> int:
            return os.open(name, flags | _FILE_FLAGS, dir_fd=folder)

        # Before too, since merely opening a device can have an effect.
        _regular_mode(path, os.lstat(name, dir_fd=folder))
        with open(name, "rb", opener=opener) as file:
            _regular_mode(path, os.fstat(file.fileno()))
            data = file.read(max_bytes + 1)
    check_size(path, data, max_bytes)
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode()
    raise ValueError(f"{path} is not UTF-8 text.")


def replace(root: Path, path: Path, data: bytes) -> None:
    with _located(root, path, make_folders=True) as (folder, name):
        try:
            mode = _regular_mode(path, os.lstat(name, dir_fd=folder))
        except FileNotFoundError:
            mode = None
        # A rename asks only the folder's permission.
        if mode is not None and not (mode & 0o222 and os.access(name, os.W_OK, dir_fd=folder)):
            raise ValueError(f"{path} is read-only.")

        def opener(name: Path | str, flags: int) -> int:
            # A private file's text must not be readable by others on its way in.
            return os.open(name, flags, 0o666 if mode is None else 0o600, dir_fd=folder)

        draft = name.with_name(f".{uuid4().hex}.tmp")
        try:
            with open(draft, "xb", opener=opener) as file:
                file.write(data)
                file.flush()
                if sys.platform != "win32" and mode is not None:
                    os.fchmod(file.fileno(), mode)
                os.fsync(file.fileno())
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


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
