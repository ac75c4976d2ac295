"""Loading. The first replayed row replaces the history; a replay that breaks off puts it back."""

from collections.abc import Sequence
from typing import TypeGuard

from silo_state import _events as events
from silo_state._reducers.books import note
from silo_state._reducers.lanes import find_call
from silo_state._reducers.messages import is_blank
from silo_state._reducers.workers import starts_a_run
from silo_state._state.catalog import NO_KEYS
from silo_state._state.delegation import DelegationCounts
from silo_state._state.frozen import replace
from silo_state._state.ledger import History
from silo_state._state.rows import Message, Row
from silo_state._state.series import NO_ITEMS, Series
from silo_state._state.snapshot import Snapshot

_NO_HISTORY = {
    "_worker_transcripts": NO_KEYS,
    "delegations": NO_KEYS,
    "delegation_counts": DelegationCounts(),
    "background_tasks": NO_ITEMS,
}


def expect_replay(state: Snapshot, is_expected: bool) -> Snapshot:
    rows = len(state.transcript)
    return note(
        state, expects_replay=is_expected, rows_before_replay=rows, repeat=None, replaced=()
    )


def make_room(state: Snapshot, event: events.Event) -> Snapshot:
    """Clear the history if `event` begins the replay that is expected."""
    if not _begins_replay(state, event):
        return state
    ledger = state._ledger
    replaced = (
        ("history", ledger.history),
        *((name, getattr(state, name)) for name in ("transcript", *_NO_HISTORY)),
    )
    replays = ledger.replays + 1
    rows: Series[Row] = Series(origin=f"{replays}.")
    for row in state.transcript[ledger.rows_before_replay :]:
        if isinstance(row, Message):  # A greeting, or the replay of one.
            rows = rows.plus(replace(row, key=rows.next_key()))
    return note(
        replace(state, transcript=rows, **_NO_HISTORY),
        expects_replay=False,
        replays=replays,
        replaced=replaced,
        history=History(),
    )


def undo_partial_replay(state: Snapshot) -> Snapshot:
    replaced = dict(state._ledger.replaced)
    old = replaced.get("transcript")
    if isinstance(old, Series) and old and (state._ledger.opening or _is_cut_short(state, old)):
        state = note(state, history=replaced.pop("history"))
        state = replace(state, **replaced)
    return expect_replay(state, False)


def _is_cut_short(state: Snapshot, old: Sequence[Row]) -> bool:
    """Nothing marks the end of a replay that follows the answer, so compare what was said."""
    replayed, known = _speech(state.transcript), _speech(old)
    return replayed != known and known.startswith(replayed)


def is_speech(row: Row) -> TypeGuard[Message]:
    """Whether every replay has it. Some leave out thoughts and tool calls."""
    return isinstance(row, Message) and row.role != "thought"


def _speech(rows: Sequence[Row]) -> str:
    return "".join(row.text for row in rows if is_speech(row))


def _begins_replay(state: Snapshot, event: events.Event) -> bool:
    if not hasattr(event, "lane") or event.lane is not None:
        return False  # It makes no row in the session's own transcript.
    is_opening = state._ledger.opening
    match event:
        case events.Chunk() if is_blank(event.content):
            return False
        case events.Chunk() | events.MessageReplaced():
            # Some agents replay after their answer, when a greeting or a warning is as likely.
            return is_opening or event.role == "user"
        case events.WorkerReported():
            return is_opening and starts_a_run(state, event)
        case events.ToolCallReported() if event.changes.get("status") == "failed":
            # Codex reports an MCP server that would not start as a call that failed.
            is_known = find_call(state, None, event.tool_call_id) is not None
            return is_opening and (is_known or not state.transcript)
    return is_opening and isinstance(event, events.ToolCallReported | events.CompactionReported)
