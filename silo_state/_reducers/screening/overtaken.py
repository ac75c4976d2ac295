"""A replay that a prompt has overtaken. The first thing that is no repeat is the live turn's."""

from itertools import chain

from silo_state import _events as events
from silo_state._reducers import messages
from silo_state._reducers.bookkeeping import with_ledger
from silo_state._reducers.screening.echoes import absorb_echo
from silo_state._reducers.screening.replays import expect_replay, is_speech, undo_partial_replay
from silo_state._reducers.screening.screened import Screened
from silo_state._state.edits import replace
from silo_state._state.ledger import LateReplay
from silo_state._state.rows import Dispatch, Message, Notice, Row, ToolCall
from silo_state._state.snapshot import Snapshot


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
    if not replay.has_begun and not _may_begin_replay(state, event):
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
    while text and (found := _next_message(state, replay, chunk.role)):
        index, known = found
        if known.startswith(text) and known != text:
            held = Message(role=chunk.role, message_id=chunk.message_id, text=text)
            return with_ledger(state, late_replay=replace(replay, held=held, has_begun=True)), None
        if not text.startswith(known):
            break
        text, replay = text[len(known) :], replace(replay, row=index + 1, held=None, has_begun=True)
    if text:
        return expect_replay(state, False), replace(chunk, content=text)
    return _advance_replay(state, replay), None


def _next_message(state: Snapshot, replay: LateReplay, role: str) -> tuple[int, str] | None:
    """A replay may leave out thoughts and a welcome, but not what else was said."""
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
    return _end_replay(state), report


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
