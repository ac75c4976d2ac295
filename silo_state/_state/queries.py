"""What the layers above the reducers may ask of a snapshot's ledger, which they never read."""

from collections.abc import Hashable
from operator import attrgetter

from attrs import fields_dict

from silo_state._state.ledger import WorkerId, WorkerLedger
from silo_state._state.progress import BackgroundTask, Turn
from silo_state._state.reading import use_of
from silo_state._state.requests import PermissionRequest
from silo_state._state.rows import FINISHED, Message, Row, Terminal, TextBlock, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of

_shown_in = attrgetter(*fields_dict(Snapshot).keys() - {"_ledger", "_history"})
_LONGEST_BLANK = 1000  # Longer text is not read, since that joins all of its pieces.


def is_open(state: Snapshot) -> bool:
    return state._ledger.phase == "open" and not state._ledger.opening


def has_ended(state: Snapshot) -> bool:
    return state._ledger.phase in ("asleep", "disconnected", "closed")


def is_asleep(state: Snapshot) -> bool:
    return state._ledger.phase == "asleep"


def why_ended(state: Snapshot) -> str:
    if is_asleep(state):
        return "The store is asleep. A prompt or reconnect() wakes it."
    is_closed = state.status == "closed" or state.error is None
    return "The session is closed." if is_closed else str(state.error)


def is_in_turn(state: Snapshot) -> bool:
    return bool(state._ledger.turns)


def needs_sign_in(state: Snapshot) -> bool:
    return state._ledger.sign_in is not None


def ended_turns(state: Snapshot) -> tuple[tuple[Hashable, Turn], ...]:
    """The turns that have ended since the last prompt was sent, by their request's id."""
    return state._ledger.ended_turns


def count_ended_turns(state: Snapshot) -> int:
    return len(state.turns) - len(state._ledger.turns)


def replay_progress(state: Snapshot) -> tuple[object, ...]:
    """It changes whenever an update is taken for the start of a replay, or for a repeat."""
    return state._ledger.replays, state._ledger.expects_replay, state._ledger.late_replay


def is_replaying(state: Snapshot) -> bool:
    """Whether a replay has cleared the history, and the opening is still unanswered."""
    return state._ledger.opening and bool(state._ledger.replaced)


def worker_record(state: Snapshot, worker: WorkerId) -> WorkerLedger | None:
    return state._history.workers.get(worker)


def background_workers(state: Snapshot, parent: WorkerId) -> tuple[str, ...] | None:
    """`None` unless the agent lists them."""
    return state._history.background_workers.get(parent)


def wire_id_of(state: Snapshot, worker: WorkerId) -> str | None:
    """How to address a worker; `None` unless it is of the present session."""
    record = worker_record(state, worker)
    return record.wire_id if record else None


def worker_behind(state: Snapshot, parent_call: str | None, own_call: str | None) -> str | None:
    """Who sent an update that names its dispatch, or is about a call that once did."""
    if own_call and parent_call is None and (call := find_call(state, None, own_call)):
        parent_call = call.parent_tool_call_id
    dispatch = find_call(state, None, parent_call) if parent_call else None
    return (dispatch and dispatch.subagent_id) or parent_call


def speaker_of(state: Snapshot, worker: WorkerId, parent_call: str | None) -> WorkerId:
    """Whose text it is, if it came under `worker`'s id and may name a dispatch."""
    return worker_behind(state, parent_call, None) if parent_call and worker is None else worker


def is_dispatch(call: ToolCall) -> bool:
    return use_of(call).is_dispatch and not call.refused


def dispatch_awaiting(state: Snapshot, worker: WorkerId, worker_name: str | None) -> int | None:
    """The row of the call, running or handed off, that a new worker of this name came from."""
    rows, start = rows_of(state, worker), _settled_rows(state, worker)
    running = [
        (index, row)
        for index, row in enumerate(rows[start:], start)
        if isinstance(row, ToolCall) and is_dispatch(row)
        if _is_open_call(state, row) or (row.handed_off and not row.subagent_id)
    ]
    named = [index for index, row in running if worker_name in row._worker_names]
    named += [index for index, row in running if worker_name == row.title]
    free = [index for index, row in running if not row._worker_names and not row.subagent_id]
    return next(iter(named + free), None)


def open_calls(state: Snapshot, worker: WorkerId) -> list[ToolCall]:
    rows = rows_of(state, worker)[_settled_rows(state, worker) :]
    calls = (row for row in rows if isinstance(row, ToolCall))
    return [call for call in calls if _is_open_call(state, call) and not call.refused]


def _settled_rows(state: Snapshot, worker: WorkerId) -> int:
    return (worker_record(state, worker) or state._history).settled_rows


def _is_open_call(state: Snapshot, call: ToolCall) -> bool:
    """A pause or a cancel takes its spinner, but the agent has yet to end it."""
    if call.running or call.status == "paused":
        return True
    return call.status not in FINISHED and is_stopping(state)


def is_stopping(state: Snapshot) -> bool:
    turn = state.turn
    return turn is not None and turn.open and turn.cancel_requested


def runs_in_background(state: Snapshot, worker: WorkerId, index: int) -> bool:
    """Whether the call in this row is the work, or has started the work, of a running task."""
    rows = rows_of(state, worker)
    return any(
        task.state == "running" and task._worker == worker and rows.find(task.tool_call_id) == index
        for task in state.background_tasks
    )


def paused_in_background(state: Snapshot) -> tuple[tuple[WorkerId, str], ...]:
    return tuple(
        (worker, task_id)
        for worker, listed in state._history.background.items()
        for task_id in listed or ()
        if (call := find_call(state, worker, task_id)) and call.status == "paused"
    )


def says_nothing(row: Row) -> bool:
    """Whether it is a message that only keeps its place so far."""
    if type(row) is not Message or len(row._text) > _LONGEST_BLANK or str(row._text).strip():
        return False
    return all(isinstance(each, TextBlock) and not each.text.strip() for each in row._blocks)


def has_details(call: ToolCall) -> bool:
    return bool(call.raw_input or call._content or call.locations)


def is_placeholder(state: Snapshot, call: ToolCall) -> bool:
    """Whether its row was made by a request that gave no details."""
    return state._history.asked_about.get(call.key) == "request" and not has_details(call)


def calls_maybe_meant(state: Snapshot, request: PermissionRequest) -> tuple[ToolCall, ...]:
    """The open calls, if the request has no details and none of them is known to be its own."""
    own = request.tool_call
    if request.description or (own and not is_placeholder(state, own)):
        return ()
    calls = open_calls(state, request.subagent_id)
    return tuple(call for call in calls if not is_placeholder(state, call))


def find_call(state: Snapshot, worker: WorkerId, tool_call_id: str | None) -> ToolCall | None:
    rows = rows_of(state, worker)
    index = rows.find(tool_call_id)
    return None if index is None else rows[index]  # type: ignore[return-value]


def row_asked_about(
    state: Snapshot, request: PermissionRequest
) -> tuple[WorkerId, ToolCall] | None:
    """A worker's call may be in its own transcript, or in the session's."""
    if asked := request.tool_call:
        for worker in (request.subagent_id, None):
            if (call := find_call(state, worker, asked.tool_call_id)) and call.key == asked.key:
                return worker, call
    return None


def find_task(state: Snapshot, wanted: str | BackgroundTask) -> BackgroundTask | None:
    """The latest that fits; but rather one that can be stopped, or at least runs."""
    tasks = reversed(state.background_tasks)
    if isinstance(wanted, BackgroundTask):
        found = [t for t in tasks if (t.task_id, t._worker) == (wanted.task_id, wanted._worker)]
    else:
        found = [each for each in tasks if each.task_id == wanted]
    return max(found, key=lambda each: (each.can_stop, each.state == "running"), default=None)


def terminal(state: Snapshot, worker: WorkerId, terminal_id: str) -> Terminal | None:
    record = state._history.terminals.get((worker, terminal_id))
    return record.terminal if record else None


def last_folders(state: Snapshot) -> tuple[str | None, tuple[str, ...]]:
    """The working folder that the session was last opened in, and its additional ones."""
    return state.cwd, state._ledger.additional_directories


def ancestry(state: Snapshot, worker: WorkerId) -> dict[str, WorkerId]:
    """The parent of a worker, and of each above it in turn. An agent may report a circle."""
    parents: dict[str, WorkerId] = {}
    while worker is not None and worker not in parents:
        delegation = state.delegations.get(worker)
        parents[worker] = delegation.parent_id if delegation else None
        worker = parents[worker]
    return parents


def folder_of(state: Snapshot, worker: WorkerId) -> str | None:
    """A worker that has reported no folder works in its parent's."""
    records = (worker_record(state, each) for each in ancestry(state, worker))
    return next((record.cwd for record in records if record and record.cwd), state.cwd)


def is_unused(state: Snapshot) -> bool:
    return state._ledger.is_unused


def chosen_options(state: Snapshot) -> dict[str, str | bool]:
    return dict(state._ledger.config.chosen)


def is_legacy_option(state: Snapshot, option_id: str) -> bool:
    return any(each.id == option_id for each in state._ledger.config.legacy)


def shown_model(state: Snapshot) -> str | bool | None:
    options = state.config_options + state.hidden_config_options
    return next((each.shown_value for each in options if each.category == "model"), None)


def can_skip_generic_write(state: Snapshot) -> bool:
    """Writes that are on their way will fall back in order, and must not be overtaken."""
    config = state._ledger.config
    return config.lacks_generic_write and all(write.legacy for write in config.writes)


def expects_write_fallback(state: Snapshot) -> bool:
    """Whether a write will probably be sent again, which a prompt must not overtake."""
    config = state._ledger.config
    legacy = {option.id for option in config.legacy}
    return any(write.option_id in legacy and not write.legacy for write in config.writes)


def ledger_version(state: Snapshot) -> object:
    """While this gives the same object, no command has become due. Rows leave it alone."""
    return state._ledger


def looks_different(old: Snapshot, new: Snapshot) -> bool:
    """Like `!=`, but quick for the usual changes, and true if only a `meta` has changed."""
    if (
        new.transcript is not old.transcript
        or new.usage is not old.usage
        or new._worker_transcripts is not old._worker_transcripts
        or new.delegations is not old.delegations
        or new.config_options is not old.config_options
        or new.hidden_config_options is not old.hidden_config_options
    ):
        return True
    try:
        # Tuples compare their items by identity first, and nearly all of these are the same.
        return bool(_shown_in(new) != _shown_in(old))
    except Exception:  # An extension's state, such as an array, may refuse to be compared.
        return True
