"""What the document says, and in which order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from silo_state._export.markup import code, fenced, fenced_once, plain, prose, quoted, visible
from silo_state._files.call_diffs import diffs_of
from silo_state._files.comparison import REMARK, comparison
from silo_state._state.agent import AgentInfo
from silo_state._state.content import Block, Diff, ToolContent
from silo_state._state.delegation import Delegation
from silo_state._state.progress import Turn
from silo_state._state.rows import Dispatch, Message, Notice, Row, ToolCall
from silo_state._state.snapshot import Snapshot, without_secrets

_OPERATIONS = {"add": "New file", "delete": "Deleted", "move": "Moved", "copy": "Copied"}


def to_markdown(snapshot: Snapshot) -> str:
    """Return the conversation as a Markdown document, with its tool calls, diffs and workers.

    An agent's text cannot break out of a fence, and none of it becomes HTML or an image. The
    secrets that the store knows of are hidden.
    """
    return "\n\n".join(filter(None, _document(without_secrets(snapshot)))) + "\n"


def _document(snapshot: Snapshot) -> Iterator[str]:
    agent = snapshot.agent or AgentInfo()
    yield f"# {plain(snapshot.title or 'Conversation')}"
    if snapshot.cwd:
        yield f"Folder: {code(snapshot.cwd)}"
    yield from _conversation(snapshot, plain(agent.title or agent.name or "Agent"))
    if snapshot.plan or snapshot.plan_text:
        yield "## Plan"
        yield "\n".join(
            f"- [{'x' if step.status == 'completed' else ' '}] {plain(step.content)}"
            for step in snapshot.plan
        )
        yield prose(snapshot.plan_text or "")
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


def _ending(turn: Turn, name: str) -> str:
    if turn.error:
        return f"**{name} failed:** {plain(turn.error.message)}"
    reason = "cancelled" if turn.cancel_requested else turn.stop_reason
    if reason is None or reason == "end_turn":
        return ""
    return f"**{name} stopped:** {plain(reason.replace('_', ' '))}"


def _worker(worker: Delegation, snapshot: Snapshot) -> Iterator[str]:
    yield f"## Worker: {_worker_name(worker.subagent_id, snapshot)}"
    yield f"**State:** {plain(worker.state)}"
    if worker.error:
        yield f"**Error:** {plain(worker.error.message)}"
    rows = snapshot.transcript_of(worker.subagent_id)
    if worker.task and not _begins_with_prompt(rows):
        yield quoted(f"**Task**\n\n{prose(worker.task)}")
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
            yield f"## Worker: {plain(titles.get(worker) or worker)}"
            yield from _worker_rows(rows, snapshot)


def _worker_rows(rows: Sequence[Row], snapshot: Snapshot) -> Iterator[str]:
    for row in rows:
        if isinstance(row, Message) and row.role == "user":
            yield quoted(f"**Task**\n\n{_message(row)}")
        else:
            yield from _row(row, snapshot)


def _begins_with_prompt(rows: Sequence[Row]) -> bool:
    return bool(rows) and isinstance(rows[0], Message) and rows[0].role == "user"


def _worker_name(subagent_id: str, snapshot: Snapshot) -> str:
    worker = snapshot.delegations.get(subagent_id)
    return plain(worker.name if worker and worker.name else subagent_id)


def _row(row: Row, snapshot: Snapshot) -> Iterator[str]:
    match row:
        case Message(role="thought"):
            yield quoted(f"**Thinking**\n\n{_message(row)}")
        case Message():
            yield _message(row)
        case ToolCall():
            yield from _call(row, snapshot)
        case Dispatch():
            label = "Worker resumed" if row.resumed else "Worker started"
            yield f"**{label}:** {_worker_name(row.subagent_id, snapshot)}"
        case Notice():
            heading = f"**{plain(row.severity.capitalize() or 'Notice')}:** {plain(row.title)}"
            details = [prose(each) for each in (row.description, row.error) if each]
            yield quoted("\n\n".join([heading, *details]))


def _message(message: Message) -> str:
    return "\n\n".join(map(_block, message.blocks))


def _block(block: Block) -> str:
    if block.type == "text":
        return prose(block.text)
    if block.type == "resource" or block.type == "resource_link":
        return f"Attached: {code(block.uri)}"
    if block.type == "image" or block.type == "audio":
        return f"Attached: {code(block.mime_type or block.type)}"
    return f"Attached: {code(block.type)}"


def _call(call: ToolCall, snapshot: Snapshot) -> Iterator[str]:
    title = call.title or call.name or call.tool_call_id
    status = "refused" if call.refused else call.status.replace("_", " ")
    remark = "" if status == "completed" else f" ({plain(status)})"
    if "\n" in title.strip():  # A script needs its lines.
        yield f"**Tool:**{remark}"
        yield fenced(title)
    else:
        yield f"**Tool:** {code(title)}{remark}"
    for diff in diffs_of(call):
        yield from _diff(diff)
    for item in call.content:
        yield from _output(item, title, snapshot)


def _output(item: ToolContent, title: str, snapshot: Snapshot) -> Iterator[str]:
    if item.type == "text":
        if item.text.strip():
            yield fenced_once(item.text)
    elif item.type == "terminal":
        if item.command and item.command not in title:
            yield fenced(item.command, "sh")
        if item.output.strip():
            yield fenced(item.output)
        if item.exit_code:
            yield f"Exit code: {item.exit_code}"
    elif item.type == "session":
        yield f"Worker: {_worker_name(item.subagent_id, snapshot)}"
    elif item.type != "diff":
        yield _block(item)


def _diff(diff: Diff) -> Iterator[str]:
    origin = f"{code(diff.old_path)} → " if diff.old_path else ""
    yield f"{_OPERATIONS.get(diff.operation, 'File')}: {origin}{code(diff.path)}"
    if lines := comparison(diff).lines:
        yield fenced("\n".join(visible(line.removeprefix(REMARK)) for line in lines), "diff")
