"""The one line that tells what a tool call did."""

import re

from silo_state import Diff, ToolCall
from silo_state._phrases import phrase
from silo_state.chat import _wording as wording
from silo_state.chat._call_detail import split_input
from silo_state.chat._diffs import comparison
from silo_state.chat._drawing import Drawing, with_short_paths
from silo_state.chat._values import Span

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


def whole_title(call: ToolCall, drawing: Drawing) -> str:
    title = call.title or call.name or call.tool_call_id
    if call.kind == "execute":  # A shorter path would make it another command.
        return title
    if call.locations and call.locations[0].path == f"/{title}":  # Relative to the root.
        title = call.locations[0].path
    if call.locations and (cut := _CUT_PATH.search(title)):
        path = call.locations[0].path
        title = title.replace(cut[0], path) if path.endswith(cut[1]) else title
    return with_short_paths(title, drawing)


def title_spans(call: ToolCall, drawing: Drawing) -> list[Span]:
    title = wording.one_line(whole_title(call, drawing))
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
        spans.append(Span(joint + wording.one_line(subject)))
    added = sum(comparison(each).added for each in diffs)
    removed = sum(comparison(each).removed for each in diffs)
    return spans + line_counts(added, removed)


def _unnamed_subject(call: ToolCall, diffs: list[Diff], drawing: Drawing) -> str:
    """The command or the files, under a title such as "Run a check" or "Editing files"."""
    if call.kind == "execute":
        command = split_input(call.raw_input)[0].strip()
        is_named = wording.one_line(command)[:_COMMAND_START] in " ".join(call.title.split())
        return "" if is_named else command
    places = call.locations if call.kind in ("read", "edit", "delete") else ()
    paths = dict.fromkeys([each.path for each in diffs] or [each.path for each in places])
    if any(re.split(r"[/\\]", path)[-1] in call.title for path in paths):
        return ""
    names = [with_short_paths(path, drawing) for path in list(paths)[:_FILES_NAMED]]
    return ", ".join([*names, "…"] if len(paths) > _FILES_NAMED else names)


def line_counts(added: int, removed: int) -> list[Span]:
    if not (added or removed):
        return []
    return [
        Span(f"  +{added:,}", ("green" if added else "dim",)),
        Span(f" \N{MINUS SIGN}{removed:,}", ("red" if removed else "dim",)),
    ]
