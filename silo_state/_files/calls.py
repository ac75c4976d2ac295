"""The calls of a session that took effect, workers' too, in order."""

from collections.abc import Iterable, Iterator

from silo_state._state.rows import FINISHED, Dispatch, Row, ToolCall
from silo_state._state.snapshot import Snapshot


def effective_calls(snapshot: Snapshot) -> Iterator[tuple[int, ToolCall]]:
    """Each comes with the index of its row or, for a worker's, of the row that began its run."""
    runs = _worker_runs(snapshot)
    # Some agents never finish a call. It stands if its turn came to a proper end.
    ended_well = {
        row.key
        for each in snapshot.turns
        if each.stop_reason == "end_turn" and not each.cancel_requested
        for row in snapshot.transcript[each.first_row : each.end_row]
    }
    asked_about = {each.tool_call.key for each in snapshot.permissions if each.tool_call}
    for index, own_row in enumerate(snapshot.transcript):
        for row in _with_workers([own_row], runs):
            if isinstance(row, ToolCall) and not row.refused:
                is_left_open = row.status not in FINISHED and row.key not in asked_about
                if row.status == "completed" or (is_left_open and row.key in ended_well):
                    yield index, row


def _worker_runs(snapshot: Snapshot) -> dict[Dispatch, Iterable[Row]]:
    """The rows that follow from each dispatch, up to the same worker's next."""
    transcripts = (snapshot.transcript, *snapshot.worker_transcripts.values())
    dispatches = [row for rows in transcripts for row in rows if isinstance(row, Dispatch)]
    runs: dict[Dispatch, Iterable[Row]] = {}
    ends: dict[str, int] = {}
    dispatches.sort(key=_first_row)
    for dispatch in reversed(dispatches):
        worker, start = dispatch.subagent_id, _first_row(dispatch)
        runs[dispatch] = snapshot.transcript_of(worker)[start : ends.get(worker)]
        ends[worker] = start
    return runs


def _first_row(dispatch: Dispatch) -> int:
    return dispatch.first_row if dispatch.resumed else 0


def _with_workers(rows: Iterable[Row], runs: dict[Dispatch, Iterable[Row]]) -> Iterator[Row]:
    """It keeps a stack of its own, since workers may nest to any depth."""
    stack = [iter(rows)]
    while stack:
        row = next(stack[-1], None)
        if row is None:
            stack.pop()
        elif isinstance(row, Dispatch):
            stack.append(iter(runs.pop(row, ())))
        else:
            yield row
