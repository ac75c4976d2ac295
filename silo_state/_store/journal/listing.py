"""Saying what a journal is about from its two ends, by a summary that a long one repeats."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from attrs import field, frozen

from silo_state._acp.fields import Object, given
from silo_state._acp.jsonrpc import serialise
from silo_state._acp.session import Session
from silo_state._state.agent import AgentInfo
from silo_state._state.errors import RecordingError
from silo_state._state.events import AgentIdentified, Event, FieldsReplaced, SessionNamed
from silo_state._state.frozen import dig_text
from silo_state._state.progress import DelegationCounts
from silo_state._state.rows import Message
from silo_state._state.settings import Limits
from silo_state._state.snapshot import Snapshot
from silo_state._store.journal.lines import DRAFT_SUFFIX, HEADER, Lines, empty_file
from silo_state._store.journal.replay import Player

# No more than this is written without a summary after it.
SUMMARY_EVERY_BYTES = 32 * 1024
_LONGEST_TITLE = 500
_ROWS_BEFORE_A_PROMPT = 20
_FIRST_LINE = re.compile(rf"\S[^\r\n]{{0,{_LONGEST_TITLE}}}")
_END_BYTES = 2 * SUMMARY_EVERY_BYTES
# The search for the first prompt gives up here. One prompt with images can take megabytes.
_MOST_OPENING_LINES = 500
_MOST_OPENING_BYTES = 32 * 1024 * 1024
# Most lines have one of these, and are passed over unparsed. In a text, the quotes are escaped.
_UPDATE = b'"session/update"'
_OF_A_TURN = (b'"session/prompt"', b'"stopReason"', b'"session/request_permission"')
_TITLE_UPDATE = b'"session_info_update"'
_USER_UPDATE = b'"user_message'

_log = logging.getLogger("silo_state")


@frozen(kw_only=True)
class JournalSummary:
    """This is what a list of earlier conversations shows for one of them."""

    path: Path
    """The file, to give to a store as its `journal`."""
    title: str | None
    """The agent's title, or else the first prompt's first line. It is `None` with neither."""
    agent: str | None
    """The agent's name as a user should see it, or `None` if it gave none."""
    cwd: str | None
    """The session's folder on the agent's machine, or `None` if no session was asked for."""
    modified: datetime
    """When the file was last written, in the local time zone."""
    status: str = "asleep"
    """`Snapshot.status`, if a `Workspace` has the conversation open."""
    needs_attention: bool = False
    """Whether a `Workspace` has news of it that the user has not seen, or an open request."""
    delegation_counts: DelegationCounts = field(factory=DelegationCounts)
    """`Snapshot.delegation_counts`, once a `Workspace` has run its agent."""


def title_of(state: Snapshot, prompt: str | None = None) -> str | None:
    """What a list or a panel calls a conversation. `prompt` is its first, if `state` lacks that."""
    return _first_line(state.title or "") or prompt or _first_prompt(state)


def summary_of(state: Snapshot) -> dict[str, str]:
    agent = state.agent or AgentInfo()
    return given(
        session_id=state.session_id,
        title=_first_line(state.title or ""),
        prompt=_first_prompt(state),
        agent=_first_line(agent.title or agent.name or ""),
        cwd=state.cwd,
    )


def summary_line(summary: dict[str, str], seconds: float) -> bytes:
    return serialise({"t": seconds, "from": "local", "event": "summary"} | summary) + b"\n"


def is_summary(line: Object) -> bool:
    return line.get("from") == "local" and line.get("event") == "summary"


def events_in(summary: Object) -> list[Event]:
    """What brings a new session to the point of the summary, as far as a listing can tell."""
    return [
        SessionNamed(dig_text(summary, "session_id") or ""),
        AgentIdentified(AgentInfo(name=dig_text(summary, "agent"))),
        FieldsReplaced({name: dig_text(summary, name) for name in ("title", "cwd")}),
    ]


def _first_prompt(state: Snapshot) -> str | None:
    """The first line of text that the user wrote."""
    for row in islice(state.transcript, _ROWS_BEFORE_A_PROMPT):
        if isinstance(row, Message) and row.role == "user":
            for block in row.blocks:
                if block.type == "text" and (line := _first_line(block.text)):
                    return line
    return None


def _first_line(text: str) -> str | None:
    found = _FIRST_LINE.search(text)
    if found is None:
        return None
    line = found[0].rstrip()
    return line if len(found[0]) <= _LONGEST_TITLE else line[: _LONGEST_TITLE - 1] + "…"


def list_journals(folder: str | os.PathLike[str]) -> list[JournalSummary]:
    """Return a summary of each journal in a folder, newest first.

    Only the ends of a file are read, and it may be in use. A file that is not a journal or cannot
    be read is left out. A folder that does not exist has no journals; one that cannot be read
    raises `RecordingError`. Any thread may call this.
    """
    try:
        paths = sorted(Path(folder).iterdir())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise RecordingError(f"Cannot list {os.fspath(folder)}: {error.strerror}.") from error
    found = []
    for path in paths:
        try:
            if path.is_file() and path.suffix != DRAFT_SUFFIX:
                found.append(summarise(path))
        except (OSError, RecordingError) as error:
            _log.info("%s is not listed: %s", path, error)
    return sorted(found, key=lambda each: each.modified, reverse=True)


def summarise(path: Path) -> JournalSummary:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        reading = _Reading(file, str(path), status.st_size)
        reading.play()
    state = reading.session.snapshot()
    facts = summary_of(state)
    return JournalSummary(
        path=path,
        title=title_of(state, reading.prompt),
        agent=facts.get("agent"),
        cwd=facts.get("cwd"),
        modified=datetime.fromtimestamp(status.st_mtime, UTC).astimezone(),
    )


class _Reading:
    """Plays the few lines of one file that bear on its summary."""

    def __init__(self, file: BinaryIO, name: str, size: int) -> None:
        self._file, self._name, self._size = file, name, size
        self.session = Session()
        self.prompt: str | None = None

    def play(self) -> None:
        player = Player(Limits(), self.session)
        is_empty = True
        for line in self._parsed(self._chosen_lines()):
            is_empty = False
            player.take(line)
        if is_empty:
            raise empty_file(self._name)

    def _chosen_lines(self) -> Iterator[bytes]:
        """Each is played before the next is chosen."""
        end = self._end_after(0)
        if found := self._last_summary(end):
            place, line = found
            self._file.seek(0)
            yield self._file.readline(_END_BYTES)  # It names the format's version.
            self.session.apply(events_in(line))
            self.prompt = dig_text(line, "prompt")
            yield from filter(_bears_on_summary, end[place:])
            return
        yield from self._opening()
        # An agent gives its title soon after the first prompt.
        start = self._file.tell()
        following = self._file.read(_END_BYTES)
        whole_lines = following[: following.rfind(b"\n") + 1]
        yield from filter(_bears_on_summary, whole_lines.splitlines(keepends=True))
        yield from filter(_bears_on_summary, self._end_after(start + len(whole_lines)))

    def _opening(self) -> Iterator[bytes]:
        """The handshake and the first prompt, which an agent's replay may give in pieces."""
        self._file.seek(0)
        for _ in range(_MOST_OPENING_LINES):
            data = self._file.readline(_MOST_OPENING_BYTES - self._file.tell())
            if _UPDATE not in data or _TITLE_UPDATE in data or _USER_UPDATE in data:
                yield data
                self.prompt = _first_prompt(self.session.snapshot())
            if not data or (self.prompt and _USER_UPDATE not in data):
                return

    def _end_after(self, position: int) -> list[bytes]:
        start = max(position, self._size - _END_BYTES)
        self._file.seek(start)
        lines = self._file.read(_END_BYTES).splitlines(keepends=True)
        return lines if start == position else lines[1:]  # The first may lack its start.

    def _last_summary(self, lines: list[bytes]) -> tuple[int, Object] | None:
        for place, data in reversed(list(enumerate(lines))):
            if b'"summary"' in data:
                for line in self._parsed([HEADER, data]):  # With a header, damage is no error.
                    if is_summary(line):
                        return (place, line) if "title" in line or "prompt" in line else None
        return None

    def _parsed(self, lines: Iterable[bytes]) -> Lines:
        return Lines(lines, self._name, Limits())


def _bears_on_summary(data: bytes) -> bool:
    if _UPDATE in data:
        return _TITLE_UPDATE in data
    return not any(mark in data for mark in _OF_A_TURN)
