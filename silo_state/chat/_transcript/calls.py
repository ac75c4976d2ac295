"""A tool call's row: its title, its input and its content, whose blocks messages have too."""

import json
import re
import shlex
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import evolve

from silo_state import (
    Diff,
    ImageBlock,
    Location,
    Resource,
    ResourceLink,
    Terminal,
    TextBlock,
    ToolCall,
    ToolContent,
    WorkerLink,
)
from silo_state._state.views.diffs import REMARK, comparison
from silo_state._state.views.markdown import unfenced
from silo_state._state.views.phrases import Translator, phrase, plurals
from silo_state.chat import _words as words
from silo_state.chat._text.legible import visible
from silo_state.chat._text.markdown import link, location_in
from silo_state.chat._transcript.folds import (
    LAST_LINES,
    LINES,
    Drawing,
    Fold,
    folded,
    folded_text,
    location_span,
    note,
    short_lines,
    with_short_paths,
    worker_link,
)
from silo_state.chat._values import Paragraph, Span

# Each kind's word, and the words with which a title may say as much by itself.
_KINDS = {
    "read": (phrase("Read"), "read|reading|readfile|view|viewing|list|listing"),
    "edit": (
        phrase("Edit"),
        "edit|editing|write|writing|writefile|create|creating|patch|update|updating",
    ),
    "delete": (phrase("Delete"), "delete|deleting|remove|removing"),
    "move": (phrase("Move"), "move|moving|rename|renaming"),
    "search": (phrase("Search"), "search|searching|find|finding|grep|glob|list|listing"),
    "execute": (phrase("Run"), r"run|running|terminal|shell|\$"),
    "fetch": (phrase("Fetch"), "fetch|fetching|web|search|searching"),
}
# Titles that begin with a tool's own name, where the kind's word reads better.
_TOOL_NAME = re.compile(r"(?:readfile|writefile|terminal|shell):|read$|edit$", re.IGNORECASE)
# The end of a path that the agent has cut short.
_CUT_PATH = re.compile(r"(?<!\S)(?:\.\.\.|…)(\S*[/\\]\S+)")
_FILES_NAMED = 3
# A title that has this much of a command names it, though it may cut the rest.
_COMMAND_START = 20

_PLACES = Fold(12, 100, plurals("Show {count} place", "Show all {count} places"))
_PARTS = Fold(8, 8, plurals("Show {count} part", "Show all {count} parts"))
_OPERATIONS = {"delete": phrase("delete"), "move": phrase("move"), "copy": phrase("copy")}
_DIFF_LINES = {"+": "added", "-": "removed", " ": "code"}

# The keys of raw output are compared in lower case, and without underscores.
_STREAMS = ("stdout", "stderr")
# The first of these that has text says it all.
_WHOLES = ("combinedoutput", "aggregatedoutput", "formattedoutput", "output", "content", "text")
_EXIT_CODES = ("exitcode", "exit", "returncode")
_DEEPEST = 4


def whole_title(call: ToolCall, drawing: Drawing) -> str:
    title = call.title or call.name or drawing.say("A call with no details")
    if call.kind == "execute":  # A shorter path would make it another command.
        return title
    if call.locations and call.locations[0].path == f"/{title}":  # Relative to the root.
        title = call.locations[0].path
    if call.locations and (cut := _CUT_PATH.search(title)):
        path = call.locations[0].path
        title = title.replace(cut[0], path) if path.endswith(cut[1]) else title
    return with_short_paths(title, drawing)


def title_spans(call: ToolCall, drawing: Drawing) -> list[Span]:
    title = words.one_line(whole_title(call, drawing))
    word, synonyms = _KINDS.get(call.kind or "", ("", ""))
    word = word and drawing.say(word)
    spans = [Span(f" {title}")]
    if word and (said := re.match(rf"(?:{synonyms})(?::|(?= )|$)", title, re.IGNORECASE)):
        verb = word if _TOOL_NAME.fullmatch(said[0]) else said[0]
        spans = [Span(f" {verb}", ("dim",)), Span(title[said.end() :])]
    elif word:
        spans.insert(0, Span(f" {word}", ("dim",)))
    diffs = [each for each in call.content if isinstance(each, Diff)]
    if subject := _unnamed_subject(call, diffs, drawing):
        joint = " · " if spans[-1].text else " "
        spans.append(Span(joint + words.one_line(subject)))
    added = sum(comparison(each).added for each in diffs)
    removed = sum(comparison(each).removed for each in diffs)
    return spans + line_counts(added, removed)


def _unnamed_subject(call: ToolCall, diffs: list[Diff], drawing: Drawing) -> str:
    """The command or the files, under a title such as "Run a check" or "Editing files"."""
    if call.kind == "execute":
        command = _split_input(call.raw_input)[0].strip()
        is_named = words.one_line(command)[:_COMMAND_START] in " ".join(call.title.split())
        return "" if is_named else command
    places = call.locations if call.kind in ("read", "edit", "delete") else ()
    paths = dict.fromkeys([each.path for each in diffs] or [each.path for each in places])
    if any(re.split(r"[/\\]", path)[-1] in call.title for path in paths):
        return ""
    names = [with_short_paths(path, drawing) for path in list(paths)[:_FILES_NAMED]]
    return ", ".join([*names, "…"] if len(paths) > _FILES_NAMED else names)


def call_detail(call: ToolCall, drawing: Drawing) -> list[Paragraph]:
    """Its commands, places and input, its content, and what its raw output adds."""
    command, rest = _split_input(call.raw_input)
    commands = [command, *(item.command for item in call.content if isinstance(item, Terminal))]
    run = "\n".join(f"$ {each}" for each in dict.fromkeys(commands) if each)
    diffs = [item for item in call.content if isinstance(item, Diff)]
    given = folded_text(run, "command", drawing, is_literal=True)
    places = _places(call, diffs, drawing)
    # What is approved comes first. Afterwards, nothing stands between a command and its output.
    given = given + places if drawing.is_for_approval else places + given
    if rest and drawing.is_for_approval:
        given += _exact_input(rest, diffs, drawing)
    elif rest and not (command or diffs):
        given += _readable_input(rest, call, drawing)
    produced = _contents(call, drawing) + _raw_output(call, command, drawing)
    if given and produced and produced[0].kind != "code_header" and not drawing.is_for_approval:
        given.append(_header(drawing.say("Output")))
    return given + produced


def plan_in(call: ToolCall) -> str:
    """The Markdown of the plan with which it leaves plan mode, if it does."""
    if call.kind == "switch_mode" and isinstance(call.raw_input, Mapping):
        plan = call.raw_input.get("plan")
        return plan if isinstance(plan, str) else ""
    return ""


def without_plan(plan: str, call: ToolCall) -> ToolCall:
    given = call.raw_input
    if isinstance(given, Mapping):
        given = {name: value for name, value in given.items() if (name, value) != ("plan", plan)}
    content = tuple(
        each
        for each in call.content
        if not (isinstance(each, TextBlock) and each.text.strip() == plan.strip())
    )
    # Raw output that the content stood in for would only tell the plan again.
    raw_output = None if call.content else call.raw_output
    return evolve(call, raw_input=given, content=content, raw_output=raw_output)


def _exit_note(code: int | None, drawing: Drawing) -> Paragraph:
    return note(drawing.say("Ended with exit code {code}.", code=str(code)))


def _header(text: str) -> Paragraph:
    return Paragraph("code_header", (Span(text, ("dim",)),))


def _places(call: ToolCall, diffs: list[Diff], drawing: Drawing) -> list[Paragraph]:
    def draw(places: Sequence[Location]) -> list[Paragraph]:
        return [Paragraph("note", (location_span(each, drawing),)) for each in places]

    known = {each.path for each in diffs}
    if drawing.snapshot.cwd and not drawing.is_for_approval:
        known.add(drawing.snapshot.cwd)
    places = [each for each in call.locations if each.path not in known]
    return folded(places, draw, "places", drawing, _PLACES)


def _contents(call: ToolCall, drawing: Drawing) -> list[Paragraph]:
    items = call.content

    def line_of(position: int) -> int | None:
        """Several diffs of one file go with its locations in turn."""
        if not isinstance(diff := items[position], Diff):
            return None
        lines = [each.line for each in call.locations if each.path == diff.path]
        turn = sum(isinstance(each, Diff) and each.path == diff.path for each in items[:position])
        return lines[turn] if turn < len(lines) else None

    def draw(positions: Sequence[int]) -> list[Paragraph]:
        return [p for at in positions for p in content(items[at], str(at), drawing, line_of(at))]

    return folded(range(len(items)), draw, "content", drawing, _PARTS)


def _readable_input(given: object, call: ToolCall, drawing: Drawing) -> list[Paragraph]:
    """Text is not quoted, and a path that is among the call's places is not said again."""
    given, patch = _split_patch(given)
    if isinstance(given, Mapping):
        paths = [each.path for each in call.locations]
        news = {name: value for name, value in given.items() if value not in paths}
        text = with_short_paths("\n".join(_outline(news)), drawing) if news else ""
    else:
        text = _as_text(given)
    found = folded_text(text, "input", drawing, is_literal=True)
    if patch:
        found += _folded_diff(patch, "patch", drawing)
    return [_header(drawing.say("Input")), *found] if found else []


def _outline(value: object) -> Iterator[str]:
    """Nested arguments as indented lines, without JSON's brackets and quotes."""
    if value and isinstance(value, Mapping):
        for name, inner in value.items():
            if inner and isinstance(inner, Mapping | tuple):
                yield f"{name}:"
                for line in _outline(inner):
                    yield f"  {line}"
            else:
                yield f"{name}: {_as_text(inner)}"
    elif value and isinstance(value, tuple):
        for item in value:
            for number, line in enumerate(_outline(item)):
                yield f"  {line}" if number else f"- {line}"
    else:
        yield _as_text(value)


def _exact_input(given: object, diffs: list[Diff], drawing: Drawing) -> list[Paragraph]:
    """A patch is left out only if a diff has the same changes."""
    given, patch = _split_patch(given)
    found = folded_text(_input_text(given, diffs), "input", drawing, is_literal=True)
    if patch and not (diffs and _changes([patch]) == _changes(diffs)):
        found += _folded_diff(patch, "patch", drawing)
    return found


def _split_patch(given: object) -> tuple[object, Diff | None]:
    """The other arguments, and the one that is a patch."""
    if isinstance(given, Mapping) and isinstance(text := given.get("diff"), str) and "\n@@" in text:
        rest = {name: value for name, value in given.items() if name != "diff"}
        return rest, Diff(patch=text.lstrip("\n"))
    return given, None


def _changes(diffs: list[Diff]) -> list[str]:
    return [line for each in diffs for line in comparison(each).lines if line[:1] in ("+", "-")]


def _raw_output(call: ToolCall, command: str, drawing: Drawing) -> list[Paragraph]:
    """What only the raw output tells: as lines if it is text, and otherwise as JSON."""
    texts, exit_code = _texts_in(call.raw_output), _exit_code_in(call.raw_output)
    is_command = call.kind == "execute" or exit_code is not None
    terminals = [item for item in call.content if isinstance(item, Terminal)]
    if call.content:
        is_result = is_command or call.kind == "read"
        if not is_result or any(each.output for each in terminals):
            texts = []
        said = [unfenced(item.text).code for item in call.content if isinstance(item, TextBlock)]
        texts = [text for text in texts if not any(_repeats(text, s, command) for s in said)]
    elif call.raw_output and not texts and exit_code is None:
        return folded_text(_as_text(call.raw_output), "output", drawing)
    text = "\n".join(each.rstrip("\n") for each in texts)
    found = folded_text(text, "output", drawing, LAST_LINES if is_command else LINES)
    is_news = exit_code or (exit_code == 0 and not found and not call.content)
    if is_news and not any(each.exit_code or each.signal for each in terminals):
        found.append(_exit_note(exit_code, drawing))
    return found


def _texts_in(output: object, depth: int = 0) -> list[str]:
    if isinstance(output, str):
        return [output] if output.strip() else []
    if depth > _DEEPEST:
        return []
    if isinstance(output, tuple):
        # Blocks of text. Any other list, such as of search results, has more to it than its text.
        parts = [_texts_in(each, depth + 1) if _is_block(each) else [] for each in output]
        return [text for part in parts for text in part] if all(parts) else []
    fields = _fields(output)
    if not fields:
        return []
    for keys in (_STREAMS, *((key,) for key in _WHOLES)):
        if found := [text for key in keys for text in _texts_in(fields.get(key), depth + 1)]:
            error = fields.get("error")
            return [*found, error] if isinstance(error, str) and error else found
    return _texts_in(_wrapped(fields), depth + 1)


def _exit_code_in(output: object, depth: int = 0) -> int | None:
    if depth > _DEEPEST:
        return None
    fields = _fields(output)
    for key in _EXIT_CODES:
        if type(code := fields.get(key)) is int:
            return code
    inner = fields.get("details") or fields.get("metadata") or _wrapped(fields)
    return _exit_code_in(inner, depth + 1)


def _fields(output: object) -> dict[str, object]:
    if not isinstance(output, Mapping):
        return {}
    return {key.lower().replace("_", ""): value for key, value in output.items()}


def _is_block(item: object) -> bool:
    return isinstance(item, Mapping) and len(item.keys() - {"type"}) == 1


def _wrapped(fields: Mapping[str, object]) -> object:
    """The result inside something like `{"type": "Read", "Result": {...}}`."""
    inside = [value for key, value in fields.items() if key != "type"]
    return inside[0] if len(inside) == 1 and not isinstance(inside[0], str) else None


def _repeats(output: str, said: str, command: str) -> bool:
    """Whether what was said holds the output, or is an excerpt of it, such as a preview."""
    said = said.replace(command, "")  # A reason for asking may quote `echo done`.
    first_lines = said.strip().splitlines()[: LINES.shown]
    is_excerpt = bool(first_lines) and all(line in output for line in first_lines)
    return is_excerpt or output.strip() in said


def _split_input(given: object) -> tuple[str, object]:
    """The command in a call's raw input, and the rest of that input."""
    if isinstance(given, Mapping):
        for key in ("command", "cmd", "command_line"):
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


def content(
    item: ToolContent, part: str, drawing: Drawing, line: int | None = None
) -> list[Paragraph]:
    """A click on a diff's file goes to `line`."""
    match item:
        case TextBlock():
            return folded_text(unfenced(item.text).code, part, drawing)
        case Terminal():
            lines = folded_text(item.output, part, drawing, LAST_LINES)
            if item.signal:
                lines = [*lines, note(drawing.say("Ended with {signal}.", signal=item.signal))]
            elif code := item.exit_code:
                lines = [*lines, _exit_note(code, drawing)]
            return lines
        case Diff():
            place = location_span(Location(path=item.path, line=line), drawing)
            drawn = [Paragraph("code_header", (place,)), *_folded_diff(item, part, drawing)]
            if item.operation in ("modify", "add"):
                return drawn
            return [note(visible(_operation(item, drawing))), *drawn]
        case ImageBlock():
            if item.uri and not item.data:
                return [_address(item.uri, item.uri, drawing)]
            return [_image(item.data, drawing.say)]
        case ResourceLink():
            return [_address(item.uri, item.title or item.name or item.uri, drawing)]
        case Resource():
            address = _heading(item.uri, drawing)
            if item.blob and (item.mime_type or "").startswith("image/"):
                return [address, _image(item.blob, drawing.say)]
            return [address, *folded_text(item.text or "", part, drawing)]
        case WorkerLink():
            return [Paragraph("note", (worker_link(item.subagent_id, drawing),))]
    return [note(drawing.say("Content of type {type}.", type=item.type))]


def _folded_diff(diff: Diff, part: str, drawing: Drawing) -> list[Paragraph]:
    lines = comparison(diff, drawing.say).lines
    if drawing.is_for_approval:
        return diff_lines(lines)

    def whole() -> str:
        return diff.patch or "\n".join(lines)

    return folded(short_lines(lines), diff_lines, part, drawing, LINES, whole, "\n".join)


def _operation(diff: Diff, drawing: Drawing) -> str:
    known = _OPERATIONS.get(diff.operation)
    word = drawing.say(known) if known else diff.operation
    if not diff.old_path:
        return word
    return drawing.say(
        "{operation} from {path}", operation=word, path=with_short_paths(diff.old_path, drawing)
    )


def _image(data: str, say: Translator) -> Paragraph:
    try:
        return Paragraph("image", (Span(say("Image")),), gap=True, image=b64decode(data))
    except ValueError:
        return note(say("An image that cannot be read."))


def _heading(uri: str, drawing: Drawing) -> Paragraph:
    place = location_in(uri, None) if uri.startswith("file:") else None
    if place is None or drawing.is_for_approval:
        return _address(uri, uri, drawing)
    return Paragraph("note", (location_span(place, drawing),))


def _address(uri: str, name: str, drawing: Drawing) -> Paragraph:
    action = link(uri, on_location=drawing.on_location, folder=drawing.snapshot.cwd)
    if drawing.is_for_approval and name != uri:  # The name could be anything.
        name = f"{name} ({uri})"
    return Paragraph("note", (Span(name, ("link",) if action else ("code",), action),))


def diff_lines(lines: Iterable[str]) -> list[Paragraph]:
    """The rest of a long line, behind `↪`, is of that line's kind."""
    found, kind = [], None
    for line in lines:
        if not line.startswith("↪"):
            kind = _DIFF_LINES.get(line[:1])
        text = visible(line.removeprefix(REMARK))
        found.append(Paragraph(kind or "code", (Span(text, () if kind else ("dim",)),)))
    return found


def line_counts(added: int, removed: int) -> list[Span]:
    if not (added or removed):
        return []
    return [
        Span(f"  +{added:,}", ("green" if added else "dim",)),
        Span(f" \N{MINUS SIGN}{removed:,}", ("red" if removed else "dim",)),
    ]
