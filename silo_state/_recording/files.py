"""What a journal needs of the file system: one writer at a time, and writes that last."""

import errno
import logging
import os
import stat
import sys
import weakref
from contextlib import suppress
from functools import partial
from io import FileIO
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from typing_extensions import override

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

OWNER_ONLY = 0o600
DRAFT_SUFFIX = ".compacting"

_log = logging.getLogger("silo_state")


def open_private(path: str, flags: int) -> int:
    # With `O_APPEND`, a line that has to be amended would go to the end.
    return os.open(path, flags & ~os.O_APPEND, OWNER_ONLY)


class _LockedFile(FileIO):
    """A forked child shares the lock, so closing the file is not enough to free it."""

    def __init__(self, path: str, mode: str) -> None:
        self._owner = os.getpid()
        super().__init__(path, mode, opener=open_private)

    @override
    def close(self) -> None:
        if sys.platform != "win32" and not self.closed and os.getpid() == self._owner:
            with suppress(OSError):
                fcntl.flock(self, fcntl.LOCK_UN)
        super().close()


def open_locked(path: str, mode: str) -> FileIO:
    """Open a file as its only writer. The `strerror` of an `OSError` says what is in the way."""
    while True:
        file = _LockedFile(path, mode)
        try:
            opened = os.fstat(file.fileno())
            if not stat.S_ISREG(opened.st_mode):
                raise OSError(errno.EINVAL, "it is not a regular file")
            if not _lock(file):
                raise OSError(errno.EBUSY, "another store is writing to it")
            # A compaction may have put a new file there before we had the lock.
            if os.path.samestat(opened, os.stat(path)):
                return file
        except BaseException:
            file.close()
            raise
        file.close()


def copied_back(deleted: FileIO, path: str) -> tuple[FileIO, str]:
    """A file with the same contents, and its path. Whatever else has taken the name is left."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    deleted.seek(0)
    data, (stem, suffix) = deleted.readall(), os.path.splitext(path)
    numbers = count(2)
    while os.path.exists(path) and not data.startswith(Path(path).read_bytes()):
        path = f"{stem}-{next(numbers)}{suffix}"
    file = open_locked(path, "a+")
    try:
        os.chmod(path, OWNER_ONLY)
        while (size := file.seek(0, os.SEEK_END)) < len(data):
            file.write(data[size:])
    except BaseException:
        file.close()
        raise
    deleted.close()
    return file, path


def sync(path: str) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    is_windows = sys.platform == "win32"
    if is_windows and os.path.isdir(path):
        return  # A folder cannot be opened there.
    descriptor = os.open(path, os.O_RDWR if is_windows else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Syncer:
    """Syncs a file on another thread. It opens the file itself, so a slow disk holds no lock.

    The thread is kept between requests, since starting one costs as much as several updates.
    """

    def __init__(self, path: str) -> None:
        self._path = os.path.realpath(path)
        # Each says whether more may follow.
        self._requests: SimpleQueue[bool] = SimpleQueue()
        self._start()
        # The thread ends with a store that is dropped; but at exit, the app may yet close it.
        weakref.finalize(self, self._requests.put, False).atexit = False

    def request(self, *, is_last: bool = False) -> None:
        if not self._thread.is_alive():  # It could not start, or the process has forked.
            self._start()
        self._requests.put(not is_last)

    def wait(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _start(self) -> None:
        work = partial(_sync_on_request, self._path, self._requests)
        self._thread = Thread(target=work, name="silo_state_sync", daemon=True)
        with suppress(RuntimeError):  # Python is exiting, or out of threads.
            self._thread.start()


def _sync_on_request(path: str, requests: SimpleQueue[bool]) -> None:
    goes_on = True
    while goes_on:
        goes_on = requests.get()
        while goes_on and not requests.empty():  # One sync serves all that have piled up.
            goes_on = requests.get()
        try:
            sync(path)
            sync(os.path.dirname(path))
        except FileNotFoundError:
            pass  # The app has deleted it.
        except OSError as error:
            _log.warning("Cannot sync the journal %s: %s.", path, error.strerror)


def _lock(file: FileIO) -> bool:
    """Take a lock that the system frees when the file closes or the process dies."""
    if sys.platform == "win32":
        file.seek(2**31 - 2)  # Locks there bar readers too, so lock a byte that nobody reads.
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except OSError:  # Wine gives no error number.
            return False
    else:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
    return True
