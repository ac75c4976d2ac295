"""Have we seen this before? Every event is screened here before it is reduced.

The rule: drop only what provably repeats something that is shown, and in doubt double a row rather
than lose one. An id alone proves nothing, since agents number afresh in each turn or session.

| What comes                            | What happens                                       |
| ------------------------------------- | -------------------------------------------------- |
| The echo of a prompt                  | It is ticked off the prompt, and makes no row      |
| The context that went with a prompt   | It is taken out of an echo or a replay             |
| A replay of the history               | It replaces the history, unless it breaks off      |
| A replay that only leaves rows out    | It is undone at its end, so that those rows stay   |
| A replay that was not asked for       | The same, if it begins with the first prompt       |
| A replay that a prompt has overtaken  | It is dropped while it repeats the rows in order   |
| A replay that the agent has compacted | The same, though it may skip rows                  |
| The id of an earlier call or worker   | It starts a new call or worker                     |
"""

from collections.abc import Callable
from typing import Any

from silo_state._state import events
from silo_state._state.frozen import freeze
from silo_state._state.ledger import WorkerId
from silo_state._state.queries import worker_record
from silo_state._state.reducers import echoes, replays, workers
from silo_state._state.reducers.echoes import Screened
from silo_state._state.reducers.rows import call_at
from silo_state._state.rows import FINISHED, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import replace


def check_call(state: Snapshot, report: events.ToolCallReported) -> Screened:
    call_id = report.tool_call_id
    index = rows_of(state, report.worker).find(call_id) if report.announced else None
    if index is None or not _announces_another(state, index, report):
        return state, report
    namesake = state.delegations.get(call_id)
    if namesake and namesake.state != "started":  # A record may be named after its call.
        state = workers.set_aside(state, call_id)
    return state, replace(report, is_another_call=True)


def check_permission(state: Snapshot, asked: events.PermissionAsked) -> Screened:
    call = asked.call
    if call is None:
        return state, asked
    call = replace(call, worker=call.worker or workers.worker_running(state, call.tool_call_id))
    index = rows_of(state, call.worker).find(call.tool_call_id)
    if index is not None and _asks_about_another(state, index, call):
        call = replace(call, is_another_call=True)
    return state, replace(asked, call=call)


def check_worker(state: Snapshot, report: events.WorkerReported) -> Screened:
    name = report.worker
    if record := worker_record(state, name):
        return state, None if record.is_final else report
    if report.is_if_known:
        return state, None
    return (workers.set_aside(state, name) if name in state.delegations else state), report


def _announces_another(state: Snapshot, index: int, report: events.ToolCallReported) -> bool:
    known = call_at(state, report.worker, index)
    # An update may have overtaken its announcement, which is then the first.
    is_over = known._announced and known.status in FINISHED
    return (is_over and _differs(known, report, "title")) or _is_old(state, report.worker, index)


def _asks_about_another(state: Snapshot, index: int, report: events.ToolCallReported) -> bool:
    """It takes two signs, since a request's copy may be stale and a call may outlive its turn."""
    known = call_at(state, report.worker, index)
    differs = _differs(known, report, "title") or _differs(known, report, "raw_input")
    return differs + (known.status in FINISHED) + _is_old(state, report.worker, index) >= 2


def _differs(known: ToolCall, report: events.ToolCallReported, name: str) -> bool:
    old = getattr(known, name)
    return bool(old) and freeze(report.changes.get(name, old)) != old


def _is_old(state: Snapshot, worker: WorkerId, index: int) -> bool:
    """Whether it is from an earlier turn, or an earlier run of its worker."""
    record = worker_record(state, worker)
    boundary = record.settled_rows if record else state._history.last_user_row
    return index < boundary and not call_at(state, worker, index).running


def check_for_replay(state: Snapshot, event: events.Event) -> Screened:
    """While one is expected, this comes before the event's own check."""
    if state._ledger.late_replay:
        return replays.drop_repeat(state, event)
    return replays.make_room(state, event), event


def may_drop(state: Snapshot, chunk: events.Chunk) -> bool:
    """Whether it matters how text like this chunk's is cut into chunks."""
    return state._ledger.late_replay is not None or chunk.role == "user"


def _check_prompt(state: Snapshot, prompt: events.PromptSent) -> Screened:
    state = echoes.note_context(replays.overtake_replay(state), prompt)
    return echoes.expect_echo(state, prompt), prompt


CHECKS: dict[type, Callable[[Snapshot, Any], Screened]] = {
    events.PromptSent: _check_prompt,
    events.Chunk: echoes.check_chunk,
    events.MessageReplaced: echoes.check_message,
    events.ToolCallReported: check_call,
    events.PermissionAsked: check_permission,
    events.WorkerReported: check_worker,
}
