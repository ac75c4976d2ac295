"""A conversation as a Markdown document, in which no text can reach outside its place.

The panels find the fences in a text as this does, with `cut_at_fences`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from silo_state._state.agent import AgentInfo
from silo_state._state.progress import Delegation, Turn
from silo_state._state.queries import says_nothing
from silo_state._state.reading import outcome_of
from silo_state._state.rows import (
    Block,
    Diff,
    Dispatch,
    Message,
    Notice,
    Row,
    ToolCall,
    ToolContent,
)
from silo_state._state.snapshot import Snapshot, without_secrets
from silo_state._state.views.diffs import REMARK, comparison
from silo_state._state.views.edits import diffs_of

_OPERATIONS = {"add": "New file", "delete": "Deleted", "move": "Moved", "copy": "Copied"}
_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# Control characters but for tab and newline, those that reverse text, and halves of characters.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_OPENING_FENCE = re.compile(
    r"^(?P<indent>[ \t]*)(?P<mark>`{3,}+(?!.*`)|~{3,})[ \t]*(?P<language>[\w+#.-]*).*\n?",
    re.MULTILINE,
)
_HEADING = re.compile(r"^( {0,3})(#{1,6})(?=[ \t]|$)")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)[ \t]*")
_IN_PROSE = re.compile(
    r"(?P<escaped>\\.)"
    # Each length of run that finds no partner reads the whole line, so a very long run is text.
    r"|(?P<code>(?P<ticks>`{1,32}+)(?!`).+?(?<!`)(?P=ticks)(?!`))"
    r"|(?P<target>\]\([^\s`<\\()\[]*\))"
    # These could begin a fence, HTML, an image, a link's definition, or a target that holds code.
    r"|`+|~{3,}|<|(?<=!)\[|(?<=\])[(:]"
)
# A heading in a message goes under the document's title and the speaker's name.
_OUR_HEADINGS = "##"


class Stretch(NamedTuple):
    """A fence, or the text between two. A fence's `source` begins with the line `opener`."""

    source: str
    code: str
    opener: str = ""
    language: str = ""
    is_closed: bool = False


def to_markdown(snapshot: Snapshot) -> str:
    """Return the conversation as a Markdown document, with its tool calls, diffs and workers.

    An agent's text cannot break out of a fence, and none of it becomes HTML or an image. The
    secrets that the store knows of are hidden.
    """
    return "\n\n".join(filter(None, _document(without_secrets(snapshot)))) + "\n"


def cut_at_fences(text: str) -> Iterator[Stretch]:
    """The last fence may be open. Its code comes without the indent of its opening line."""
    at = 0
    while opening := _OPENING_FENCE.search(text, at):
        if between := text[at : opening.start()]:
            yield Stretch(between, between)
        mark, indent = opening["mark"], len(opening["indent"])
        closer = rf"(?m)^[ \t]{{0,{indent + 3}}}{mark[0]}{{{len(mark)},}}[ \t\r]*$\n?"
        closing = re.compile(closer).search(text, opening.end())
        end, at = closing.span() if closing else (len(text), len(text))
        code = text[opening.end() : end]
        if indent:
            code = re.sub(rf"(?m)^[ \t]{{1,{indent}}}", "", code)
        yield Stretch(
            text[opening.start() : at], code, opening[0], opening["language"], bool(closing)
        )
    if rest := text[at:]:
        yield Stretch(rest, rest)


def unfenced(output: str) -> Stretch:
    """Some agents put a tool's whole output in a fence, for clients that read it as Markdown."""
    whole = output.strip()
    if whole.startswith(("```", "~~~")):
        fence = next(cut_at_fences(whole))
        says_no_more = fence.opener.strip("`~ \t\r\n") == fence.language
        if fence.is_closed and fence.source == whole and says_no_more:
            return fence
    return Stretch(output, output)


def _document(snapshot: Snapshot) -> Iterator[str]:
    agent = snapshot.agent or AgentInfo()
    yield f"# {_plain(snapshot.title or 'Conversation')}"
    if snapshot.cwd:
        yield f"Folder: {_code(snapshot.cwd)}"
    yield from _conversation(snapshot, _plain(agent.title or agent.name or "Agent"))
    if snapshot.plan or snapshot.plan_text:
        yield "## Plan"
        yield "\n".join(
            f"- [{'x' if step.status == 'completed' else ' '}] {_plain(step.content)}"
            for step in snapshot.plan
        )
        yield _prose(snapshot.plan_text or "")
    for worker in snapshot.delegations.values():
        yield from _worker(worker, snapshot)
    yield from _unreported_workers(snapshot)


def _conversation(snapshot: Snapshot, agent_name: str) -> Iterator[str]:
    endings = _endings_by_row(snapshot)
    yield from endings[0]
    was_user = None
    for number, row in enumerate(snapshot.transcript, 1):
        is_user = isinstance(row, Message) and row.role == "user"
        if is_user != was_user:
            yield "## User" if is_user else f"## {agent_name}"
        was_user = is_user
        yield from _row(row, snapshot)
        yield from endings[number]


def _endings_by_row(snapshot: Snapshot) -> defaultdict[int, list[str]]:
    """By how many rows come before each. A turn whose rows a replay replaced comes first."""
    endings, rows = defaultdict(list), len(snapshot.transcript)
    for turn in snapshot.turns or filter(None, [snapshot.turn]):  # Release 1 kept only the last.
        end = rows if turn.end_row is None else min(turn.end_row, rows)
        endings[end].append(_ending(turn, "An earlier turn" if rows and not end else "The turn"))
    return endings


def stopped(turn: Turn) -> str | None:
    """Why a turn ended early, if it did. Some agents end a cancelled one with `end_turn`."""
    reason = "cancelled" if turn.cancel_requested else turn.stop_reason
    return None if reason == "end_turn" else reason


def _ending(turn: Turn, name: str) -> str:
    if turn.error:
        return f"**{name} failed:** {_plain(turn.error.message)}"
    reason = stopped(turn)
    return f"**{name} stopped:** {_plain(reason.replace('_', ' '))}" if reason else ""


def _worker(worker: Delegation, snapshot: Snapshot) -> Iterator[str]:
    yield f"## Worker: {_worker_name(worker.subagent_id, snapshot)}"
    yield f"**State:** {_plain(worker.state)}"
    if worker.error:
        yield f"**Error:** {_plain(worker.error.message)}"
    rows = snapshot.transcript_of(worker.subagent_id)
    if worker.task and not _begins_with_prompt(rows):
        yield _quoted(f"**Task**\n\n{_prose(worker.task)}")
    yield from _worker_rows(rows, snapshot)


def _unreported_workers(snapshot: Snapshot) -> Iterator[str]:
    """Only a tool call shows such a worker, so it goes by that call's title."""
    transcripts = snapshot.worker_transcripts
    titles = {
        row.subagent_id or row.tool_call_id: row.title
        for rows in (snapshot.transcript, *transcripts.values())
        for row in rows
        if isinstance(row, ToolCall)
    }
    for worker, rows in transcripts.items():
        if rows and worker not in snapshot.delegations:
            yield f"## Worker: {_plain(titles.get(worker) or worker)}"
            yield from _worker_rows(rows, snapshot)


def _worker_rows(rows: Sequence[Row], snapshot: Snapshot) -> Iterator[str]:
    for row in rows:
        if isinstance(row, Message) and row.role == "user":
            yield _quoted(f"**Task**\n\n{_message(row)}")
        else:
            yield from _row(row, snapshot)


def _begins_with_prompt(rows: Sequence[Row]) -> bool:
    return bool(rows) and isinstance(rows[0], Message) and rows[0].role == "user"


def _worker_name(subagent_id: str, snapshot: Snapshot) -> str:
    worker = snapshot.delegations.get(subagent_id)
    return _plain(worker.name if worker and worker.name else subagent_id)


def _row(row: Row, snapshot: Snapshot) -> Iterator[str]:
    match row:
        case Message() if says_nothing(row):
            return
        case Message(role="thought"):
            yield _quoted(f"**Thinking**\n\n{_message(row)}")
        case Message():
            yield _message(row)
        case ToolCall():
            yield from _call(row, snapshot)
        case Dispatch():
            label = "Worker resumed" if row.resumed else "Worker started"
            yield f"**{label}:** {_worker_name(row.subagent_id, snapshot)}"
        case Notice():
            heading = f"**{_plain(row.severity.capitalize() or 'Notice')}:** {_plain(row.title)}"
            details = [_prose(each) for each in (row.description, row.error) if each]
            yield _quoted("\n\n".join([heading, *details]))


def _message(message: Message) -> str:
    return "\n\n".join(map(_block, message.blocks))


def _block(block: Block) -> str:
    if block.type == "text":
        return _prose(block.text)
    if block.type == "resource" or block.type == "resource_link":
        return f"Attached: {_code(block.uri)}"
    if block.type == "image" or block.type == "audio":
        return f"Attached: {_code(block.mime_type or block.type)}"
    return f"Attached: {_code(block.type)}"


def outcome_words(call: ToolCall) -> str:
    outcome = outcome_of(call)
    if not call.answered_by_rule:
        return outcome
    return "refused by a rule" if call.refused else f"{outcome}, allowed by a rule"


def _call(call: ToolCall, snapshot: Snapshot) -> Iterator[str]:
    title = call.title or call.name or call.tool_call_id
    status = outcome_words(call).replace("_", " ").removeprefix("completed, ")
    remark = "" if status == "completed" else f" ({_plain(status)})"
    if "\n" in title.strip():  # A script needs its lines.
        yield f"**Tool:**{remark}"
        yield _fenced(title)
    else:
        yield f"**Tool:** {_code(title)}{remark}"
    for diff in diffs_of(call):
        yield from _diff(diff)
    for item in call.content:
        yield from _output(item, title, snapshot)


def _output(item: ToolContent, title: str, snapshot: Snapshot) -> Iterator[str]:
    if item.type == "text":
        if item.text.strip():
            output = unfenced(item.text)
            yield _fenced(output.code, output.language)
    elif item.type == "terminal":
        if item.command and item.command not in title:
            yield _fenced(item.command, "sh")
        if item.output.strip():
            yield _fenced(item.output)
        if item.exit_code:
            yield f"Exit code: {item.exit_code}"
    elif item.type == "session":
        yield f"Worker: {_worker_name(item.subagent_id, snapshot)}"
    elif item.type != "diff":
        yield _block(item)


def _diff(diff: Diff) -> Iterator[str]:
    origin = f"{_code(diff.old_path)} → " if diff.old_path else ""
    yield f"{_OPERATIONS.get(diff.operation, 'File')}: {origin}{_code(diff.path)}"
    if lines := comparison(diff).lines:
        yield _fenced("\n".join(_visible(line.removeprefix(REMARK)) for line in lines), "diff")


def _plain(text: str) -> str:
    """One line, in which nothing is markup."""
    return re.sub(r"[\\`*\[\]<&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _code(text: str) -> str:
    line = _one_line(text)
    ticks = _more_ticks_than(line)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def _fenced(text: str, language: str = "") -> str:
    body = "\n".join(_lines(text)).removesuffix("\n")
    fence = _more_ticks_than(body).ljust(3, "`")
    return f"{fence}{language}\n{body}\n{fence}"


def _quoted(markdown: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in markdown.split("\n"))


def _prose(text: str) -> str:
    """A message's own Markdown, with its fences closed, and with no HTML and no images."""
    written = []
    for stretch in cut_at_fences("\n".join(_lines(text))):
        if stretch.opener:
            written.append(_fenced(stretch.code, stretch.language))
        else:
            written += map(_prose_line, stretch.source.removesuffix("\n").split("\n"))
    return "\n".join(written).strip("\n")


def _visible(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def _prose_line(line: str) -> str:
    if _UNDERLINE.fullmatch(line):
        return f"\n{line}"  # Straight under a line of text, it would make that a heading.
    # In a table, a bar ends the cell even inside code, and lays bare what follows it.
    is_bar_unsafe = "<" in line or "![" in line

    def kept_or_escaped(found: re.Match[str]) -> str:
        if found.lastgroup and not (is_bar_unsafe and "|" in found[0]):
            return found[0]
        return re.sub(r"[\\`~<\[(:]", r"\\\g<0>", found[0])

    return _HEADING.sub(_lowered, _IN_PROSE.sub(kept_or_escaped, line))


def _lowered(heading: re.Match[str]) -> str:
    return heading[1] + (_OUR_HEADINGS + heading[2])[:6]


def _lines(text: str) -> list[str]:
    return [_visible(line) for line in re.split(r"\r\n?|\n", _COLOUR.sub("", text))]


def _one_line(text: str) -> str:
    return " ".join(_lines(text)).strip()


def _more_ticks_than(text: str) -> str:
    return max(re.findall("`+", text), key=len, default="") + "`"
