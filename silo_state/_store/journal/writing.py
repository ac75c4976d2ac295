"""A file that one session is appended to, by one writer at a time and with writes that last."""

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
from operator import attrgetter
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from time import monotonic

from attrs import Factory, define
from typing_extensions import override

from silo_state._acp.fields import Object
from silo_state._acp.secrets import LineHider, StoredLine
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state.errors import RecordingError
from silo_state._state.queries import count_ended_turns, has_ended, is_open
from silo_state._state.settings import Limits
from silo_state._store.journal.checkpoints import Checkpoints, blank_from
from silo_state._store.journal.lines import FILES_READ, HEADER
from silo_state._store.journal.listing import SUMMARY_EVERY_BYTES, summary_line, summary_of

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_OWNER_ONLY = 0o600
_SHORT_BYTES = SUMMARY_EVERY_BYTES  # So short a journal is soon read whole.
_FACTS = attrgetter("session_id", "title", "agent", "cwd")  # A summary is made from these.

_log = logging.getLogger("silo_state")
_CLOSING_SECONDS = 0.5


def open_private(path: str, flags: int) -> int:
    # With `O_APPEND`, a line that has to be amended would go to the end.
    return os.open(path, flags & ~os.O_APPEND, _OWNER_ONLY)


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


def _copied_back(deleted: FileIO, path: str) -> tuple[FileIO, str]:
    """A file with the same contents, and its path. Whatever else has taken the name is left."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    deleted.seek(0)
    data, (stem, suffix) = deleted.readall(), os.path.splitext(path)
    numbers = count(2)
    while os.path.exists(path) and not data.startswith(Path(path).read_bytes()):
        path = f"{stem}-{next(numbers)}{suffix}"
    file = open_locked(path, "a+")
    try:
        os.chmod(path, _OWNER_ONLY)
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


class _Syncer:
    """Syncs a file on another thread. It opens the file itself, so a slow disk holds no lock.

    The thread is kept between requests, since starting one costs as much as several updates.
    """

    def __init__(self, path: str) -> None:
        self._path = os.path.realpath(path)
        # Each says whether more may follow.
        self._requests: SimpleQueue[bool] = SimpleQueue()
        self._thread = Thread()
        # The thread ends with a store that is dropped; but at exit, the app may yet close it.
        weakref.finalize(self, self._requests.put, False).atexit = False

    def request(self, *, is_last: bool = False) -> None:
        if not self._thread.is_alive():  # It has not started, or the process has forked.
            self.start()
        self._requests.put(not is_last)

    def wait(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def start(self) -> None:
        work = partial(_sync_on_request, self._path, self._requests)
        self._thread = Thread(target=work, name="silo_state_sync", daemon=True)
        with suppress(RuntimeError):  # Python is exiting, or out of threads.
            self._thread.start()


def _sync_on_request(path: str, requests: SimpleQueue[bool]) -> None:
    goes_on, due = True, [path, os.path.dirname(path)]
    while goes_on:
        goes_on = requests.get()
        while goes_on and not requests.empty():  # One sync serves all that have piled up.
            goes_on = requests.get()
        try:
            for each in due:
                sync(each)
            due = [path]  # Its name has to reach the disk only once.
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


@define
class _Backlog:
    """What is yet to be written. Each step is one assignment, which Ctrl-C cannot split."""

    encoded: bytes | bytearray = b""
    start: int = 0  # Where `encoded` begins in the file, whose size then says how much is written.
    recorded: list[StoredLine] = Factory(list)  # The lines that follow it.


class Journal:
    """Opening one folds what it holds into `session`, and records that from then on.

    One that is asleep has no thread. It keeps its lines back, until `wake` or for ever.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        session: Session,
        limits: Limits,
        session_id: str | None,
        wire: Wire,
        *,
        is_asleep: bool,
        is_only_read: bool = False,
    ) -> None:
        self._is_asleep = is_asleep
        self._name = os.fspath(path)
        self._path = os.path.realpath(path)  # The app may change its folder.
        self._session = session
        self._wire = wire
        self._secrets = wire.secrets
        self._hider = LineHider(wire.secrets)
        self._limits = limits
        self.damage: str | None = None
        self._backlog = _Backlog()
        self._is_failing = False
        # Where the last summary of this run was written, and what it was made from.
        self._summary_position = 0
        self._summarised: object = None
        self._started = monotonic()
        try:
            if is_only_read and not stat.S_ISREG(os.stat(path).st_mode):  # A pipe would block.
                raise OSError(errno.EINVAL, "it is not a regular file")
            self._file = FileIO(path) if is_only_read else open_locked(self._name, "a+")
        except OSError as error:
            raise self._cannot_open(error.strerror) from error
        self._checkpoints = self._new_checkpoints()
        # Whether the session's state is just what the lines give. A hidden secret ends that.
        self._is_as_shown = True
        try:
            self._restore(session_id)
        except BaseException as error:
            self._file.close()
            if isinstance(error, OSError):
                raise self._cannot_open(error.strerror) from error
            raise
        self._syncer = _Syncer(self._name)
        if not is_asleep:
            self._syncer.start()
        session.recorder = self._record
        if self._checkpoints.has_run and not has_ended(session.state):
            session.note("lost", reason="The app stopped without closing the session.")
        self._synced_turns = count_ended_turns(session.state)

    def wake(self) -> None:
        if self._is_asleep:
            self._is_asleep, self._syncer = False, _Syncer(self._path)
            with suppress(OSError):
                os.chmod(self._path, _OWNER_ONLY)

    def sleep(self, *, may_block: bool) -> None:
        self.flush()
        self._is_asleep = True
        self._syncer.request(is_last=True)
        if may_block:
            self._syncer.wait(_CLOSING_SECONDS)

    def flush(self) -> None:
        """Write what was recorded. If that fails or is interrupted, the next call finishes it."""
        if self._is_asleep or not (self._backlog.recorded or self._backlog.encoded):
            return
        try:
            if not os.fstat(self._file.fileno()).st_nlink and not has_ended(self._session.state):
                self._put_back()
            size = self._write()
            if self._hider.amended:
                self._amend(size)
            if size > _SHORT_BYTES:
                self._add_short_cuts(size)
            self._is_failing = False
        except OSError as error:
            if len(self._backlog.encoded) > self._limits.inbox_bytes:
                self._stop_recording()
                self._report(error, "It is too far behind, and records no more of this run.")
            elif not self._is_failing:
                self._report(error, "The conversation goes on, and the journal will catch up.")
            self._is_failing = True

    def sync_ended_turns(self) -> None:
        """If a turn has ended since the last call, start a sync. It does not wait for the disk."""
        ended = count_ended_turns(self._session.state)
        if ended != self._synced_turns and not self._is_asleep:
            self.flush()
            self._syncer.request()
            self._synced_turns = ended

    def close(self) -> None:
        try:
            self.flush()
        except KeyboardInterrupt:
            self.flush()  # No later call will.
            raise
        finally:
            self._stop_recording()
            self._file.close()
            if not self._is_asleep:
                self._syncer.request(is_last=True)
        self._syncer.wait(_CLOSING_SECONDS)

    def _restore(self, session_id: str | None) -> None:
        wire = self._checkpoints.play(self._session)
        self._session.has_read_files_before = self._checkpoints.has_read_files
        held = self._session.state.session_id
        if session_id and held and session_id != held:
            raise self._cannot_open(f"it holds the session {held!r}, not {session_id!r}")
        if damage := self._checkpoints.damage:
            self.damage = self._checkpoints.damage = self._secrets.hide_in_excerpt(damage)
            _log.warning(self.damage)

        # Only now that the file is known to be ours is it changed.
        self._file.seek(max(0, self._size() - 1))
        opening = b"" if self._file.read(1) in (b"", b"\n") else b"\n"
        if wire is None:
            opening += HEADER
        self._backlog = _Backlog(opening, self._size())
        if not self._is_asleep:
            os.chmod(self._name, _OWNER_ONLY)
            self._write()
            if wire and not self.damage and self._checkpoints.is_due(self._size()):
                self._add_checkpoint(self._session, wire)

    def _record(self, line: Object, text: str | None = None) -> None:
        stored = self._hider.store(line, text)
        self._backlog.recorded.append(stored)
        if stored.line is not line:
            self._is_as_shown = False
        if line is FILES_READ:
            self._checkpoints.has_read_files = True

    def _add_short_cuts(self, size: int) -> None:
        """A summary for listing the journal, and a checkpoint for opening it, as each is due."""
        is_outdated = self._summarised and _FACTS(self._session.state) != self._summarised
        if is_outdated or size - self._summary_position > SUMMARY_EVERY_BYTES:
            self._backlog = _Backlog(self._summary_line(size), size)
            size = self._write()
        if self._checkpoints.is_due(size):
            self._checkpoint_if_due(size)

    def _checkpoint_if_due(self, size: int) -> None:
        ended = count_ended_turns(self._session.state)
        is_due = self._checkpoints.is_due(size, has_turn_ended=ended != self._synced_turns)
        if not is_due or not is_open(self._session.state):
            return
        if not self._wire.progress_of(self._session):
            return
        if self._is_as_shown:
            self._add_checkpoint(self._session, self._wire)
            return
        # A checkpoint holds what the lines do, so it has to be made from them.
        is_trusted, session = self._checkpoints.end > 0, Session()
        self._checkpoints = self._new_checkpoints()
        if wire := self._checkpoints.play(session, is_trusted=is_trusted):
            self._add_checkpoint(session, wire)

    def _add_checkpoint(self, session: Session, wire: Wire) -> None:
        # If Ctrl-C comes before the line is in the backlog, no later one may build on it.
        was_as_shown, self._is_as_shown = self._is_as_shown, False
        start, line = self._size(), self._checkpoints.line_for(session, wire)
        self._backlog = _Backlog(line + self._summary_line(start + len(line)), start)
        self._is_as_shown = was_as_shown
        self._write()

    def _new_checkpoints(self) -> Checkpoints:
        return Checkpoints(self._file, self._name, self._limits)

    def _stop_recording(self) -> None:
        self._session.recorder = None
        self._backlog = _Backlog()

    def _summary_line(self, position: int) -> bytes:
        state = self._session.state
        self._summary_position, self._summarised = position, _FACTS(state)
        summary = summary_of(state)
        for name in summary.keys() - {"session_id", "cwd"}:
            summary[name] = self._secrets.hide_in_excerpt(summary[name])
        return summary_line(summary, self._milliseconds() / 1000)

    def _milliseconds(self) -> int:
        return int((monotonic() - self._started) * 1000)

    def _write(self) -> int:
        """Append the backlog, with one time for all its new lines, and give the file's size."""
        backlog, size = self._backlog, self._size()
        start = backlog.start if backlog.encoded else size
        stamp = b'{"t":%d.%03d,' % divmod(self._milliseconds(), 1000)
        data = bytearray(backlog.encoded)
        for line in backlog.recorded:
            data += b"%b%b\n" % (stamp, line.data[1:])
            line.end = start + len(data) - 1
        self._backlog = backlog = _Backlog(data, start)
        written = max(0, size - start)
        try:
            while written < len(data):
                written += os.write(self._file.fileno(), data[written:])
        except OSError:
            with suppress(OSError):
                self._file.truncate(start)
            raise
        backlog.encoded = b""
        return start + len(data)

    def _amend(self, size: int) -> None:
        """Overwrite the lines that have turned out to hold the start of a secret."""
        for line in self._hider.amended:
            if line.end is not None and line.end < size:  # The file may have been emptied.
                self._file.seek(line.end - len(line.data) + 1)
                self._file.write(line.data[1:])
                if line.end < self._checkpoints.end:
                    blank_from(self._file.fileno(), line.end)
                    self._checkpoints = self._new_checkpoints()
        self._hider.amended.clear()

    def _put_back(self) -> None:
        """It was deleted, as by `git clean`, and the conversation goes on. It is still open."""
        self._file, self._path = _copied_back(self._file, self._path)
        self._syncer.request(is_last=True)
        self._syncer = _Syncer(self._path)
        self._checkpoints.file = self._file
        text = f"The journal {self._name} was removed while in use. All of it is in {self._path}."
        _log.warning(text)
        self._session.diagnose("journal", text)

    def _size(self) -> int:
        return self._file.seek(0, os.SEEK_END)

    def _report(self, error: OSError, outlook: str) -> None:
        text = f"Cannot write the journal {self._name}: {error.strerror}. {outlook}"
        _log.error(text)
        self._session.diagnose("journal", text)

    def _cannot_open(self, cause: str | None) -> RecordingError:
        return RecordingError(f"Cannot open the journal {self._name}: {cause}.")
