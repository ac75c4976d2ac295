"""Changing the rows of the session's transcript or a worker's."""

from collections.abc import Hashable

from silo_state._reducers import replayed_turns
from silo_state._reducers.bookkeeping import with_history, with_turn
from silo_state._state.edits import replace
from silo_state._state.ledger import WorkerId
from silo_state._state.rows import Message, Notice, Row, ToolCall
from silo_state._state.series import Series
from silo_state._state.snapshot import Snapshot, rows_of


def with_rows(state: Snapshot, worker: WorkerId, rows: Series[Row]) -> Snapshot:
    if worker is None:
        return replace(state, transcript=rows)
    return replace(state, worker_transcripts=state._worker_transcripts.with_item(worker, rows))


def with_row(state: Snapshot, worker: WorkerId, index: int, row: Row) -> Snapshot:
    rows = rows_of(state, worker)
    return state if rows[index] is row else with_rows(state, worker, rows.with_item(index, row))


def next_key(state: Snapshot, worker: WorkerId) -> str:
    key = rows_of(state, worker).next_key()
    return key if worker is None else f"{worker}/{state._ledger.replays}.{key}"


def add_row(state: Snapshot, worker: WorkerId, row: Row, name: Hashable = None) -> Snapshot:
    rows = rows_of(state, worker)
    if worker is not None:
        return with_rows(state, worker, rows.plus(row, name))
    if state._history.replayed_turns:
        state = replayed_turns.before_row(state, row)
    state = replace(state, transcript=rows.plus(row, name))
    if type(row) is Message and row.role == "user":
        if row._takes_chunks and not state._ledger.turns:  # In a replay, this marks a turn's end.
            state = settle_transcript(state, len(rows))
        return with_history(state, last_user_row=len(rows))
    turn = state.turn
    if turn and not turn.has_output and (type(row) is not Notice or row.kind != "notice"):
        return with_turn(state, replace(turn, has_output=True))
    return state


def call_at(state: Snapshot, worker: WorkerId, index: int) -> ToolCall:
    return rows_of(state, worker)[index]  # type: ignore[return-value]


def stop_calls(state: Snapshot, worker: WorkerId, start: int, stop: int) -> Snapshot:
    """Take the spinner off the calls in a range of rows, and leave their status as reported."""
    for index, row in enumerate(rows_of(state, worker)[start:stop], start):
        if type(row) is ToolCall and row.running:
            state = with_row(state, worker, index, replace(row, running=False))
    return state


def settle_transcript(state: Snapshot, stop: int) -> Snapshot:
    start = state._history.settled_rows
    if stop <= start:
        return state
    return with_history(stop_calls(state, None, start, stop), settled_rows=stop)
