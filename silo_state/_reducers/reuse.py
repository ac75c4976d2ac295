"""Telling a call that is mentioned again from a new call under the same id."""

from silo_state._events import ToolCallReported
from silo_state._reducers.lanes import call_at
from silo_state._state.ledger import Lane
from silo_state._state.rows import FINISHED, ToolCall
from silo_state._state.snapshot import Snapshot


def announces_another(state: Snapshot, index: int, report: ToolCallReported) -> bool:
    known = call_at(state, report.lane, index)
    # An update may have overtaken its announcement, which is then the first.
    is_over = known._announced and known.status in FINISHED
    return (is_over and _differs(known, report, "title")) or _is_old(state, report.lane, index)


def asks_about_another(state: Snapshot, index: int, report: ToolCallReported) -> bool:
    """It takes two signs, since a request's copy may be stale and a call may outlive its turn."""
    known = call_at(state, report.lane, index)
    differs = _differs(known, report, "title") or _differs(known, report, "raw_input")
    return differs + (known.status in FINISHED) + _is_old(state, report.lane, index) >= 2


def _differs(known: ToolCall, report: ToolCallReported, name: str) -> bool:
    old = getattr(known, name)
    return bool(old) and report.changes.get(name, old) != old


def _is_old(state: Snapshot, lane: Lane, index: int) -> bool:
    """Whether it is from an earlier turn, or an earlier run of its worker."""
    history = state._ledger.history
    worker = history.workers.get(lane)
    boundary = worker.settled_rows if worker else history.last_user_row
    return index < boundary and not call_at(state, lane, index).running
