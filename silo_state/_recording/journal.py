"""A file that one session is appended to. What it held when it was opened is never changed."""

import logging
import os
from contextlib import suppress
from time import monotonic

from attrs import Factory, frozen

from silo_state._errors import RecordingError
from silo_state._limits import Limits
from silo_state._protocol import local_events
from silo_state._protocol.fields import Object
from silo_state._protocol.parsing import serialise
from silo_state._protocol.secrets import LineHider, StoredLine
from silo_state._recording.files import OWNER_ONLY, Syncer, copied_back, open_locked
from silo_state._recording.lines import HEADER, Lines
from silo_state._recording.player import Player
from silo_state._recording.summary import SUMMARY_EVERY_BYTES, summary_of
from silo_state._state.queries import count_ended_turns, has_ended
from silo_state._state.secrets import Secrets
from silo_state._wire.session import Session

_CLOSING_SECONDS = 0.5

_log = logging.getLogger("silo_state")


@frozen
class _Backlog:
    """What is yet to be written. Each step replaces it whole, so Ctrl-C cannot split a step."""

    encoded: bytes = b""
    start: int = 0  # Where `encoded` begins in the file, whose size then says how much is written.
    recorded: list[StoredLine] = Factory(list)  # The lines that follow it.


class Journal:
    """Opening one folds what it holds into `session`, and records that from then on."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        session: Session,
        limits: Limits,
        session_id: str | None,
        secrets: Secrets,
    ) -> None:
        self._name = os.fspath(path)
        self._path = os.path.realpath(path)  # The app may change its folder.
        self._session = session
        self._secrets = secrets
        self._hider = LineHider(secrets)
        self._limits = limits
        self.damage: str | None = None
        self._backlog = _Backlog()
        self._is_failing = False
        # Where the last summary of this run was written, and what it was made from.
        self._summary_position = 0
        self._summarised: object = None
        self._started = monotonic()
        try:
            self._file = open_locked(self._name, "a+")
        except OSError as error:
            raise self._cannot_open(error.strerror) from error
        try:
            self._restore(session_id)
        except BaseException as error:
            self._file.close()
            if isinstance(error, OSError):
                raise self._cannot_open(error.strerror) from error
            raise
        self._syncer = Syncer(self._name)
        self._synced_turns = count_ended_turns(session.state)
        session.recorder = self._record

    def flush(self) -> None:
        """Write what was recorded. If that fails or is interrupted, the next call finishes it."""
        if not (self._backlog.recorded or self._backlog.encoded):
            return
        try:
            if not os.fstat(self._file.fileno()).st_nlink and not has_ended(self._session.state):
                self._put_back()
            self._encode_recorded()
            self._write()
            self._amend()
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
        if ended != self._synced_turns:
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
            self._syncer.request(is_last=True)
        self._syncer.wait(_CLOSING_SECONDS)

    def _restore(self, session_id: str | None) -> None:
        player = Player(self._limits, self._session)
        with open(self._file.fileno(), "rb", closefd=False) as reader:
            reader.seek(0)
            lines = Lines(reader, self._name, self._limits)
            is_new = True
            for line in player.across_gaps(lines):
                is_new = False
                player.take(line)
        held = self._session.state.session_id
        if session_id and held and session_id != held:
            raise self._cannot_open(f"it holds the session {held!r}, not {session_id!r}")
        self.damage = lines.damage and self._secrets.hide_in_excerpt(lines.damage)
        if self.damage:
            _log.warning(self.damage)

        # Only now that the file is known to be ours is it changed.
        os.chmod(self._name, OWNER_ONLY)
        self._file.seek(max(0, self._size() - 1))
        opening = b"" if self._file.read(1) in (b"", b"\n") else b"\n"
        if is_new:
            opening += HEADER
        self._backlog = _Backlog(opening, self._size())
        self._write()
        if not is_new and self._session.state.status not in ("closed", "disconnected"):
            ending = local_events.lost("The app stopped without closing the session.")
            self._record({"from": "local"} | ending)
            self._session.apply_local(ending)

    def _record(self, line: Object) -> None:
        self._backlog.recorded.append(self._hider.store(line))

    def _stop_recording(self) -> None:
        self._session.recorder = None
        self._backlog = _Backlog()

    def _encode_recorded(self) -> None:
        """All get one time, that of the round which shows them."""
        seconds = int((monotonic() - self._started) * 1000) / 1000
        backlog = self._backlog
        start = backlog.start if backlog.encoded else self._size()
        pieces, position = [backlog.encoded], start + len(backlog.encoded)
        for line in backlog.recorded:
            pieces.append(b'{"t":%a,%b\n' % (seconds, line.data[1:]))
            position += len(pieces[-1])
            line.end = position - 1
        pieces.append(self._summary_if_due(position, seconds))
        self._backlog = _Backlog(b"".join(pieces), start)

    def _summary_if_due(self, position: int, seconds: float) -> bytes:
        """A short journal needs none, since a listing reads all of it."""
        state = self._session.state
        facts = state.session_id, state.title, state.agent, state.cwd
        is_outdated = self._summarised is not None and facts != self._summarised
        if not is_outdated and position - self._summary_position <= SUMMARY_EVERY_BYTES:
            return b""
        self._summary_position, self._summarised = position, facts
        summary = summary_of(state)
        for name in summary.keys() - {"session_id", "cwd"}:
            summary[name] = self._secrets.hide_in_excerpt(summary[name])
        return serialise({"t": seconds, "from": "local", "event": "summary"} | summary) + b"\n"

    def _write(self) -> None:
        data, start = self._backlog.encoded, self._backlog.start
        written = max(0, self._size() - start)
        try:
            while written < len(data):
                written += os.write(self._file.fileno(), data[written:])
        except OSError:
            with suppress(OSError):
                self._file.truncate(start)
            raise
        self._backlog = _Backlog()

    def _amend(self) -> None:
        """Overwrite the lines that have turned out to hold the start of a secret."""
        for line in self._hider.amended:
            if line.end is not None:
                self._file.seek(line.end - len(line.data) + 1)
                self._file.write(line.data[1:])
        self._hider.amended.clear()

    def _put_back(self) -> None:
        """It was deleted, as by `git clean`, and the conversation goes on. It is still open."""
        self._file, self._path = copied_back(self._file, self._path)
        self._syncer.request(is_last=True)
        self._syncer = Syncer(self._path)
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
