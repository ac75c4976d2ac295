"""A row as spans of plain text, each with a style. No markup is ever made or read."""

from difflib import unified_diff
from typing import NamedTuple

from chat.wording import shorten, worker_name
from silo_state import Diff, Dispatch, Message, Notice, Terminal, TextBlock, ToolCall


class Style(NamedTuple):
    colour: str = "#1f2328"
    bold: bool = False
    italic: bool = False
    mono: bool = False


PAPER = "#ffffff"
STYLES = {
    "agent": Style(),
    "user": Style("#0550ae", bold=True),
    "thought": Style("#6e7781", italic=True),
    "heading": Style("#57606a", bold=True),
    "quiet": Style("#6e7781"),
    "error": Style("#cf222e"),
    "output": Style("#57606a", mono=True),
    "added": Style("#116329", mono=True),
    "removed": Style("#cf222e", mono=True),
}
_DIFF_STYLES = {"+": "added", "-": "removed"}
_OUTPUT_LINES = 12
_LINE_LENGTH = 400


def style_of(message):
    return message.role if message.role in STYLES else "agent"


def of_row(row, snapshot):
    match row:
        case Message():
            return [(style_of(row), "".join(map(_block_text, row.blocks)))]
        case ToolCall():
            status = "handed off" if row.handed_off else row.status.replace("_", " ")
            return [
                ("heading", f"▸ {row.title or row.tool_call_id}"),
                ("error" if row.status == "failed" else "quiet", f"  {status}"),
                *on_new_lines(_content_lines(row)),
            ]
        case Dispatch():
            return [
                ("heading", f"▸ {worker_name(snapshot, row.subagent_id)}"),
                ("quiet", "  worker resumed" if row.resumed else "  worker started"),
            ]
        case Notice():
            parts = [row.title or row.kind, row.status, row.description, row.error]
            is_bad = row.error or row.severity == "error"
            return [("error" if is_bad else "quiet", ": ".join(filter(None, parts)))]
    return []


def request_lines(call):
    """All that a call would do, uncut, since the user is asked to approve it."""
    lines = list(_content_lines(call, is_whole=True))
    if hasattr(call.raw_input, "items") and not any(isinstance(c, Diff) for c in call.content):
        lines += [("output", f"{name}: {value}") for name, value in call.raw_input.items()]
    return lines


def _content_lines(call, is_whole=False):
    for item in call.content:
        if isinstance(item, Diff):
            yield "output", item.path
            yield from ((_DIFF_STYLES.get(line[:1], "output"), line) for line in _diff(item))
        else:
            text = item.output if isinstance(item, Terminal) else _block_text(item)
            lines = text.splitlines() if is_whole else _tail(text)
            yield from (("output", line) for line in lines)


def on_new_lines(lines):
    return [(style, f"\n{text}") for style, text in lines]


def _diff(diff):
    if diff.patch is not None:
        return diff.patch.splitlines()
    old, new = ((text or "").splitlines() for text in (diff.old_text, diff.new_text))
    return list(unified_diff(old, new, lineterm=""))[2:]


def _tail(text):
    *earlier, last = text.rstrip().rsplit("\n", _OUTPUT_LINES)
    lines = [shorten(line, _LINE_LENGTH) for line in (*earlier, last)]
    return ["…", *lines[1:]] if len(lines) > _OUTPUT_LINES else lines


def _block_text(block):
    if isinstance(block, TextBlock):
        return block.text
    return f"[{getattr(block, 'uri', None) or block.type}]"
