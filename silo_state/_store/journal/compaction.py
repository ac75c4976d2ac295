"""Replacing a journal with a smaller one, once that has been seen to replay to the same state."""

import json
import os
import sys
from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from attrs import fields, frozen, has
from typing_extensions import override

from silo_state._acp import rewriting, updates
from silo_state._acp.fields import Fields, Object
from silo_state._acp.rewriting import META, TEXT
from silo_state._acp.router import Address
from silo_state._acp.session import Session
from silo_state._state import events, queries
from silo_state._state.errors import RecordingError
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import FilesLedger, Ledger
from silo_state._state.persistent import Branch, Catalog, Leaf, Series
from silo_state._state.reducers import takes_text_whole
from silo_state._state.settings import DEEPEST_NESTING, Limits
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import replace
from silo_state._store.journal.checkpoints import Checkpoints
from silo_state._store.journal.lines import (
    CHECKPOINT,
    DRAFT_SUFFIX,
    FILES_READ,
    GAP,
    Lines,
    empty_file,
)
from silo_state._store.journal.listing import is_summary, summary_line, summary_of
from silo_state._store.journal.replay import Player, across_gaps
from silo_state._store.journal.writing import open_locked, open_private, sync

# So that nothing is pruned which some store could read.
_LIMITS = Limits(nesting=DEEPEST_NESTING)
_DROPPED = b""
_TEXT_IN_LINE = ("message", "params", "update", *TEXT)
_HISTORY = (
    events.Chunk,
    events.MessageReplaced,
    events.ToolCallReported,
    events.ToolContentAdded,
    events.TerminalReported,
)


def compact(path: str | os.PathLike[str]) -> int:
    """Rewrite a journal to about the size of what it shows, and return the number of bytes saved.

    The journal replays to the same last snapshot, and a kill leaves a whole journal. Damaged
    lines are kept. Any thread may call this, and is blocked for a few replays of the file, which
    is held in memory meanwhile. It raises `RecordingError` if the file is in use, is not a journal
    or cannot be rewritten.
    """
    name = os.fsdecode(path)
    # Always the same name, so that the next compaction clears away what a killed one left.
    draft = (target := os.path.realpath(name)) + DRAFT_SUFFIX
    try:
        with open_locked(target, "r+") as old:
            before = os.fstat(old.fileno())
            try:
                _remove(draft)
                with open(old.fileno(), "rb", closefd=False) as reader:
                    reader.seek(0)
                    _write(_smallest(reader.readlines(), name), draft)
                if (saved := before.st_size - os.path.getsize(draft)) <= 0:
                    return 0
                os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
                sync(draft)
                if sys.platform == "win32":
                    old.close()  # An open file cannot be replaced there, which also guards it.
                os.replace(draft, target)
            finally:
                _remove(draft)
            sync(os.path.dirname(target))
    except OSError as error:
        raise RecordingError(f"Cannot compact the journal {name}: {error.strerror}.") from error
    return saved


def _smallest(lines: list[bytes], name: str) -> "_Playthrough":
    """Each rule is nearly always right. If all together fail the check, each is tried alone."""
    best = original = _Playthrough(lines, name)
    while rules := [each for each in best.rules if each.edits]:
        attempts = [rules, *([each] for each in rules)] if rules[1:] else [rules]
        drafts = (_Playthrough(best.edited(attempt), name) for attempt in attempts)
        better = next((each for each in drafts if _is_same(each.ends, original.ends)), None)
        if better is None:
            break
        best = better  # What a rule took out may have kept other lines apart.
    return best


def _write(played: "_Playthrough", draft: str) -> None:
    with open(draft, "x+b", opener=open_private) as new:
        new.writelines(played.edited([], keeps_summary=bool(played.damaged)))
        new.flush()
        if played.damaged:  # A line at the end would change what is made of the damage.
            return
        checkpoints = Checkpoints(new, draft, Limits())
        checkpoints.has_read_files = played.has_read_files
        is_long = checkpoints.is_due(new.tell())
        if is_long:
            line = checkpoints.line_for(played.main, played.player.wire)
            new.seek(0, os.SEEK_END)  # On Windows, mapping a file rewinds it.
            new.write(line)
        if is_long or played.summaries:
            new.write(summary_line(summary_of(played.main.state), 0))


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


@frozen
class _Step:
    """A line, and the state around it: of its session if it is an update, else of the main one."""

    number: int
    line: Object
    address: Address
    update: Object  # Empty unless the line is an update for a known session.
    events: Sequence[events.Event]  # What that update means.
    before: Snapshot
    after: Snapshot
    # Whether it differs from the step before only in its text, which goes in the same row.
    only_adds_text: bool = False

    @property
    def leaves_session(self) -> bool:
        return self.before.session_id not in (None, self.after.session_id)


class _Playthrough:
    """One replay, which the rules watch. The main session is the one that `replay` follows."""

    def __init__(self, lines: list[bytes], name: str) -> None:
        self.main = Session()
        self.player = Player(_LIMITS, self.main)
        self.rules = [rule() for rule in _RULES]
        self.summaries: list[int] = []
        self.has_read_files = False
        # As they are to be copied. A damaged line's bytes stand once, though it gives several.
        self._lines: list[bytes] = []
        self.damaged: set[int] = set()
        self._sessions = {self.main: None}
        self.ends: list[Snapshot] = []
        self._last_row_left: str | None = None
        self._streaming: _Step | None = None
        for number, line in enumerate(across_gaps(self._read(lines, name), self.player)):
            self.has_read_files |= line.get("event") == FILES_READ["event"]
            if is_summary(line):  # The rules go on as if it were not there.
                self.summaries.append(number)
                self.player.take(line)
                continue
            step = self._play(number, line)
            for rule in self.rules:
                rule.see(step)
        if not self._lines:
            raise empty_file(name)
        for rule in self.rules:
            rule.finish()
            rule.edits = {at: data for at, data in rule.edits.items() if at not in self.damaged}
        self.ends += map(_state_of, self._sessions)

    def edited(self, rules: Sequence["_Rule"], *, keeps_summary: bool = True) -> list[bytes]:
        """Only the last summary can be of use."""
        lines = self._lines.copy()
        for rule in rules:
            for number, data in rule.edits.items():
                lines[number] = lines[number] and data
        for number in set(self.summaries[: -1 if keeps_summary else None]) - self.damaged:
            lines[number] = _DROPPED
        return list(filter(None, lines))

    def _read(self, raw_lines: list[bytes], name: str) -> Iterator[Object]:
        for lines, data in Lines(raw_lines, name, _LIMITS).with_bytes():
            is_damaged = any(line is GAP for line in lines)
            for line in lines:
                if is_damaged:
                    self.damaged.add(len(self._lines))
                    self._lines.append(data if line is GAP else _DROPPED)
                elif data.startswith(CHECKPOINT):
                    continue
                else:
                    self._lines.append(data.removeprefix(BOM_UTF8).strip() + b"\n")
                yield line

    def _play(self, number: int, line: Object) -> _Step:
        wire, last = self.player.wire, self._streaming
        address: Address = self.main, None
        update: Object = {}
        params = rewriting.params_of(line.get("message")) if line.get("from") == "agent" else None
        if params and (found := wire.router.find(dig_text(params, "sessionId"))):
            address, update = found, params["update"]
        if last and last.address == address and updates.text_continuing(last.update, update):
            self.player.take(line)  # Most lines are like this, and need no state of their own.
            return _Step(number, line, address, update, last.events, last.after, last.after, True)
        happened = updates.decode(Fields(update, []), address[1], wire.version) if update else ()
        session = address[0]
        self._sessions[session] = None
        before = _state_of(session)
        self.player.take(line)
        step = _Step(number, line, address, update, happened, before, _state_of(session))
        self._streaming = step if _takes_more_text(step) and not _is_boundary(step) else None
        if step.leaves_session:
            self._keep_end(before)
        return step

    def _keep_end(self, state: Snapshot) -> None:
        """Keep only this session's share, since the state has all the earlier ones' rows too."""
        rows = [*takewhile(lambda row: row.key != self._last_row_left, reversed(state.transcript))]
        if rows:
            self._last_row_left = rows[0].key
        for subagent_id in state.delegations:
            if queries.worker_record(state, subagent_id):
                rows += rows_of(state, subagent_id)
        self.ends.append(
            Snapshot(title=state.title, usage=state.usage, commands=state.commands, transcript=rows)
        )


def _state_of(session: Session) -> Snapshot:
    session.snapshot()  # It may still be joining text.
    return session.state


def _is_same(one: Any, other: Any) -> bool:
    """Like `==`, but with what that leaves out: `meta`, turns' text, the ledger."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, Leaf | Branch | Catalog):
        ours, theirs = dict(one.items()), dict(other.items())
        return ours.keys() == theirs.keys() and all(_is_same(ours[k], theirs[k]) for k in ours)
    if isinstance(one, Series):
        return _is_same((one.origin, one.names, *one), (other.origin, other.names, *other))
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if isinstance(one, FilesLedger):  # It follows from the rows, and the order they came in.
        return True
    if isinstance(one, Ledger):
        one, other = _lasting(one), _lasting(other)
    if has(kind := type(one)):
        return all(_is_same(getattr(one, f.name), getattr(other, f.name)) for f in fields(kind))
    return bool(one == other)


def _lasting(ledger: Ledger) -> Ledger:
    """Replies end with the run that asked for them, and the count is read only before a replay."""
    rows = ledger.rows_before_replay if ledger.expects_replay else 0
    return replace(ledger, ended_turns=(), rows_before_replay=rows)


class _Rule(ABC):
    def __init__(self) -> None:
        # By the number of a line, what is written in its place.
        self.edits: dict[int, bytes] = {}
        self._latest: dict[Hashable, _Step] = {}

    @abstractmethod
    def see(self, step: _Step) -> None: ...

    def finish(self) -> None:  # noqa: B027 (Only one rule has anything left to do.)
        """The last step has been seen."""


class _JoinText(_Rule):
    """Move each piece of text to the chunk that it continues."""

    def __init__(self) -> None:
        super().__init__()
        self._runs: dict[int, tuple[Object, list[str]]] = {}

    @override
    def see(self, step: _Step) -> None:
        first = self._latest.get(step.address)
        if _is_boundary(step):
            self._latest.clear()
        elif first and (step.only_adds_text or _continues(first, step)):
            _, pieces = self._runs.setdefault(first.number, (first.line, [_text_of(first)]))
            pieces.append(_text_of(step))
            self.edits[step.number] = _DROPPED
        elif _takes_more_text(step):
            self._latest[step.address] = step
        elif first:
            del self._latest[step.address]

    @override
    def finish(self) -> None:
        for number, (line, pieces) in self._runs.items():
            self.edits[number] = _encoded(rewriting.put(line, _TEXT_IN_LINE, "".join(pieces)))


class _ReplacedFields(_Rule):
    """Keep only the last usage, title and list of commands, and any with a `_meta` of its own."""

    @override
    def see(self, step: _Step) -> None:
        if step.leaves_session:
            self._latest.clear()
        match step.events:
            case [events.FieldsReplaced(changes=changes)] if not _is_boundary(step):
                subject = step.address, *changes
                old, self._latest[subject] = self._latest.get(subject), step
                if old and old.update.get(META) in (None, step.update.get(META)):
                    self.edits[old.number] = _DROPPED


class _ReplacedReports(_Rule):
    """Drop a tool call's report if the next says it all again, as when output is sent whole."""

    @override
    def see(self, step: _Step) -> None:
        if _is_boundary(step):
            self._latest.clear()
            return
        match step.events:
            case [events.ToolCallReported() as report, *side_effects]:
                subject = step.address, report.tool_call_id
                old = self._latest.pop(subject, None)
                if old and rewriting.supersedes(old.update, step.update, report.changes):
                    self.edits[old.number] = _DROPPED
                if not side_effects and not _adds_row(step):
                    self._latest[subject] = step


class _ReplacedReplays(_Rule):
    """An agent sends the whole history again each time that a session is loaded."""

    def __init__(self) -> None:
        super().__init__()
        # By its session and whether it was undone, the last replay's lines.
        self._standing: dict[tuple[Session, bool], list[int]] = {}
        self._under_way: dict[Session, list[int]] = {}

    @override
    def see(self, step: _Step) -> None:
        session, _ = step.address
        if step.leaves_session:
            self._standing.clear()
        # The update that begins a replay stays, since rows' keys count the replays.
        if not queries.is_replaying(step.before):
            self._under_way.pop(session, None)
        elif queries.is_replaying(step.after):
            if step.events and all(isinstance(each, _HISTORY) for each in step.events):
                self._under_way.setdefault(session, []).append(step.number)
        else:
            subject = session, _undoes_replay(step)
            self.edits |= dict.fromkeys(self._standing.get(subject, ()), _DROPPED)
            self._standing[subject] = self._under_way.pop(session, [])


_RULES: list[type[_Rule]] = [_JoinText, _ReplacedFields, _ReplacedReports, _ReplacedReplays]


def _continues(first: _Step, step: _Step) -> bool:
    return _is_text(step) and updates.text_continuing(first.update, step.update) is not None


def _is_boundary(step: _Step) -> bool:
    """Whether it may depend on the updates before it, as a response or a replay's start does."""
    progress = queries.replay_progress
    has_moved = step.before is not step.after and progress(step.before) != progress(step.after)
    return has_moved or not step.update


def _takes_more_text(step: _Step) -> bool:
    match step.events:
        case [events.Chunk() as chunk] if takes_text_whole(step.after, chunk):
            return _is_text(step) and not rewriting.may_begin_a_signal(_text_of(step))
    return False


def _is_text(step: _Step) -> bool:
    match step.events:
        case [events.Chunk(content=str(text))]:
            return bool(text == dig(step.update, *TEXT))
    return False


def _text_of(step: _Step) -> str:
    return str(dig(step.update, *TEXT))


def _adds_row(step: _Step) -> bool:
    _, worker = step.address
    return len(rows_of(step.before, worker)) != len(rows_of(step.after, worker))


def _undoes_replay(step: _Step) -> bool:
    return rows_of(step.before, None).next_key() != rows_of(step.after, None).next_key()


def _encoded(line: Object) -> bytes:
    text = json.dumps(line, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"  # A lone surrogate gets its escape.
