"""What each row of a transcript says, open or folded."""

import json
import re
import shlex
from base64 import b64decode
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from attrs import evolve, frozen

from silo_state import (
    Diff,
    Dispatch,
    ImageBlock,
    Location,
    Message,
    Notice,
    Resource,
    ResourceLink,
    Row,
    Snapshot,
    Terminal,
    TextBlock,
    ToolCall,
    ToolContent,
    Turn,
    WorkerLink,
)
from silo_state.chat import _wording as wording
from silo_state.chat._diffs import diff_lines
from silo_state.chat._legible import in_pieces
from silo_state.chat._links import link
from silo_state.chat._output import terminal_lines, visible
from silo_state.chat._raw_output import exit_code_in, texts_in
from silo_state.chat._values import Action, Paragraph, Span, nothing

OnLocation: TypeAlias = Callable[[Location], object]

_LINES_SHOWN = 12
_FENCED = re.compile(r"(`{3,})[\w+#.-]*\r?\n(.*?)^\1`*", re.DOTALL | re.MULTILINE)


@frozen
class Drawing:
    """A row's surroundings. Its parts are open if they are in `opened`; the row itself is `""`.

    In what `is_for_approval`, nothing is folded or left out, and control characters show.
    """

    snapshot: Snapshot
    opened: frozenset[str] = frozenset()
    toggle: Callable[[str], object] = nothing
    show_worker: Callable[[str], object] = nothing
    on_location: OnLocation | None = None
    is_for_approval: bool = False


def paragraphs(row: Row, drawing: Drawing) -> list[Paragraph]:
    """For any row but the text of the agent's messages, which streams."""
    match row:
        case Message(role="thought"):
            return _thought(row, drawing)
        case Message():
            return _prompt(row, drawing)
        case ToolCall():
            return _call(row, drawing)
        case Dispatch():
            return [_dispatch(row, drawing)]
        case Notice():
            return _notice(row, drawing)


def turn_end(turn: Turn) -> list[Paragraph]:
    if turn.error:
        return [Paragraph("error", (Span(str(turn.error)),), gap=True)]
    return [_note(said, gap=True)] if (said := wording.ending(turn)) else []


def call_detail(call: ToolCall, drawing: Drawing) -> list[Paragraph]:
    """Its commands, places and input, its content, and what its raw output adds."""
    command, rest = _split_input(call.raw_input)
    commands = [command, *(item.command for item in call.content if isinstance(item, Terminal))]
    run = "\n".join(f"$ {each}" for each in dict.fromkeys(commands) if each)
    found = _folded_lines(run, "command", drawing, is_literal=True)
    diffs = [item for item in call.content if isinstance(item, Diff)]
    changed = {each.path for each in diffs}
    found += [
        Paragraph("note", (_location_span(each, drawing),))
        for each in call.locations
        if each.path not in changed
    ]
    if rest and (drawing.is_for_approval or not (command or diffs)):
        found += _input(rest, diffs, drawing)
    for position, item in enumerate(call.content):
        found += content(item, str(position), drawing)
    return found + _raw_output(call, command, drawing)


def _input(given: object, diffs: list[Diff], drawing: Drawing) -> list[Paragraph]:
    """An argument that is a patch is drawn as one, unless a diff has the same changes."""
    patch: list[Paragraph] = []
    if isinstance(given, Mapping) and isinstance(text := given.get("diff"), str) and "\n@@" in text:
        given = {name: value for name, value in given.items() if name != "diff"}
        patch = diff_lines(Diff(patch=text.lstrip("\n")))
        if diffs and _changes(patch) == _changes([p for d in diffs for p in diff_lines(d)]):
            patch = []
    found = _folded_lines(_input_text(given, diffs), "input", drawing, is_literal=True)
    return found + _folded(patch, "patch", drawing)


def _changes(lines: list[Paragraph]) -> list[Paragraph]:
    return [each for each in lines if each.kind in ("added", "removed")]


def _raw_output(call: ToolCall, command: str, drawing: Drawing) -> list[Paragraph]:
    """What only the raw output tells: as lines if it is text, and otherwise as JSON."""
    texts, exit_code = texts_in(call.raw_output), exit_code_in(call.raw_output)
    is_command = call.kind == "execute" or exit_code is not None
    terminals = [item for item in call.content if isinstance(item, Terminal)]
    if call.content:
        is_result = is_command or call.kind == "read"
        if not is_result or any(each.output for each in terminals):
            texts = []
        said = [_unfenced(item.text) for item in call.content if isinstance(item, TextBlock)]
        texts = [text for text in texts if not any(_repeats(text, s, command) for s in said)]
    elif call.raw_output and not texts and exit_code is None:
        return _folded_lines(_as_text(call.raw_output), "output", drawing)
    text = "\n".join(each.rstrip("\n") for each in texts)
    found = _folded_lines(text, "output", drawing, shows_end=is_command)
    is_news = exit_code or (exit_code == 0 and not found and not call.content)
    if is_news and not any(each.exit_code or each.signal for each in terminals):
        found.append(_note(f"Ended with exit code {exit_code}."))
    return found


def _repeats(output: str, said: str, command: str) -> bool:
    """Whether what was said holds the output, or is an excerpt of it, such as a preview."""
    said = said.replace(command, "")  # A reason for asking may quote `echo done`.
    first_lines = said.strip().splitlines()[:_LINES_SHOWN]
    is_excerpt = bool(first_lines) and all(line in output for line in first_lines)
    return is_excerpt or output.strip() in said


def content(item: ToolContent, part: str, drawing: Drawing) -> list[Paragraph]:
    match item:
        case TextBlock():
            return _folded_lines(_unfenced(item.text), part, drawing)
        case Terminal():
            ending = item.signal or (item.exit_code and f"exit code {item.exit_code}")
            lines = _folded_lines(item.output, part, drawing, shows_end=True)
            return [*lines, _note(f"Ended with {ending}.")] if ending else lines
        case Diff():
            header = Paragraph("code_header", (_location_span(Location(path=item.path), drawing),))
            drawn = [header, *_folded(diff_lines(item), part, drawing)]
            if item.operation in ("modify", "add"):
                return drawn
            was = f" from {item.old_path}" if item.old_path else ""
            return [_note(visible(item.operation + was)), *drawn]
        case ImageBlock():
            try:
                return [Paragraph("image", (Span("Image"),), gap=True, image=b64decode(item.data))]
            except ValueError:
                return [_note("An image that cannot be read.")]
        case ResourceLink():
            action = link(item.uri)
            name = item.title or item.name or item.uri
            if drawing.is_for_approval and name != item.uri:  # The name could be anything.
                name = f"{name} ({item.uri})"
            return [Paragraph("note", (Span(name, ("link",) if action else ("code",), action),))]
        case Resource():
            return [_note(item.uri), *_folded_lines(item.text or "", part, drawing)]
        case WorkerLink():
            return [Paragraph("note", (_worker_link(item.subagent_id, drawing),))]
    return [_note(f"Content of type {item.type}.")]


def _prompt(row: Message, drawing: Drawing) -> list[Paragraph]:
    text = "\n".join(each.text for each in row.blocks if isinstance(each, TextBlock))
    text = text.lstrip("\n").rstrip()
    found = [Paragraph("user", (Span(text),), gap=True)] if text else []
    for position, block in enumerate(row.blocks):
        if not isinstance(block, TextBlock):
            found += content(block, str(position), drawing)
    return found


def _thought(row: Message, drawing: Drawing) -> list[Paragraph]:
    found = [_row_heading(drawing, Span("Thinking", ("dim",)))]
    if "" in drawing.opened:
        parts = filter(None, map(str.strip, row.text.split("\n\n")))
        found += [Paragraph("note", (Span(each, ("dim",)),), indent=1) for each in parts]
    return found


def _call(call: ToolCall, drawing: Drawing) -> list[Paragraph]:
    worker = drawing.snapshot.delegations.get(call.subagent_id or "")
    sign, word = wording.marked(wording.call_state(call, worker))
    whole = call.title or call.name or call.tool_call_id
    title = wording.one_line(whole)
    line = _row_heading(drawing, sign, Span(f" {title}  "), word)
    if "" not in drawing.opened:
        return [line]
    detail = call_detail(call, drawing)
    if title != whole:
        detail.insert(0, _note(whole))
    worker_id = call.subagent_id or call.tool_call_id
    if drawing.snapshot.transcript_of(worker_id):
        detail += content(WorkerLink(subagent_id=worker_id), "worker", drawing)
    pieces = in_pieces(detail or [_note("No details.")])
    return [line, *(evolve(each, indent=1) for each in pieces)]


def _dispatch(row: Dispatch, drawing: Drawing) -> Paragraph:
    worker = drawing.snapshot.delegations.get(row.subagent_id)
    sign, word = wording.marked(wording.worker_state(worker) if worker else "unknown")
    kind = Span(" Resumed " if row.resumed else " Worker ", ("dim",))
    name = _worker_link(row.subagent_id, drawing)
    if word.styles == ("blue",):  # It would read as part of the link.
        word = Span(word.text, ("dim",))
    return Paragraph("row", (sign, kind, name, Span("  "), word), gap=True)


def _notice(row: Notice, drawing: Drawing) -> list[Paragraph]:
    if row.kind == "notice":
        text = ": ".join(filter(None, [row.title, row.description]))
        if row.severity == "error":
            return [Paragraph("error", (Span(text),), gap=True)]
        colour = "yellow" if row.severity == "warning" else "dim"
        return [Paragraph("note", (Span(text, (colour,)),), gap=True)]
    sign, word = wording.marked((row.status or "").replace("_", " "))
    line = _row_heading(drawing, sign, Span(f" {row.title}  "), word)
    detail = _note(row.error or row.description or "No details.")
    return [line, evolve(detail, indent=1)] if "" in drawing.opened else [line]


def _row_heading(drawing: Drawing, *spans: Span) -> Paragraph:
    is_open = "" in drawing.opened
    action = Action("Fold" if is_open else "Open", partial(drawing.toggle, ""))
    clickable = tuple(Span(each.text, each.styles, action) for each in spans)
    return Paragraph("row", clickable, gap=True, marker="▾" if is_open else "▸")


def _folded_lines(
    text: str, part: str, drawing: Drawing, *, shows_end: bool = False, is_literal: bool = False
) -> list[Paragraph]:
    """What is to be run `is_literal`: a control character in it must show, and hide nothing."""
    lines = text.rstrip("\n").split("\n") if text else []
    switch = _fold_switch(len(lines), part, drawing)
    if not _is_whole(len(lines), part, drawing):
        lines = lines[-_LINES_SHOWN:] if shows_end else lines[:_LINES_SHOWN]
    if is_literal or drawing.is_for_approval:
        return [Paragraph("code", (Span(visible(line)),)) for line in lines] + switch
    shown = terminal_lines("\n".join(lines))
    return switch + shown if shows_end else shown + switch


def _folded(lines: list[Paragraph], part: str, drawing: Drawing) -> list[Paragraph]:
    shown = lines if _is_whole(len(lines), part, drawing) else lines[:_LINES_SHOWN]
    return shown + _fold_switch(len(lines), part, drawing)


def _is_whole(lines: int, part: str, drawing: Drawing) -> bool:
    return lines <= _LINES_SHOWN or part in drawing.opened or drawing.is_for_approval


def _fold_switch(lines: int, part: str, drawing: Drawing) -> list[Paragraph]:
    if lines <= _LINES_SHOWN or drawing.is_for_approval:
        return []
    label = "Show less" if part in drawing.opened else f"Show all {lines:,} lines"
    action = Action(label, partial(drawing.toggle, part))
    return [Paragraph("note", (Span(label, ("link",), action),))]


def _location_span(place: Location, drawing: Drawing) -> Span:
    label = visible(place.path if place.line is None else f"{place.path}:{place.line}")
    if drawing.on_location is None:
        return Span(label, ("dim",))
    return Span(label, ("link",), Action(label, partial(drawing.on_location, place), hint=label))


def _worker_link(subagent_id: str, drawing: Drawing) -> Span:
    name = wording.worker_name(drawing.snapshot, subagent_id)
    show = Action(name, partial(drawing.show_worker, subagent_id), hint="Show its transcript")
    return Span(name, ("link",), show)


def _note(text: str, *, gap: bool = False) -> Paragraph:
    return Paragraph("note", (Span(text, ("dim",)),), gap=gap)


def _unfenced(text: str) -> str:
    """Agents put a tool's output in a fence, for clients that read it as Markdown."""
    whole = text.strip()
    fenced = _FENCED.match(whole)
    return fenced[2] if fenced and fenced.end() == len(whole) else text


def _split_input(given: object) -> tuple[str, object]:
    """The command in a call's raw input, and the rest of that input."""
    if isinstance(given, Mapping):
        for key in ("command", "cmd"):
            if command := given.get(key):
                if isinstance(command, tuple) and all(isinstance(each, str) for each in command):
                    command = shlex.join(command)
                return _as_text(command), {name: given[name] for name in given if name != key}
    return "", given


def _input_text(given: object, diffs: list[Diff]) -> str:
    """An entry for each argument, but for those that only repeat a diff's path or texts."""
    if not isinstance(given, Mapping):
        return _as_text(given)
    shown = [text for each in diffs for text in (each.path, each.old_text, each.new_text) if text]
    entries = []
    for name, value in given.items():
        if value in shown:
            shown.remove(value)  # A second argument with that value says something more.
        else:
            entries.append(f"{name}: {json.dumps(value, ensure_ascii=False)}")
    return "\n".join(entries)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
