"""Replacing a journal with a smaller one, once that has been seen to replay to the same state."""

import json
import os
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import takewhile
from typing import Any, TypeAlias

from attrs import fields, frozen, has

from silo_state._acp import rewriting, updates
from silo_state._acp.fields import Fields, Object
from silo_state._acp.rewriting import META, TEXT
from silo_state._acp.router import Address
from silo_state._acp.session import Session
from silo_state._state import events, queries
from silo_state._state.errors import RecordingError
from silo_state._state.events import Event
from silo_state._state.frozen import dig, dig_text
from silo_state._state.persistent import Branch, Catalog, Leaf, Rope, Series
from silo_state._state.reducers import takes_text_whole
from silo_state._state.settings import DEEPEST_NESTING, Limits
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import replace
from silo_state._store.journal.lines import DRAFT_SUFFIX, GAP, Lines, empty_file
from silo_state._store.journal.listing import is_summary
from silo_state._store.journal.replay import Player
from silo_state._store.journal.writing import open_locked, open_private, sync


@frozen
class Step:
    """A line, and the state around it: of its session if it is an update, else of the main one."""

    number: int
    line: Object
    address: Address
    update: Object  # Empty unless the line is an update for a known session.
    events: Sequence[Event]  # What that update means.
    before: Snapshot
    after: Snapshot

    @property
    def leaves_session(self) -> bool:
        return self.before.session_id not in (None, self.after.session_id)


class Playthrough:
    """The main session is the one that `replay` follows by default."""

    def __init__(self, lines: Iterable[Object], limits: Limits) -> None:
        self._main = Session()
        self._player = Player(limits, self._main)
        self._sessions = {self._main: None}
        self._ends_of_left_sessions: list[Snapshot] = []
        self._last_row_left: str | None = None
        lines = self._player.across_gaps(lines)
        self.steps: Iterator[Step] = (self._play(*each) for each in enumerate(lines))

    def fingerprints(self) -> list[bytes]:
        """Play what is left, and give a fingerprint of each session's end."""
        for _ in self.steps:
            pass
        ends = [*self._ends_of_left_sessions, *map(_state_of, self._sessions)]
        return [fingerprint(each) for each in ends]

    def _play(self, number: int, line: Object) -> Step:
        wire = self._player.wire
        address: Address = self._main, None
        update: Object = {}
        events: Sequence[Event] = ()
        params = rewriting.params_of(line.get("message")) if line.get("from") == "agent" else None
        if params and (found := wire.router.find(dig_text(params, "sessionId"))):
            address, update = found, params["update"]
            events = updates.decode(Fields(update, []), address[1], wire.version)
        session = address[0]
        self._sessions[session] = None
        before = _state_of(session)
        self._player.take(line)
        step = Step(number, line, address, update, events, before, _state_of(session))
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
        self._ends_of_left_sessions.append(
            Snapshot(title=state.title, usage=state.usage, commands=state.commands, transcript=rows)
        )


def _state_of(session: Session) -> Snapshot:
    session.snapshot()  # It may still be joining text.
    return session.state


def fingerprint(state: Snapshot) -> bytes:
    # Replies end with the run that asked for them, and the count is read only before a replay.
    ledger = replace(state._ledger, ended_turns=())  # noqa: SLF001 (The digest covers it.)
    if not ledger.expects_replay:
        ledger = replace(ledger, rows_before_replay=0)
    digest = sha256()
    for word in _words(replace(state, _ledger=ledger)):
        digest.update(word.encode())
    return digest.digest()


def _words(value: Any) -> Iterator[str]:
    parts: Any
    if isinstance(value, Series):
        parts = value.origin, value.names, *value
    elif isinstance(value, Leaf | Branch):
        parts = sorted(value.items(), key=lambda pair: repr(pair[0]))
    elif isinstance(value, Catalog):
        parts = value.items()
    elif isinstance(value, dict):
        parts = "{}", *sorted(value.items())
    elif isinstance(value, frozenset):
        parts = sorted(value)
    elif isinstance(value, tuple | list):
        parts = value
    elif has(kind := type(value)):
        parts = kind.__name__, *(getattr(value, each.name) for each in fields(kind))
    else:
        yield ascii(str(value) if isinstance(value, Rope) else value) + ","
        return
    yield "("
    for part in parts:
        yield from _words(part)
    yield ")"


# The number of a line, and what is written in its place.
Edit: TypeAlias = tuple[int, bytes]
Rule: TypeAlias = Callable[[Iterable[Step]], Iterator[Edit]]

_DROPPED = b""
_TEXT_IN_LINE = ("message", "params", "update", *TEXT)
_HISTORY = (
    events.Chunk,
    events.MessageReplaced,
    events.ToolCallReported,
    events.ToolContentAdded,
    events.TerminalReported,
)


def join_text(steps: Iterable[Step]) -> Iterator[Edit]:
    """Move each piece of text to the chunk that it continues."""
    first_chunks: dict[Hashable, Step] = {}
    runs: dict[int, tuple[Object, list[str]]] = {}
    for step in steps:
        first = first_chunks.get(step.address)
        if _is_boundary(step):
            first_chunks.clear()
        elif first and _continues(first, step):
            _, pieces = runs.setdefault(first.number, (first.line, [_text_of(first)]))
            pieces.append(_text_of(step))
            yield step.number, _DROPPED
        elif _takes_more_text(step):
            first_chunks[step.address] = step
        elif first:
            del first_chunks[step.address]
    for number, (line, pieces) in runs.items():
        yield number, _encoded(rewriting.put(line, _TEXT_IN_LINE, "".join(pieces)))


def drop_replaced_fields(steps: Iterable[Step]) -> Iterator[Edit]:
    """Keep only the last usage, title and list of commands, and any with a `_meta` of its own."""
    latest: dict[Hashable, Step] = {}
    for step in steps:
        if step.leaves_session:
            latest.clear()
        match step.events:
            case [events.FieldsReplaced(changes=changes)] if not _is_boundary(step):
                subject = step.address, *changes
                old, latest[subject] = latest.get(subject), step
                if old and old.update.get(META) in (None, step.update.get(META)):
                    yield old.number, _DROPPED


def drop_replaced_reports(steps: Iterable[Step]) -> Iterator[Edit]:
    """Drop a tool call's report if the next says it all again, as when output is sent whole."""
    latest: dict[Hashable, Step] = {}
    for step in steps:
        if _is_boundary(step):
            latest.clear()
            continue
        match step.events:
            case [events.ToolCallReported() as report, *side_effects]:
                subject = step.address, report.tool_call_id
                old = latest.pop(subject, None)
                if old and _supersedes(old.update, step.update, list(report.changes)):
                    yield old.number, _DROPPED
                if not side_effects and not _adds_row(step):
                    latest[subject] = step


def drop_replaced_replays(steps: Iterable[Step]) -> Iterator[Edit]:
    """An agent sends the whole history again each time that a session is loaded."""
    standing: dict[Session, list[int]] = {}
    under_way: dict[Session, list[int]] = {}
    for step in steps:
        session, _ = step.address
        if step.leaves_session:
            standing.clear()
        # The update that begins a replay stays, since rows' keys count the replays.
        if not queries.is_replaying(step.before):
            under_way[session] = []
        elif queries.is_replaying(step.after):
            if step.events and all(isinstance(each, _HISTORY) for each in step.events):
                under_way.setdefault(session, []).append(step.number)
        elif not _undoes_replay(step):
            for number in standing.get(session, ()):
                yield number, _DROPPED
            standing[session] = under_way.pop(session, [])


RULES: list[Rule] = [join_text, drop_replaced_fields, drop_replaced_reports, drop_replaced_replays]


def across_summaries(rule: Rule, steps: Iterable[Step]) -> dict[int, bytes]:
    """A rule's edits, as if there were no summaries. Only the last of those stays."""
    summaries = []

    def others() -> Iterator[Step]:
        for step in steps:
            if is_summary(step.line):
                summaries.append(step.number)
            else:
                yield step

    edits = dict(rule(others()))
    return edits | dict.fromkeys(summaries[:-1], _DROPPED)


def _is_boundary(step: Step) -> bool:
    """Whether it may depend on the updates before it, as a response or a replay's start does."""
    progress = queries.replay_progress
    return not step.update or progress(step.before) != progress(step.after)


def _takes_more_text(step: Step) -> bool:
    match step.events:
        case [events.Chunk() as chunk] if takes_text_whole(step.after, chunk):
            return _is_text(step) and not rewriting.may_begin_a_signal(_text_of(step))
    return False


def _continues(first: Step, step: Step) -> bool:
    return _is_text(step) and rewriting.put(first.update, TEXT, _text_of(step)) == step.update


def _is_text(step: Step) -> bool:
    match step.events:
        case [events.Chunk(content=str(text))]:
            return bool(text == dig(step.update, *TEXT))
    return False


def _text_of(step: Step) -> str:
    return str(dig(step.update, *TEXT))


def _supersedes(old: Object, new: Object, changed: list[str]) -> bool:
    return all(
        key in new and rewriting.supersedes(key, old[key], new[key], changed)
        for key in rewriting.reported_keys(old)
    )


def _adds_row(step: Step) -> bool:
    _, worker = step.address
    return len(rows_of(step.before, worker)) != len(rows_of(step.after, worker))


def _undoes_replay(step: Step) -> bool:
    return rows_of(step.before, None).next_key() != rows_of(step.after, None).next_key()


def _encoded(line: Object) -> bytes:
    text = json.dumps(line, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"  # A lone surrogate gets its escape.


# So that nothing is pruned which some store could read.
_LIMITS = Limits(nesting=DEEPEST_NESTING)


def compact(path: str | os.PathLike[str]) -> int:
    """Rewrite a journal to about the size of what it shows, and return the number of bytes saved.

    The journal replays to the same last snapshot, and a kill leaves a whole journal. Damaged
    lines are kept. Any thread may call this, and is blocked while the file is read a few times. It
    raises `RecordingError` if the file is in use, is not a journal or cannot be rewritten.
    """
    name = os.fsdecode(path)
    total, last_total = 0, None
    try:
        while total != last_total:  # What one rule took out may have kept other lines apart.
            last_total = total
            for rule in RULES:
                total += _apply(rule, name)
    except OSError as error:
        if not total:  # Otherwise it is smaller already, and a store may have opened it since.
            raise RecordingError(f"Cannot compact the journal {name}: {error.strerror}.") from error
    return total


def _apply(rule: Rule, name: str) -> int:
    target = os.path.realpath(name)
    # Always the same name, so that the next compaction clears away what a killed one left.
    draft = target + DRAFT_SUFFIX
    with open_locked(target, "r+") as old:
        before = os.fstat(old.fileno())
        try:
            if not _write_draft(rule, old.fileno(), name, draft):
                _remove(draft)
                return 0
            saved = before.st_size - os.path.getsize(draft)
            os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
            sync(draft)
            if sys.platform == "win32":
                old.close()  # An open file cannot be replaced there, which also guards a store's.
            os.replace(draft, target)
        except BaseException:
            _remove(draft)
            raise
        sync(os.path.dirname(target))
    return saved


def _write_draft(rule: Rule, old: int, name: str, draft: str) -> bool:
    """Return whether there is now a draft that is smaller and means the same."""
    original = _playthrough(old, name)
    edits = across_summaries(rule, original.steps)
    if not edits:
        return False
    _remove(draft)
    with open(draft, "x+b", opener=open_private) as new:
        for number, (_, data, is_damaged) in enumerate(_read(old, name)):
            new.write(data if is_damaged else edits.get(number, data))
        new.flush()
        if new.tell() >= os.fstat(old).st_size:
            return False
        return _playthrough(new.fileno(), name).fingerprints() == original.fingerprints()


def _playthrough(descriptor: int, name: str) -> Playthrough:
    return Playthrough((line for line, _, _ in _read(descriptor, name)), _LIMITS)


def _read(descriptor: int, name: str) -> Iterator[tuple[Object, bytes, bool]]:
    """Each line from the start: parsed, as it is to be copied, and whether it is damaged."""
    is_empty = True
    with open(descriptor, "rb", closefd=False) as reader:
        reader.seek(0)
        for lines, data in Lines(reader, name, _LIMITS).with_bytes():
            is_empty = False
            if any(line is GAP for line in lines):
                for line in lines:  # Its bytes are copied once, just as they are.
                    yield line, data if line is GAP else b"", True
            else:
                yield lines[0], data.removeprefix(BOM_UTF8).strip() + b"\n", False
    if is_empty:
        raise empty_file(name)


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
