"""A session in words: a live one as it changes, and a recording's end state or its every step."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from difflib import get_close_matches
from itertools import islice, zip_longest
from types import UnionType
from typing import Any, Union, cast, get_args, get_origin

import attrs

from silo_state import (
    ConfigOption,
    DelegationCounts,
    Dispatch,
    Message,
    Notice,
    OutputAppended,
    PermissionRequest,
    Reset,
    Row,
    SessionStore,
    Snapshot,
    TextAppended,
    ToolCall,
    TranscriptChange,
    UsageError,
    to_json,
)
from silo_state._acp.fields import Object
from silo_state._acp.session import Session
from silo_state._cli.terminal import Screen
from silo_state._state.frozen import Json, dig, dig_text
from silo_state._state.persistent import Catalog, Rope, Series
from silo_state._state.value import public_fields
from silo_state._state.views.markdown import outcome_words
from silo_state._store.journal.lines import GAP
from silo_state.chat import Paragraph, Span
from silo_state.chat._cards.requests import description_of, detail_of
from silo_state.chat._transcript.folds import Drawing

# How many characters of a text a trace shows, and how many parts of any other value.
_TRACED_LENGTH, _TRACED_PARTS = 72, 6


def _options_text(listed: Iterable[ConfigOption]) -> str:
    return "controls: " + ", ".join(f"{option.id}={option.current_value}" for option in listed)


def _counts_text(workers: DelegationCounts) -> str:
    if workers.outstanding is None:
        parts = [f"{workers.dispatched} dispatched"]
    else:
        parts = [f"{workers.outstanding} outstanding"]
    for name in ("completed", "failed", "cancelled", "disconnected", "handed_off"):
        if number := getattr(workers, name):
            parts.append(f"{number} {name.replace('_', ' ')}")
    return "workers: " + ", ".join(parts)


def _said(message: Message) -> str:
    return "".join(getattr(each, "text", None) or f"[{each.type}]" for each in message.blocks)


def _held(prompt: Message) -> str:
    return f"not sent: {_said(prompt)}"


def _row_text(shown: Row, snapshot: Snapshot) -> str:
    match shown:
        case Message():
            return f"{shown.role}: {_said(shown)}"
        case ToolCall():
            status = "handed off" if shown.handed_off else outcome_words(shown)
            return f"tool: {shown.title or shown.tool_call_id} ({status})"
        case Dispatch():
            name = snapshot.delegations[shown.subagent_id].name or shown.subagent_id
            return f"{'resumed' if shown.resumed else 'started'} worker: {name}"
        case Notice():
            detail = shown.status or shown.description
            return f"{shown.severity}: {shown.title}" + (f" ({detail})" if detail else "")


def to_approve(request: PermissionRequest, snapshot: Snapshot) -> str:
    """A terminal wraps a long line by itself, and a plan is left as Markdown."""
    description = description_of(request, snapshot)
    detail = detail_of(request, Drawing(snapshot, is_for_approval=True), _source_lines)
    lines = [each.text for each in detail]
    return "\n".join([description, *lines] if description else lines)


def _source_lines(text: str) -> list[Paragraph]:
    return [Paragraph(spans=(Span(line),)) for line in text.splitlines()]


class View:
    def __init__(self, store: SessionStore, screen: Screen) -> None:
        self._store = store
        self._screen = screen
        self._printed: dict[str, str] = {}
        store.on_transcript_changed.subscribe(self._show_changes)
        store.on_config_options_changed.subscribe(self._show_options)
        store.on_delegation_counts_changed.subscribe(self._show_counts)
        store.select(lambda snapshot: snapshot.held_prompts).subscribe(self._show_held)

    def _show_changes(self, changes: tuple[TranscriptChange, ...]) -> None:
        for change in changes:
            if isinstance(change, Reset):
                for row in change.rows:
                    self._show_row(row)
            elif isinstance(change, TextAppended):
                message = cast(Message, self._store.snapshot.transcript[change.index])
                self._screen.stream(message.key, message.role, change.text)
            elif not isinstance(change, OutputAppended):
                self._show_row(change.row)

    def _show_row(self, row: Row) -> None:
        if isinstance(row, Message):
            self._screen.end_line()
            self._screen.stream(row.key, row.role, _said(row))
        else:
            self._show_once(row.key, _row_text(row, self._store.snapshot))

    def _show_options(self, options: tuple[ConfigOption, ...]) -> None:
        if options:
            self._show_once("options", _options_text(options))

    def _show_counts(self, counts: DelegationCounts) -> None:
        if counts.dispatched:
            self._show_once("counts", _counts_text(counts))

    def _show_held(self, prompts: tuple[Message, ...]) -> None:
        for prompt in prompts:
            self._show_once(prompt.key, _held(prompt))

    def _show_once(self, subject: str, text: str) -> None:
        if self._printed.get(subject) != text:
            self._printed[subject] = text
            self._screen.line(text)


def as_text(snapshot: Snapshot, screen: Screen) -> None:
    agent = snapshot.agent and " ".join(filter(None, [snapshot.agent.name, snapshot.agent.version]))
    screen.line(f"session: {snapshot.session_id or 'none'}" + (f" ({agent})" if agent else ""))
    screen.line(f"status: {snapshot.status}" + (f" ({snapshot.error})" if snapshot.error else ""))
    if snapshot.config_options:
        screen.line(_options_text(snapshot.config_options))
    for row in snapshot.transcript:
        show = screen.write if isinstance(row, Message) else screen.line
        show(_row_text(row, snapshot))
        screen.end_line()
    for prompt in snapshot.held_prompts:
        screen.line(_held(prompt))
    for request in snapshot.permissions:
        screen.line(f"permission: {request.title}")
    for question in snapshot.questions:
        screen.line(f"question: {question.message}")
    screen.line(_counts_text(snapshot.delegation_counts))
    for worker in snapshot.delegations.values():
        screen.line(f"worker: {worker.name or worker.subagent_id} ({worker.state})")
    if turn := snapshot.turn:
        screen.line(f"turn: {'open' if turn.open else turn.error or turn.stop_reason}")


def as_json(snapshot: Snapshot, screen: Screen) -> None:
    screen.write(json.dumps(to_json(snapshot), indent=2) + "\n")


def as_trace(
    steps: Iterable[tuple[int, Object, Snapshot]], watched: str | None, screen: Screen
) -> None:
    path = [] if watched is None else watched.split(".")
    _check_path(path)
    before, has_changed = Session().snapshot(), False
    methods: dict[tuple[bool, str], str] = {}
    for number, line, after in steps:
        heading, changes = _heading(line, methods), list(_changes_at(path, before, after))
        if not path and after.turn is not before.turn:  # The last of `turns` only repeats it.
            last = f"turns.{len(after.turns) - 1}"
            changes = [each for each in changes if not each.startswith((f"{last}.", f"{last} "))]
        if changes or not path:
            rows = [f"{number:>5}  {heading}", *(f"{'':9}{each}" for each in changes)]
            screen.write("".join(f"{_escaped(row)}\n" for row in rows))
            has_changed = True
        before = after
    if path and not has_changed:
        screen.line(f"No line changed {watched}.")


def _escaped(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _heading(line: Object, methods: dict[tuple[bool, str], str]) -> str:
    """Who sent what. `methods` keeps the open requests, so that an answer can name its own."""
    if line is GAP:
        return "damaged"
    sender, message = line.get("from", "local"), line.get("message")
    is_ours, request_id = sender == "client", repr(dig(message, "id"))
    if method := dig_text(message, "method"):
        methods[is_ours, request_id] = method
        what = dig_text(message, "params", "update", "sessionUpdate") or method
    elif isinstance(message, dict):
        asked = methods.pop((not is_ours, request_id), "an unknown request")
        what = f"{'error' if 'error' in message else 'answer'} to {asked}"
    elif "format" in line:
        what = "header"
    else:
        what = dig_text(line, "event") or ("batch" if isinstance(message, list) else "text")
    return _cut(f"{sender}: {what}")


def _check_path(path: Sequence[str]) -> None:
    hints: list[Any] = [Snapshot]
    for depth, name in enumerate(path):
        if Json in hints or Any in hints:  # The agent's own data may have any shape.
            return
        known: dict[str, list[Any]] = {}
        advice = "It has no parts."
        for hint in hints:
            for kind in get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]:
                if attrs.has(kind):
                    for each, inner in _hints_of(kind):
                        known.setdefault(each, []).append(inner)
                elif get_origin(kind) is Mapping:
                    known[name] = [get_args(kind)[1]]
                elif get_origin(kind):
                    advice = f"It is a list, so give an index, as in {'.'.join(path[:depth])}.0."
                    if name.isdecimal() or get_args(kind)[0] is ConfigOption:
                        known[name] = [get_args(kind)[0]]
        if name not in known:
            if close := get_close_matches(name, known, 1):
                advice = f"Did you mean {'.'.join([*path[:depth], *close])}?"
            elif known:
                advice = f"It has {', '.join(sorted(known))}."
            holder = ".".join(path[:depth]) or "A snapshot"
            raise UsageError(f"{holder} has no field {name!r}. {advice}")
        hints = known[name]


def _hints_of(cls: type) -> Iterator[tuple[str, Any]]:
    for name, member in vars(cls).items():
        if isinstance(member, property) and not name.startswith("_"):
            yield name, member.fget.__annotations__["return"]
    yield from ((each.name, each.type) for each in public_fields(cls) if each.name == each.alias)


def _changes_at(path: Sequence[str], old: Any, new: Any) -> Iterator[str]:
    for name in path:
        if old is not new:
            old, new = _part(old, name), _part(new, name)
    return _changes(".".join(path), old, new)


def _part(value: Any, name: str) -> Any:
    if isinstance(value, Mapping):
        return value.get(name)
    if not isinstance(value, tuple | Series):
        return getattr(value, name, None) if attrs.has(type(value)) else None
    if name.isdecimal():
        return value[int(name)] if int(name) < len(value) else None
    return next((each for each in value if getattr(each, "id", None) == name), None)


def _changes(path: str, old: Any, new: Any) -> Iterator[str]:
    """What the two share is not visited, so a line costs the same however long the session."""
    if old is new:
        return
    if (parts := _paired_parts(old, new)) is not None:
        for name, before, after in parts:
            if before is not after:
                yield from _changes(f"{path}.{name}" if path else str(name), before, after)
    elif added := _added_text(old, new):
        yield f"{path} += {_brief(added)}"
    elif old != new:
        yield f"{path} = {_brief(new)}" + ("" if old is None else f"  (was {_brief(old)})")


def _added_text(old: Any, new: Any) -> str | None:
    if isinstance(old, Rope) and isinstance(new, Rope):
        return new.added_since(old)
    if old and isinstance(old, str) and isinstance(new, str) and new.startswith(old):
        return new[len(old) :]
    return None


def _paired_parts(old: Any, new: Any) -> Iterable[tuple[object, Any, Any]] | None:
    if type(old) is not type(new):
        return None
    if attrs.has(type(new)):
        if getattr(old, "key", None) != getattr(new, "key", None):
            return None
        held = {each.alias: each.name for each in public_fields(type(new))}  # Ropes, unjoined.
        if type(new) is Message and old._blocks is not new._blocks:  # noqa: SLF001
            held = {name: name for name in held}  # Its text has moved into a block.
        return ((name, getattr(old, at), getattr(new, at)) for name, at in held.items())
    if isinstance(new, Series):
        return new.changed_since(old) if len(new) >= len(old) else None
    if isinstance(new, Catalog):
        return ((key, old.get(key), new.get(key)) for key in sorted(new.changed_since(old)))
    if isinstance(new, Mapping):
        return ((key, old.get(key), new.get(key)) for key in {**old, **new})
    if not isinstance(new, tuple):
        return None
    if all(type(each) is ConfigOption for each in old + new):
        return _paired_parts({each.id: each for each in old}, {each.id: each for each in new})
    has_few_added = 0 < len(new) - len(old) <= _TRACED_PARTS and new[: len(old)] == old
    if len(new) != len(old) and not has_few_added:
        return None  # Its items have moved, so each would seem to have changed.
    return ((index, *pair) for index, pair in enumerate(zip_longest(old, new)))


def _brief(value: Any, depth: int = 0) -> str:
    """As Python would write it, with only its first parts, and no field that has its default."""
    if isinstance(value, str | Rope):
        return repr(_cut(str(value)))
    if attrs.has(type(value)):
        if depth:
            return f"{type(value).__name__}(…)"
        start, end = f"{type(value).__name__}(", ")"
        parts = (
            f"{each.alias}={_brief(part, depth + 1)}"
            for each in public_fields(type(value))
            if _is_telling(each, part := getattr(value, each.name))
        )
    elif isinstance(value, Mapping):
        start, end = "{", "}"
        parts = (f"{_brief(key)}: {_brief(each, depth + 1)}" for key, each in value.items())
    elif isinstance(value, tuple | Series):
        if value and (depth or len(value) > 1):
            return f"[{len(value):,} {'item' if len(value) == 1 else 'items'}]"
        start, end, parts = "[", "]", (_brief(each, depth) for each in value)
    else:
        return repr(value)
    shown = ["…"] if depth > 1 else list(islice(parts, _TRACED_PARTS + 1))
    if len(shown) > _TRACED_PARTS:
        shown[-1] = "…"
    return start + ", ".join(shown) + end


def _is_telling(field: Any, value: Any) -> bool:
    if field.alias in ("key", "meta") or (isinstance(value, Sized) and not value):
        return False
    return field.alias in ("role", "status", "state", "open") or value != field.default


def _cut(text: str) -> str:
    return text if len(text) <= _TRACED_LENGTH else text[:_TRACED_LENGTH] + "…"
