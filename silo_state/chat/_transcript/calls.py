"""A tool call's row: its title, its input and its content, whose blocks messages have too."""

import json
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping, Sequence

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
from silo_state._state.reading import use_of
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
    "delegate": (phrase("Delegate"), "delegate"),
}
# Titles that begin with a tool's own name, where the kind's word reads better.
_TOOL_NAME = re.compile(r"(?:readfile|writefile|terminal|shell):|read$|edit$", re.IGNORECASE)
# A title's first word, where it is set off from the rest like a tool's name.
_HEADING = re.compile(r"([\w./-]+)(?::| ·) (.+)", re.DOTALL)
_JSON = re.compile(r'(?:^|:? ?\(?(?<=[ :(]))(?:\[?\{\s*"|\["|\{\}$).*', re.DOTALL)
_ID = re.compile(r"(?=.*\d)[\w-]{16,}")
_QUOTED = re.compile(r"(?<= )`([^`]+)`$")
# The end of a path that the agent has cut short.
_CUT_PATH = re.compile(r"(?<!\S)(?:\.\.\.|…)(\S*[/\\]\S+)")
_FILES_NAMED = 3
# A title that has this much of a command names it, though it may cut the rest.
_COMMAND_START = 20

_PLACES = Fold(12, 100, plurals("Show {count} place", "Show all {count} places"))
_PARTS = Fold(8, 8, plurals("Show {count} part", "Show all {count} parts"))
_OPERATIONS = {"delete": phrase("delete"), "move": phrase("move"), "copy": phrase("copy")}
_DIFF_LINES = {"+": "added", "-": "removed", " ": "code"}


def title_without_json(title: str, call: ToolCall) -> str:
    """A title may spell out the input, which reads better by itself. A command may hold JSON."""
    found = _JSON.search(title) if call.raw_input else None
    if found is None or " " in title[: found.start()] or found[0] in use_of(call).command:
        return title
    return title[: found.start()]


def whole_title(call: ToolCall, drawing: Drawing) -> str:
    title = title_without_json(call.title, call) or call.name or ""
    if _kind_of(call) == "execute":  # A shorter path would make it another command.
        return title
    if call.locations and call.locations[0].path == f"/{title}":  # Relative to the root.
        title = call.locations[0].path
    if call.locations and (cut := _CUT_PATH.search(title)):
        path = call.locations[0].path
        title = title.replace(cut[0], path) if path.endswith(cut[1]) else title
    if call.kind in ("read", "edit", "delete"):
        title = _QUOTED.sub(r"\1", title)
    return with_short_paths(title, drawing)


def title_spans(call: ToolCall, drawing: Drawing) -> list[Span]:
    kind, title = _kind_of(call), whole_title(call, drawing)
    word, synonyms = _KINDS.get(kind, ("", ""))
    word = word and drawing.say(word)
    if word and not use_of(call).is_mcp and not call.mcp_server:
        title = _without_tools_name(title, call, synonyms, drawing)
    subject = _unnamed_subject(call, title, drawing)
    if not (title or subject or word):
        title = drawing.say("A call with no details")
    title = words.one_line(title)
    spans = [Span(f" {title}" if title else "")]
    if word and (said := re.match(rf"(?:{synonyms})(?::|(?= )|$)", title, re.IGNORECASE)):
        verb = word if _TOOL_NAME.fullmatch(said[0]) else said[0]
        spans = [Span(f" {verb}", ("dim",)), Span(title[said.end() :])]
    elif word:
        spans.insert(0, Span(f" {word}", ("dim",)))
    if subject:
        joint = " · " if spans[-1].text else " "
        spans.append(Span(joint + words.one_line(subject)))
    compared = [comparison(each) for each in use_of(call).diffs]
    return spans + line_counts(sum(c.added for c in compared), sum(c.removed for c in compared))


def _kind_of(call: ToolCall) -> str:
    """Many agents give a call no kind, though its input tells."""
    use = use_of(call)
    if use.is_dispatch:
        return "delegate" if _is_tools_name(call.title.partition(":")[0], call) else ""
    if call.kind in _KINDS or use.is_mcp or call.mcp_server:
        return call.kind or ""
    return "execute" if use.command else "edit" if use.diffs else ""


def _without_tools_name(title: str, call: ToolCall, synonyms: str, drawing: Drawing) -> str:
    """The kind's word and the input say more than `read_file` or `bash:` does."""
    subject = _unnamed_subject(call, "", drawing)
    if not subject or subject.startswith(title[:_COMMAND_START]):
        return title
    heading = _HEADING.fullmatch(title)
    name, rest = heading.groups() if heading else (title, "")
    if re.fullmatch(synonyms, name, re.IGNORECASE) and _kind_of(call) != "execute":
        return f"{name.capitalize()} {rest}".strip() if name.islower() else title
    return rest if _is_tools_name(name, call) and not subject.endswith(name) else title


def _is_tools_name(text: str, call: ToolCall) -> bool:
    return text in (call.name, "") or bool(re.fullmatch(r"[a-z]\w*", text))


def _unnamed_subject(call: ToolCall, title: str, drawing: Drawing) -> str:
    """What it acts on, under a title such as "Run a check", "Editing files" or `lookup`."""
    use, kind = use_of(call), _kind_of(call)
    if kind == "execute" and use.command:
        is_named = words.one_line(use.command)[:_COMMAND_START] in " ".join(title.split())
        return "" if is_named else use.command.strip()
    paths = [each.path for each in use.diffs]
    if not paths and kind in ("read", "edit", "delete"):
        paths = [each.path for each in call.locations] or list(use.paths)
    if paths := list(dict.fromkeys(paths)):
        if any(re.split(r"[/\\]", path)[-1] in title for path in paths):
            return ""
        names = [with_short_paths(path, drawing) for path in paths[:_FILES_NAMED]]
        return ", ".join([*names, "…"] if len(paths) > _FILES_NAMED else names)
    if " " in title and not call.mcp_server:  # The agent has put it in words.
        return ""
    given = use.other_input.values() if isinstance(use.other_input, Mapping) else ()
    texts = (each for each in given if isinstance(each, str) and not _ID.fullmatch(each))
    wordiest = max(texts, key=lambda text: text.count(" "), default="")
    subject = use.command or use.query or use.address or ", ".join(use.paths) or wordiest
    subject = with_short_paths(words.one_line(subject, 500), drawing)
    return "" if subject in title or use.plan else subject


def call_detail(call: ToolCall, drawing: Drawing, plan: str = "") -> list[Paragraph]:
    """Its commands, places and input, its content, and what its raw output adds.

    A `plan` is drawn by the caller, so it is left out wherever the call tells it.
    """
    use = use_of(call)
    rest, items = use.other_input, _with_diffs(call, drawing)
    told = {plan.strip(), use.input_text.strip()} - {""}
    items = [each for each in items if type(each) is not TextBlock or each.text.strip() not in told]
    if plan and isinstance(rest, Mapping):
        rest = {name: value for name, value in rest.items() if value != plan}
    commands = [use.command, *(item.command for item in items if isinstance(item, Terminal))]
    run = "\n".join(f"$ {each}" for each in dict.fromkeys(commands) if each)
    diffs = [item for item in items if isinstance(item, Diff)]
    given = folded_text(run, "command", drawing, is_literal=True)
    places = _places(call, diffs, drawing)
    # What is approved comes first. Afterwards, nothing stands between a command and its output.
    given = given + places if drawing.is_for_approval else places + given
    if rest and drawing.is_for_approval:
        # The arguments that spelled a diff's texts are gone already, and so is its path.
        are_gone = any(each.patch is None for each in use.input_diffs)
        given += _exact_input(rest, [] if are_gone else diffs, diffs, drawing)
    elif rest and not (use.command or diffs):
        given += _readable_input(rest, call, drawing)
    produced = _contents(call, items, drawing) + _raw_output(call, drawing)
    if given and produced and produced[0].kind != "code_header" and not drawing.is_for_approval:
        given.append(_header(drawing.say("Output")))
    return given + produced


def _with_diffs(call: ToolCall, drawing: Drawing) -> list[ToolContent]:
    """Its content, with the diffs as they were read. An approval hides none that the input has."""
    use, items = use_of(call), list(call.content)
    places = [at for at, item in enumerate(items) if isinstance(item, Diff) and item.path]
    if not places:
        return [*use.diffs, *items]
    for at, diff in zip(places, use.diffs, strict=False):
        items[at] = diff
    if drawing.is_for_approval:
        items += [each for each in use.input_diffs if not _is_among(each, use.diffs)]
    return items


def _is_among(diff: Diff, shown: Sequence[Diff]) -> bool:
    """One may have whole lines or the whole file, where the other has only what is replaced."""
    same_file = [each for each in shown if each.path.endswith(diff.path)]
    if same_file and _changes([diff]) == _changes(same_file):
        return True
    old, new = diff.old_text, diff.new_text
    return new is not None and any(
        each.new_text == ((each.old_text or "").replace(old, new) if old else new)
        or (old and each.new_text == (each.old_text or "").replace(old, new, 1))
        for each in same_file
    )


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


def _contents(call: ToolCall, items: list[ToolContent], drawing: Drawing) -> list[Paragraph]:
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
    if isinstance(given, Mapping):
        paths = [each.path for each in call.locations]
        news = {name: value for name, value in given.items() if value not in paths}
        text = with_short_paths("\n".join(_outline(news)), drawing) if news else ""
    else:
        text = _as_text(given)
    found = folded_text(text, "input", drawing, is_literal=True)
    return [_header(drawing.say("Input")), *found] if found else []


def _outline(value: object) -> Iterator[str]:
    """Nested arguments as indented lines, without JSON's brackets and quotes."""
    if value and isinstance(value, Mapping):
        for name, inner in value.items():
            if (inner and isinstance(inner, Mapping | tuple)) or "\n" in _as_text(inner):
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
        yield from _as_text(value).split("\n")


def _changes(diffs: list[Diff]) -> list[str]:
    return [line for each in diffs for line in comparison(each).lines if line[:1] in ("+", "-")]


def _raw_output(call: ToolCall, drawing: Drawing) -> list[Paragraph]:
    """What only the raw output tells: as lines if it is text, and otherwise as JSON."""
    use = use_of(call)
    texts, exit_code = list(use.output), use.exit_code
    is_command = _kind_of(call) == "execute" or exit_code is not None
    terminals = [item for item in call.content if isinstance(item, Terminal)]
    if call.content:
        is_result = is_command or call.kind == "read"
        if not is_result or any(each.output for each in terminals):
            texts = []
        said = [unfenced(item.text).code for item in call.content if isinstance(item, TextBlock)]
        texts = [text for text in texts if not any(_repeats(text, s, use.command) for s in said)]
    elif call.raw_output and not texts and exit_code is None:
        return folded_text(_as_text(call.raw_output), "output", drawing)
    text = "\n".join(each.rstrip("\n") for each in texts)
    found = folded_text(text, "output", drawing, LAST_LINES if is_command else LINES)
    is_news = exit_code or (exit_code == 0 and not found and not call.content)
    if is_news and not any(each.exit_code or each.signal for each in terminals):
        found.append(_exit_note(exit_code, drawing))
    return found


def _repeats(output: str, said: str, command: str) -> bool:
    """Whether what was said holds the output, or is an excerpt of it, such as a preview."""
    said = said.replace(command, "")  # A reason for asking may quote `echo done`.
    first_lines = said.strip().splitlines()[: LINES.shown]
    is_excerpt = bool(first_lines) and all(line in output for line in first_lines)
    return is_excerpt or output.strip() in said


def _exact_input(
    given: object, repeated: list[Diff], diffs: list[Diff], drawing: Drawing
) -> list[Paragraph]:
    """Each argument, but for those that only repeat a diff's path, texts or changes."""
    if not isinstance(given, Mapping):
        return folded_text(_as_text(given), "input", drawing, is_literal=True)
    shown = [text for e in repeated for text in (e.path, e.old_text, e.new_text) if text]
    entries: list[str] = []
    patches: list[Paragraph] = []
    for name, value in given.items():
        quoted = json.dumps(value, ensure_ascii=False)
        if value in shown:
            shown.remove(value)  # A second argument with that value says something more.
        elif name == "diff" and isinstance(value, str) and "\n@@" in value:
            patch = Diff(patch=value.lstrip("\n"))
            if not (diffs and _changes([patch]) == _changes(diffs)):
                patches += _folded_diff(patch, "patch", drawing)
        elif "\\" in quoted or "{" in quoted[:2]:
            entries += _outline({name: value})
        else:
            entries.append(f"{name}: {quoted}")
    return folded_text("\n".join(entries), "input", drawing, is_literal=True) + patches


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
