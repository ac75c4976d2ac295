"""Telling that `changed_files` need not be called again, at a cost that does not grow."""

from silo_state._files.call_diffs import diffs_of
from silo_state._state.catalog import to_catalog
from silo_state._state.progress import Turn
from silo_state._state.rows import Dispatch, Row, ToolCall
from silo_state._state.series import Series, to_series
from silo_state._state.snapshot import Snapshot, rows_of


def files_may_differ(before: Snapshot, after: Snapshot) -> bool:
    """If not, both have the same `changed_files`, for the session and for each turn."""
    if before.cwd != after.cwd or before.permissions is not after.permissions:
        return True
    if before.writes is not after.writes:
        return True
    if _turns_differ(to_series(before.turns), to_series(after.turns)):
        return True
    old, new = to_catalog(before.worker_transcripts), to_catalog(after.worker_transcripts)
    return any(
        _edits_differ(rows_of(before, worker), rows_of(after, worker))
        for worker in (None, *new.changed_since(old))
    )


def _turns_differ(before: Series[Turn], after: Series[Turn]) -> bool:
    return len(after) != len(before) or any(
        old is None or _outline(old) != _outline(new) for _, old, new in after.changed_since(before)
    )


def _outline(turn: Turn) -> tuple[object, ...]:
    return turn.first_row, turn.end_row, turn.stop_reason, turn.cancel_requested


def _edits_differ(before: Series[Row], after: Series[Row]) -> bool:
    if len(after) < len(before) or after.origin != before.origin:
        return True
    return any(_matters(old) or _matters(new) for _, old, new in after.changed_since(before))


def _matters(row: Row | None) -> bool:
    if isinstance(row, ToolCall):
        is_under_way = row.running and row.status != "completed"
        return not is_under_way and bool(diffs_of(row))
    return isinstance(row, Dispatch)
