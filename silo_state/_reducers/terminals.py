"""Terminals. Their output arrives apart from the tool calls that show it, and in either order."""

from codecs import utf_8_decode

from silo_state._events import TerminalReported
from silo_state._reducers.bookkeeping import with_history
from silo_state._reducers.rows import call_at, with_row
from silo_state._state.content import Terminal, ToolContent
from silo_state._state.edits import patch, replace
from silo_state._state.ledger import TerminalLedger, WorkerId
from silo_state._state.rope import NO_TEXT
from silo_state._state.snapshot import Snapshot, rows_of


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
    if reporter is not None and reporter not in record.rows:
        record = replace(record, rows=(*record.rows, reporter))
    for index in record.rows:
        call = call_at(state, worker, index)
        content = tuple(terminal if _is_same(item, terminal) else item for item in call.content)
        if index == reporter and terminal not in content:
            content += (terminal,)
        state = with_row(state, worker, index, patch(call, content=content))
    return _keep(state, worker, record)


def attach(
    state: Snapshot, worker: WorkerId, index: int, content: tuple[ToolContent, ...]
) -> tuple[Snapshot, tuple[ToolContent, ...]]:
    """Fill in the terminals that a row's content names, and remember to keep them current."""
    filled = list(content)
    for position, item in enumerate(content):
        if isinstance(item, Terminal):
            record = record_of(state, worker, item.terminal_id)
            filled[position] = record.terminal
            if index not in record.rows:
                state = _keep(state, worker, replace(record, rows=(*record.rows, index)))
    return state, tuple(filled)


def forget(state: Snapshot, worker: WorkerId, terminal_id: str) -> Snapshot:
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
