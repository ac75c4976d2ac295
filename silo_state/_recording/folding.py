"""The rules that make a journal smaller. Each is nearly always right, and the caller checks it."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeAlias

from silo_state import _events as events
from silo_state._protocol import rewriting
from silo_state._protocol.fields import Object, dig
from silo_state._protocol.rewriting import META, TEXT
from silo_state._recording.playthrough import Step
from silo_state._recording.summary import is_summary
from silo_state._reducers import takes_text_whole
from silo_state._state import queries
from silo_state._state.snapshot import rows_of
from silo_state._wire.session import Session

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
