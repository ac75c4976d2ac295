"""The one line that tells what a tool call did."""

import re

from silo_state import Diff, ToolCall
from silo_state.chat import _wording as wording
from silo_state.chat._diffs import comparison
from silo_state.chat._drawing import Drawing, with_short_paths
from silo_state.chat._values import Span

# Each kind's word, and the words with which a title may say as much by itself.
_KINDS = {
    "read": ("Read", "read|reading|readfile|view|viewing|list|listing"),
    "edit": ("Edit", "edit|editing|write|writing|writefile|create|creating|patch|update|updating"),
    "delete": ("Delete", "delete|deleting|remove|removing"),
    "move": ("Move", "move|moving|rename|renaming"),
    "search": ("Search", "search|searching|find|finding|grep|glob|list|listing"),
    "execute": ("Run", r"run|running|terminal|shell|\$"),
    "fetch": ("Fetch", "fetch|fetching|web|search|searching"),
}
_FILES_NAMED = 3


def whole_title(call: ToolCall, drawing: Drawing) -> str:
    title = call.title or call.name or call.tool_call_id
    if call.kind == "execute":  # A shorter path would make it another command.
        return title
    if call.locations and call.locations[0].path == f"/{title}":  # Relative to the root.
        title = call.locations[0].path
    return with_short_paths(title, drawing)


def title_spans(call: ToolCall, drawing: Drawing) -> list[Span]:
    title = wording.one_line(whole_title(call, drawing))
    word, synonyms = _KINDS.get(call.kind or "", ("", ""))
    spans = [Span(f" {title}")]
    if word and (said := re.match(rf"(?:{synonyms})(?::|(?= )|$)", title, re.IGNORECASE)):
        spans = [Span(f" {said[0]}", ("dim",)), Span(title[said.end() :])]
    elif word:
        spans.insert(0, Span(f" {word}", ("dim",)))
    diffs = [each for each in call.content if isinstance(each, Diff)]
    paths = dict.fromkeys(each.path for each in diffs)
    if paths and not any(re.split(r"[/\\]", path)[-1] in title for path in paths):
        names = [with_short_paths(path, drawing) for path in list(paths)[:_FILES_NAMED]]
        if len(paths) > _FILES_NAMED:
            names.append("…")
        spans.append(Span(f" · {wording.one_line(', '.join(names))}"))
    return spans + _line_counts(diffs)


def _line_counts(diffs: list[Diff]) -> list[Span]:
    added = sum(comparison(each).added for each in diffs)
    removed = sum(comparison(each).removed for each in diffs)
    if not (added or removed):
        return []
    return [Span(f"  +{added:,}", ("green",)), Span(f" \N{MINUS SIGN}{removed:,}", ("red",))]
