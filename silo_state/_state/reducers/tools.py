"""Tool calls and their terminals.

Reports merge into one row, until the same id is announced for another call. A terminal's output
arrives apart from the calls that show it, and in either order.
"""

from codecs import utf_8_decode
from collections.abc import Mapping
from typing import Any

from silo_state._state.events import TerminalReported, ToolCallReported, ToolContentAdded
from silo_state._state.ledger import TerminalLedger, WorkerId
from silo_state._state.persistent import NO_TEXT, to_series
from silo_state._state.queries import (
    has_ended,
    is_dispatch,
    is_stopping,
    open_calls,
    runs_in_background,
    worker_record,
)
from silo_state._state.reading import amended, has_diff, use_of
from silo_state._state.reducers import messages, workers
from silo_state._state.reducers.rows import (
    add_row,
    call_at,
    next_key,
    with_history,
    with_row,
    with_rows,
)
from silo_state._state.requests import PermissionRequest
from silo_state._state.rows import FINISHED, Diff, Terminal, ToolCall, ToolContent, text_of
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import patch, replace

_NO_CALL = ToolCall()


def tool_call_reported(state: Snapshot, event: ToolCallReported) -> Snapshot:
    worker, changes = event.worker, event.changes.copy()
    if (parent := changes.get("parent_tool_call_id")) and worker_record(state, parent):
        worker = worker or parent  # A reported worker may have its dispatch's id.
    elif parent:
        changes["parent_tool_call_id"] = workers.call_that_started(state, parent) or parent
    rows = rows_of(state, worker)
    index = rows.find(event.tool_call_id)
    if event.is_another_call:
        state, index = _forget(state, worker, event.tool_call_id), None
    if event.announced:
        changes["_announced"] = True
    before = _NO_CALL if index is None else call_at(state, worker, index)
    position = len(rows) if index is None else index

    if "content" in changes:
        state, changes["content"] = _attach(state, worker, position, changes["content"])
        rows = rows_of(state, worker)  # A terminal may have left a row.
        if index is not None and before._content:
            before = call_at(state, worker, index)
            changes["content"] += _unnamed_terminals(state, worker, before, changes["content"])
    if event.more_input and isinstance(known := before.raw_input or {}, Mapping):
        changes["raw_input"] = {**known, **event.more_input}
    status = changes.get("status", before.status)
    is_finished = status in FINISHED
    if is_finished and (before.can_cancel or "can_cancel" in changes):
        changes["can_cancel"] = False
    changes["running"] = _runs(state, worker, position, status)

    if index is None:
        is_only_status = not event.announced and event.changes.keys() <= {"status", "meta"}
        if is_only_status and state._history.request_ids.get(event.tool_call_id):
            return state  # It ends a request, whose call has a row of its own.
        changes.update(_earlier_answer(state, worker, event.tool_call_id))
        changes.update(key=next_key(state, worker), tool_call_id=event.tool_call_id)
    call = amended(before, changes, state._ledger.servers, patches_meta=event.patches_meta)
    if call is before:
        return state
    if index is None:
        state = add_row(state, worker, call, event.tool_call_id)
    else:
        state = with_rows(state, worker, rows.with_item(index, call))
        if state.permissions:
            state = _complete_permissions(state, before, call)
    if is_dispatch(call) or is_dispatch(before):
        state = workers.account_for(state, worker, position)
    if is_finished and before.status not in FINISHED and not call.parent_tool_call_id:
        return messages.end_unmarked_text(state, worker)
    return state


def tool_content_added(state: Snapshot, event: ToolContentAdded) -> Snapshot:
    worker = event.worker
    index = rows_of(state, worker).find(event.tool_call_id)
    if index is None:
        first = ToolCallReported(worker, event.tool_call_id, {"content": event.content})
        return tool_call_reported(state, first)
    state, more = _attach(state, worker, index, event.content)
    if not more:
        return state
    before = call_at(state, worker, index)
    content = to_series(before._content)
    for item in more:
        content = content.plus(item)
    call = replace(before, content=content)
    if Diff in map(type, more):  # Reading it for each piece of text would cost ever more.
        call = amended(before, {"content": content}, state._ledger.servers)
    return _complete_permissions(with_row(state, worker, index, call), before, call)


def _complete_permissions(state: Snapshot, before: ToolCall, call: ToolCall) -> Snapshot:
    """The user must see what they approve, though its details come after the request."""

    def completed(request: PermissionRequest) -> PermissionRequest:
        shown = request.tool_call
        if shown is None or shown.key != call.key:
            return request
        # What the request itself said stands; what it took from the row follows the row.
        details = {
            name: new
            for name in ("title", "kind", "raw_input", "locations", "content")
            if (new := getattr(call, name))
            and (not getattr(shown, name) or getattr(shown, name) == getattr(before, name))
        }
        if has_diff(shown) != has_diff(call):
            details["content"] = call.content if has_diff(call) else shown.content
        title = details.get("title", shown.title) if request.title == shown.title else request.title
        return patch(request, title=title, tool_call=amended(shown, details, state._ledger.servers))

    return patch(state, permissions=tuple(map(completed, state.permissions)))


def _earlier_answer(state: Snapshot, worker: WorkerId, tool_call_id: str) -> dict[str, bool]:
    """An agent's replay leaves out the user's answers, so ask the row that it replaces."""
    if not state._ledger.replaced:
        return {}
    old: dict[str, Any] = dict(state._ledger.replaced)
    rows = old["transcript"] if worker is None else old["worker_transcripts"].get(worker)
    index = rows.find(tool_call_id) if rows else None
    if index is None:
        return {}
    return {"refused": rows[index].refused, "answered_by_rule": rows[index].answered_by_rule}


def refresh(state: Snapshot, worker: WorkerId, tool_call_id: str | None) -> Snapshot:
    """Derive a call's `running` again, since its background work has begun or ended."""
    index = rows_of(state, worker).find(tool_call_id)
    if index is None:
        return state
    call = call_at(state, worker, index)
    running = _runs(state, worker, index, call.status)
    return with_row(state, worker, index, patch(call, running=running))


def _runs(state: Snapshot, worker: WorkerId, index: int, status: str) -> bool:
    if status in FINISHED or status == "paused":
        return False
    return _is_live(state, worker, index) or runs_in_background(state, worker, index)


def _is_live(state: Snapshot, worker: WorkerId, index: int) -> bool:
    """Whether something is still to come that would stop a spinner on this row."""
    history = state._history
    if worker is None:
        if is_stopping(state) and index < len(state.transcript):
            # A call that the cancel has stopped stays so.
            return index >= history.settled_rows and call_at(state, None, index).running
        is_replayed_late = state._ledger.replaced and not state._ledger.opening
        return index >= history.settled_rows and not is_replayed_late and not has_ended(state)
    record = worker_record(state, worker)
    return (
        record is not None
        and index >= record.settled_rows
        and state.delegations[worker].state == "started"
    )


def terminal_reported(state: Snapshot, event: TerminalReported) -> Snapshot:
    worker = event.worker
    record = record_of(state, worker, event.terminal_id)
    output, undecoded = record.terminal._output, record.undecoded
    if event.replaces_output:
        output, undecoded = NO_TEXT, b""
    text = event.output
    if isinstance(text, bytes):
        data = undecoded + text
        text, used = utf_8_decode(data, "replace", False)
        undecoded = data[used:]
    terminal = patch(record.terminal, output=output.plus(text) if text else output, **event.changes)
    if terminal.exited:
        terminal = patch(terminal, can_cancel=False)
    record = replace(record, terminal=terminal, undecoded=undecoded)

    # Codex sends output for calls whose content names no terminal.
    reporter = rows_of(state, worker).find(event.tool_call_id)
    if event.is_hosted and not record.rows:
        reporter = _runner_of(state, worker, terminal.command or "")
        record = replace(record, is_unnamed=reporter is not None)
    if reporter is not None and reporter not in record.rows:
        record = replace(record, rows=(*record.rows, reporter))
    for index in record.rows:
        call = call_at(state, worker, index)
        content = tuple(terminal if _is_same(item, terminal) else item for item in call.content)
        if index == reporter and terminal not in content:
            content += (terminal,)
        state = with_row(state, worker, index, patch(call, content=content))
    return _keep(state, worker, record)


def _runner_of(state: Snapshot, worker: WorkerId, command: str) -> int | None:
    """The open call that runs a command for which it has named no terminal."""
    calls = [
        call
        for call in open_calls(state, worker)
        if not any(isinstance(item, Terminal) and not item.exited for item in call.content)
    ]
    given = {call.key: use_of(call).command or call.title for call in calls}
    same = [call for call in calls if given[call.key] == command]
    # An agent may wrap the command in a shell.
    wrapped = [call for call in calls if given[call.key] and given[call.key] in command]
    runners = same[:1] or wrapped or [call for call in calls if call.kind == "execute"]
    return rows_of(state, worker).find(runners[0].tool_call_id) if len(runners) == 1 else None


def _unnamed_terminals(
    state: Snapshot, worker: WorkerId, call: ToolCall, content: tuple[ToolContent, ...]
) -> tuple[Terminal, ...]:
    """The agent does not know of these, so its new content replaces only one that it repeats."""
    return tuple(
        item
        for item in call.content
        if isinstance(item, Terminal) and record_of(state, worker, item.terminal_id).is_unnamed
        if not (item.output.strip() and item.output.strip() in text_of(content))
    )


def _attach(
    state: Snapshot, worker: WorkerId, index: int, content: tuple[ToolContent, ...]
) -> tuple[Snapshot, tuple[ToolContent, ...]]:
    """Fill in the terminals that a row's content names, and remember to keep them current."""
    filled = list(content)
    for position, item in enumerate(content):
        if isinstance(item, Terminal):
            record = record_of(state, worker, item.terminal_id)
            filled[position] = record.terminal
            if record.is_unnamed:
                call = call_at(state, worker, record.rows[0])
                rest = tuple(each for each in call.content if not _is_same(each, item))
                state = with_row(state, worker, record.rows[0], patch(call, content=rest))
                record = replace(record, rows=(), is_unnamed=False)
            if index not in record.rows:
                state = _keep(state, worker, replace(record, rows=(*record.rows, index)))
    return state, tuple(filled)


def _forget(state: Snapshot, worker: WorkerId, terminal_id: str) -> Snapshot:
    """Agents name a terminal after its call, so a reused id must not inherit old output."""
    return _keep(state, worker, TerminalLedger(terminal=Terminal(terminal_id=terminal_id)))


def record_of(state: Snapshot, worker: WorkerId, terminal_id: str) -> TerminalLedger:
    known = state._history.terminals.get((worker, terminal_id))
    return known or TerminalLedger(terminal=Terminal(terminal_id=terminal_id))


def _keep(state: Snapshot, worker: WorkerId, record: TerminalLedger) -> Snapshot:
    known = state._history.terminals
    return with_history(
        state, terminals=known.with_item((worker, record.terminal.terminal_id), record)
    )


def _is_same(item: ToolContent, terminal: Terminal) -> bool:
    return isinstance(item, Terminal) and item.terminal_id == terminal.terminal_id
