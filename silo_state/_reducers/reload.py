"""Loading. The first replayed row replaces the history; a replay that breaks off puts it back."""

from silo_state import _events as events
from silo_state._reducers.books import note
from silo_state._reducers.messages import is_blank
from silo_state._reducers.workers import starts_a_run
from silo_state._state.catalog import NO_KEYS
from silo_state._state.delegation import DelegationCounts
from silo_state._state.frozen import replace
from silo_state._state.ledger import History
from silo_state._state.rows import Message
from silo_state._state.series import NO_ITEMS, Series
from silo_state._state.snapshot import Snapshot

_NO_HISTORY = {
    "_worker_transcripts": NO_KEYS,
    "delegations": NO_KEYS,
    "delegation_counts": DelegationCounts(),
    "background_tasks": NO_ITEMS,
}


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
    return note(
        replace(state, transcript=Series(origin=f"{replays}."), **_NO_HISTORY),
        expects_replay=False,
        replays=replays,
        replaced=replaced if ledger.opening and state.transcript else (),
        history=History(),
    )


def undo_partial_replay(state: Snapshot) -> Snapshot:
    if replaced := dict(state._ledger.replaced):
        state = note(state, history=replaced.pop("history"), replaced=())
        state = replace(state, **replaced)
    return note(state, expects_replay=False)


def _begins_replay(state: Snapshot, event: events.Event) -> bool:
    if isinstance(event, events.Chunk | events.MessageReplaced):
        if event.lane is not None or (isinstance(event, events.Chunk) and is_blank(event.content)):
            return False
        # Some agents replay after their answer. By then a greeting or a warning is as likely, so
        # only what could be the conversation's first message counts.
        first = state.transcript[0] if state.transcript else None
        opening_role = first.role if isinstance(first, Message) else "user"
        return state._ledger.opening or event.role in ("user", opening_role)
    if not state._ledger.opening:
        return False
    if isinstance(event, events.WorkerReported):
        return event.lane is None and starts_a_run(state, event)
    is_row = isinstance(event, events.ToolCallReported | events.CompactionReported)
    return is_row and event.lane is None  # type: ignore[attr-defined]
