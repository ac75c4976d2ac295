"""A replay replaces the history when it begins, and is undone if it breaks off."""

from collections.abc import Sequence
from typing import Any, TypeGuard

from silo_state import _events as events
from silo_state._reducers import messages, replayed_turns, workers
from silo_state._reducers.bookkeeping import with_history, with_ledger, with_turn
from silo_state._state.catalog import NO_KEYS
from silo_state._state.content import text_of
from silo_state._state.delegation import DelegationCounts
from silo_state._state.edits import replace
from silo_state._state.ledger import History, LateReplay, ReplayedTurns
from silo_state._state.queries import find_call
from silo_state._state.rows import Message, Row
from silo_state._state.series import NO_ITEMS, Series
from silo_state._state.snapshot import Snapshot

_NO_HISTORY: dict[str, Any] = {
    "worker_transcripts": NO_KEYS,
    "delegations": NO_KEYS,
    "delegation_counts": DelegationCounts(),
    "background_tasks": NO_ITEMS,
    "_history": History(),
}


def replay_restarts(state: Snapshot, event: events.ReplayRestarts) -> Snapshot:
    if state._ledger.turns:
        end = state.turns[state._ledger.turns[0].index].first_row
        return with_ledger(state, expects_replay=True, late_replay=LateReplay(end=end))
    return expect_replay(state, True)


def expect_replay(state: Snapshot, is_expected: bool) -> Snapshot:
    rows = len(state.transcript)
    state = with_ledger(state, expects_replay=is_expected, first_prompt=None)
    return with_ledger(state, rows_before_replay=rows, late_replay=None, replaced=())


def allow_replay(state: Snapshot) -> Snapshot:
    """Several agents replay on a resume, which should not."""
    start, end = state._history.first_row, len(state.transcript)
    rows = (state.transcript[index] for index in range(start, end))
    first = next((row for row in rows if isinstance(row, Message) and row.role == "user"), None)
    state = expect_replay(state, first is not None)
    if first and start:  # To replace the history would lose the earlier sessions'.
        return with_ledger(state, late_replay=LateReplay(row=start, end=end))
    return with_ledger(state, first_prompt=first.text.strip() if first else None)


def make_room(state: Snapshot, event: events.Event) -> Snapshot:
    """Clear the history if `event` begins the replay that is expected."""
    if not _begins_replay(state, event):
        return state
    ledger = state._ledger
    replaced = tuple((name, getattr(state, name)) for name in ("transcript", "turns", *_NO_HISTORY))
    replays, prompts = ledger.replays + 1, replayed_turns.prompts_of(state)
    rows: Series[Row] = Series(origin=f"{replays}.")
    for row in state.transcript[ledger.rows_before_replay :]:
        if isinstance(row, Message):  # A greeting, or the replay of one.
            rows = rows.plus(replace(row, key=rows.next_key()))
    for turn in state.turns:
        if turn.end_row != 0:
            state = with_turn(state, replace(turn, first_row=0, end_row=None if turn.open else 0))
    state = replace(state, transcript=rows, **_NO_HISTORY)
    if not ledger.turns:
        state = with_history(state, replayed_turns=ReplayedTurns(awaited=prompts))
    return with_ledger(
        state, expects_replay=False, replays=replays, replaced=replaced, replaced_prompts=prompts
    )


def undo_partial_replay(state: Snapshot) -> Snapshot:
    replaced: dict[str, Any] = dict(state._ledger.replaced)
    old = replaced.get("transcript")
    if isinstance(old, Series) and old and (state._ledger.opening or _is_cut_short(state, old)):
        known = replaced.pop("turns")
        if len(state.turns) > len(known) and not state._ledger.turns:  # The replay made the rest.
            state = replace(state, turns=state.turns[: len(known)], turn=known.last)
        for was in known:
            turn = state.turns[was._index]
            end = turn.end_row if was.open else was.end_row
            state = with_turn(state, replace(turn, first_row=was.first_row, end_row=end))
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
    is_dispatch = isinstance(event, events.WorkerReported) and event.parent is None
    if not is_dispatch and getattr(event, "worker", ...) is not None:
        return False  # It makes no row in the session's own transcript.
    if state._ledger.first_prompt is not None:
        return _begins_like(event, state._ledger.first_prompt)
    is_opening = state._ledger.opening
    match event:
        case events.Chunk() if messages.is_blank(event.content):
            return False
        case events.Chunk() | events.MessageReplaced():
            # Some agents replay after their answer, when a greeting or a warning is as likely.
            return is_opening or event.role == "user"
        case events.WorkerReported():
            return is_opening and workers.starts_a_run(state, event)
        case events.ToolCallReported() if event.changes.get("status") == "failed":
            # Codex reports an MCP server that would not start as a call that failed.
            is_known = find_call(state, None, event.tool_call_id) is not None
            return is_opening and (is_known or not state.transcript)
    return is_opening and isinstance(event, events.ToolCallReported | events.CompactionReported)


def _begins_like(event: events.Event, prompt: str) -> bool:
    match event:
        case events.Chunk(role="user", content=str(text)):
            said = text.strip()
        case events.MessageReplaced(role="user"):
            said = text_of(event.blocks).strip()
        case _:
            return False
    return bool(said) and (prompt.startswith(said) or said.startswith(prompt))
