"""An agent's replay of the history.

It replaces the history when it begins, and is undone if it breaks off or only leaves rows out.
If a prompt has overtaken it, the first thing that is no repeat is the live turn's.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeGuard

from silo_state._state import events
from silo_state._state.ledger import History, LateReplay, ReplayedTurns
from silo_state._state.persistent import NO_ITEMS, NO_KEYS, Series, to_series
from silo_state._state.progress import DelegationCounts
from silo_state._state.queries import find_call
from silo_state._state.reducers import messages, workers
from silo_state._state.reducers.echoes import Screened, absorb_echo
from silo_state._state.reducers.rows import (
    is_prompt,
    prompts_of,
    squeezed,
    with_history,
    with_ledger,
    with_turn,
)
from silo_state._state.rows import Dispatch, Message, Notice, Row, ToolCall, text_of
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import replace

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


def make_room(state: Snapshot, coming: events.Event) -> Snapshot:
    """Clear the history if `coming` begins the replay that is expected."""
    if not _begins_replay(state, coming):
        return state
    ledger = state._ledger
    replaced = tuple((name, getattr(state, name)) for name in ("transcript", "turns", *_NO_HISTORY))
    replays, prompts = ledger.replays + 1, prompts_of(state)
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


def keep_compacted_rows(state: Snapshot, report: events.CompactionReported) -> Snapshot:
    """A replay with a summary in place of some rows must not replace them, so it is a repeat."""
    ledger = state._ledger
    is_first = ledger.opening and ledger.expects_replay
    if report.worker is not None or not (is_first or report.replaces_rows):
        return state
    if ledger.late_replay:
        return with_ledger(state, late_replay=replace(ledger.late_replay, is_compacted=True))
    if dict(ledger.replaced).get("transcript"):  # It kept the first turns.
        state = undo_partial_replay(state)
    elif not ledger.expects_replay or not ledger.rows_before_replay:
        return state
    replay = LateReplay(row=state._history.first_row, end=len(state.transcript), is_compacted=True)
    return with_ledger(state, expects_replay=True, late_replay=replay)


def keep_fuller_history(state: Snapshot) -> Snapshot:
    """A replay is over. If it only leaves rows out, as many do a cancelled call, it is a repeat."""
    replaced: dict[str, Any] = dict(state._ledger.replaced)
    old, rows = replaced.get("transcript"), state.transcript
    if not old or len(state.turns) > len(replaced["turns"]) or _weight(rows) >= _weight(old):
        return state
    known, reached = "".join(_answers(old)), 0
    for answer in _answers(rows):
        if (found := known.find(answer, reached)) < 0:
            return state
        reached = found + len(answer)
    is_placed = any(turn.end_row != 0 for turn in state.turns)  # Some turn has been recognised.
    was_cut_off = state.turn is not None and state.turn.error is not None
    if not is_placed or (was_cut_off and _calls(rows) - _calls(old)):
        return state
    state = undo_partial_replay(state)
    if reached == len(known):
        return state
    # The rest may yet follow the agent's answer.
    rest = LateReplay(row=state._history.first_row, end=len(old), is_compacted=True)
    return with_ledger(state, expects_replay=True, late_replay=rest)


def _weight(rows: Sequence[Row]) -> int:
    """The user's rows are left out, since agents add notes of their own as those."""
    return sum(not is_prompt(row) for row in rows)


def _answers(rows: Sequence[Row]) -> list[str]:
    return [squeezed(row) for row in rows if isinstance(row, Message) and row.role == "agent"]


def _calls(rows: Sequence[Row]) -> set[tuple[str, str]]:
    return {(row.tool_call_id, row.status) for row in rows if isinstance(row, ToolCall)}


def undo_partial_replay(state: Snapshot) -> Snapshot:
    replaced: dict[str, Any] = dict(state._ledger.replaced)
    old = replaced.get("transcript")
    if isinstance(old, Series) and old and (state._ledger.opening or _is_cut_short(state, old)):
        known = replaced.pop("turns")
        if len(state.turns) > len(known) and not state._ledger.turns:  # The replay made the rest.
            state = replace(state, turns=to_series(state.turns[: len(known)]), turn=known.last)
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
        case events.Chunk() if messages.is_blank(event.content) and not event.by_id:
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


def overtake_replay(state: Snapshot) -> Snapshot:
    """A prompt is going out. If a replay is still to come, or half done, it becomes a repeat."""
    ledger, replayed = state._ledger, state.transcript
    if ledger.expects_replay and ledger.rows_before_replay and not ledger.late_replay:
        return with_ledger(state, late_replay=LateReplay(end=ledger.rows_before_replay))
    state = undo_partial_replay(_give_back_text(state))
    if state.transcript is replayed or not ledger.replaced:
        return state
    end = len(state.transcript)
    state = with_ledger(state, expects_replay=True, late_replay=LateReplay(end=end, has_begun=True))
    for row in replayed:
        if isinstance(row, Message):
            state, _ = drop_repeat(state, events.Chunk(None, row.role, row.message_id, row.text))
    return state


def drop_repeat(state: Snapshot, event: events.Event) -> Screened:
    replay = state._ledger.late_replay
    if replay is None:
        return state, event
    if isinstance(event, events.PromptEnded | events.WorkStopped):
        return _end_replay(state), event
    if replay.is_compacted:
        if isinstance(event, events.CompactionReported):
            index = rows_of(state, event.worker).find(("compaction", event.compaction_id))
            return state, None if index is not None and index < replay.end else event
        if isinstance(event, events.MessageReplaced) and event.worker is None:
            if rows_of(state, None).find((event.role, event.message_id)) is not None:
                return state, event if text_of(event.blocks) else None
            whole = events.Chunk(None, event.role, event.message_id, text_of(event.blocks))
            state, rest = _drop_repeated_text(state, replay, whole)
            return state, rest and event
    elif not replay.has_begun and not _may_begin_replay(state, event):
        return state, event
    match event:
        case events.Chunk(worker=None):
            return _drop_repeated_text(state, replay, event)
        case events.ToolCallReported(worker=None) | events.WorkerReported(parent=None):
            return _drop_repeated_report(state, replay, event)
        case events.TerminalReported() | events.WorkerMessageReported() | events.WorkerRunEnded():
            return state, None
        case events.UnreportedWorkerEnded() | events.FileWritten():
            return state, event
    is_a_workers = getattr(event, "worker", None) is not None
    return state, None if is_a_workers else event


def _may_begin_replay(state: Snapshot, event: events.Event) -> bool:
    if not isinstance(event, events.Chunk) or (event.worker, event.role) != (None, "user"):
        return False
    return not absorb_echo(state, event.message_id, event.content)


def _drop_repeated_text(state: Snapshot, replay: LateReplay, chunk: events.Chunk) -> Screened:
    if not isinstance(chunk.content, str):
        return state, None if replay.has_begun else chunk
    if replay.held and replay.held.role != chunk.role:
        return _end_replay(state), chunk
    text = (replay.held.text if replay.held else "") + chunk.content
    while text and (found := _next_message(state, replay, chunk.role, text)):
        index, known = found
        if known.startswith(text) and known != text:
            held = Message(role=chunk.role, message_id=chunk.message_id, text=text)
            return with_ledger(state, late_replay=replace(replay, held=held, has_begun=True)), None
        if not text.startswith(known):
            break
        text, replay = text[len(known) :], replace(replay, row=index + 1, held=None, has_begun=True)
    if text and replay.is_compacted and chunk.role == "thought":
        return state, None  # One that was never shown does not prove that the rest is new.
    if text:
        return expect_replay(state, False), replace(chunk, content=text)
    return _advance_replay(state, replay), None


def _next_message(
    state: Snapshot, replay: LateReplay, role: str, text: str
) -> tuple[int, str] | None:
    """Unless it is compacted, a replay leaves out only thoughts and a welcome."""
    for index in range(replay.row, replay.end) if replay.is_compacted else ():
        row = state.transcript[index]
        if isinstance(row, Message) and row.role == role and row.text.startswith(text):
            return index, row.text
    for index in range(replay.row, replay.end):
        row = state.transcript[index]
        if isinstance(row, Message) and row.role == role:
            return index, row.text
        if is_speech(row) and replay.has_begun:
            break
    return None


def _drop_repeated_report(
    state: Snapshot, replay: LateReplay, report: events.ToolCallReported | events.WorkerReported
) -> Screened:
    """Move past the row that it is about, unless that is behind us already."""
    for index in chain(range(replay.row, replay.end), reversed(range(replay.row))):
        row = state.transcript[index]
        if _is_about(report, row):
            is_next = not any(map(is_speech, state.transcript[replay.row : index]))
            row_after = max(replay.row, index + 1) if is_next else replay.row
            return _advance_replay(state, replace(replay, row=row_after)), None
    return (state if replay.is_compacted else _end_replay(state)), report


def _is_about(report: events.ToolCallReported | events.WorkerReported, row: Row) -> bool:
    if isinstance(report, events.WorkerReported):
        return isinstance(row, Dispatch) and row.subagent_id == report.worker
    if not isinstance(row, ToolCall) or row.tool_call_id != report.tool_call_id:
        return False
    return not report.announced or report.changes.get("title", row.title) == row.title


def _advance_replay(state: Snapshot, replay: LateReplay) -> Snapshot:
    rest = (state.transcript[index] for index in range(replay.row, replay.end))
    is_over = all(isinstance(row, Notice) for row in rest)
    state = with_ledger(state, late_replay=replay)
    return _end_replay(state) if is_over else state


def _end_replay(state: Snapshot) -> Snapshot:
    return expect_replay(_give_back_text(state), False)


def _give_back_text(state: Snapshot) -> Snapshot:
    """What looked like the start of an old message was a new one after all."""
    held = state._ledger.late_replay and state._ledger.late_replay.held
    if not held:
        return state
    return messages.chunk(state, events.Chunk(None, held.role, held.message_id, held.text))
