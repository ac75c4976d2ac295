"""Notices, and compactions, which keep their row as they progress."""

from typing import Any

from silo_state._events import CompactionReported, NoticeGiven
from silo_state._reducers.rows import add_row, next_key, with_row
from silo_state._state.edits import patch, replace
from silo_state._state.lazy import unjoined
from silo_state._state.rope import to_rope
from silo_state._state.rows import Notice
from silo_state._state.snapshot import Snapshot, rows_of


def notice_given(state: Snapshot, event: NoticeGiven) -> Snapshot:
    return add_row(state, event.worker, Notice(key=next_key(state, event.worker), **event.changes))


def compaction_reported(state: Snapshot, event: CompactionReported) -> Snapshot:
    worker, name = event.worker, ("compaction", event.compaction_id)
    rows = rows_of(state, worker)
    index = rows.find(name)
    notice = None if index is None else rows[index]
    if not isinstance(notice, Notice):
        key = next_key(state, worker)
        notice = Notice(
            key=key, kind="compaction", title="Context compaction", status="in_progress"
        )
    notice = patch(notice, **event.changes)
    if event.more_summary:
        summary: Any = to_rope(unjoined(notice, "description") or "")
        notice = replace(notice, description=summary.plus(event.more_summary))
    notice = patch(notice, severity="error" if notice.status == "failed" else "info")
    if index is None:
        return add_row(state, worker, notice, name)
    return with_row(state, worker, index, notice)
