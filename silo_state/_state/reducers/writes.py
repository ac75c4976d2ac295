"""Files that the app wrote for the agent. They outlast a replay, which does not repeat them."""

from silo_state._state.events import FileWritten
from silo_state._state.ledger import WorkerId
from silo_state._state.persistent import to_series
from silo_state._state.progress import FileWrite
from silo_state._state.rows import Dispatch
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import replace


def file_written(state: Snapshot, event: FileWritten) -> Snapshot:
    write = FileWrite(path=event.path, diffs=event.diffs, turn=_turn_of(state, event.worker))
    return replace(state, writes=to_series(state.writes).plus(write))


def _turn_of(state: Snapshot, worker: WorkerId) -> int | None:
    """A worker's edits belong to the turn that started or resumed it."""
    while worker and (record := state.delegations.get(worker)) and record.parent_id:
        worker = record.parent_id
    if worker is not None:
        rows = rows_of(state, None)
        for index in reversed(range(len(rows))):
            if isinstance(row := rows[index], Dispatch) and row.subagent_id == worker:
                return next((t._index for t in reversed(state.turns) if t.first_row <= index), None)
    if state._ledger.turns:  # Any others wait behind the first.
        return state._ledger.turns[0].index
    return len(state.turns) - 1 if state.turns else None
