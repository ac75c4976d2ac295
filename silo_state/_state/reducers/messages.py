"""Rows of text: messages, notices and compactions.

A new id, a new role or a row in between starts a message; blank text does so only where
chunks join by id, since there the first one fixes the place of its message.
"""

from collections.abc import Hashable
from typing import Any, cast

from silo_state._state import events
from silo_state._state.frozen import encodable, freeze, merged
from silo_state._state.ledger import WorkerId
from silo_state._state.persistent import NO_TEXT, to_rope, to_series
from silo_state._state.queries import says_nothing, speaker_of, worker_record
from silo_state._state.reducers.rows import add_row, next_key, with_row, with_rows, with_turn
from silo_state._state.rows import Block, Message, Notice, TextBlock
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import patch, replace

_NO_MESSAGE = Message()


def chunk(state: Snapshot, event: events.Chunk) -> Snapshot:
    worker = speaker_of(state, event.worker, event.parent_tool_call_id)
    rows = rows_of(state, worker)
    name = (event.role, event.message_id) if event.by_id and event.message_id else None
    index = len(rows) - 1 if _continues(rows.last, event) else rows.find(name)
    if index is not None:
        before = cast(Message, rows[index])
        message = extended(before, event.content)
        if event.meta and event.meta != message.meta:
            message = patch(message, meta=merged(message.meta, freeze(event.meta)))
        if message is before:
            return state
        state = with_rows(state, worker, rows.with_item(index, message))
        return _note_output(state, worker, index, message) if name else state
    is_empty = is_blank(event.content)
    if is_empty and name is None:
        return state
    message = extended(
        _NO_MESSAGE,
        event.content,
        key=next_key(state, worker),
        role=event.role,
        message_id=event.message_id,
        meta=event.meta,
        _takes_chunks=not event.stands_alone,
    )
    return (_add if is_empty else add_row)(state, worker, message, name)


def _add(state: Snapshot, worker: WorkerId, message: Message, name: Hashable) -> Snapshot:
    if not says_nothing(message):
        return add_row(state, worker, message, name)
    if message.role == "user" and not message.text:  # It would begin a turn in a replay.
        return state
    added = add_row(state, worker, message, name)
    return with_turn(added, state.turn) if state.turn and state.turn.open else added


def _note_output(state: Snapshot, worker: WorkerId, index: int, message: Message) -> Snapshot:
    """A message that began blank is output once it says something."""
    turn = state.turn
    if not turn or turn.has_output or worker or index < turn.first_row or message.role == "user":
        return state
    return state if says_nothing(message) else with_turn(state, replace(turn, has_output=True))


def unseen_chunk(state: Snapshot, event: events.UnseenChunk) -> Snapshot:
    """It makes no row, but the other side's message is over all the same."""
    last = rows_of(state, event.worker).last
    is_the_others = type(last) is Message and (last.role == "user") != (event.role == "user")
    return end_message(state, event.worker) if is_the_others else state


def is_streaming(state: Snapshot, event: events.Chunk) -> bool:
    """Whether more like `event` would go on the last row, which it may not have started."""
    worker = speaker_of(state, event.worker, event.parent_tool_call_id)
    return _continues(rows_of(state, worker).last, event)


def _continues(row: object, event: events.Chunk) -> bool:
    return (
        type(row) is Message
        and row._takes_chunks
        and not event.stands_alone
        and row.role == event.role
        and row.message_id == event.message_id
    )


def message_replaced(state: Snapshot, event: events.MessageReplaced) -> Snapshot:
    name = (event.role, event.message_id)
    if rows_of(state, event.worker).find(name) is None:
        row = replace(as_row(event), key=next_key(state, event.worker))
        return _add(state, event.worker, row, name)
    return put_message(state, event.worker, name, as_row(event))


def as_row(event: events.MessageReplaced) -> Message:
    return Message(
        role=event.role,
        message_id=event.message_id,
        blocks=event.blocks,
        meta=event.meta,
        _takes_chunks=True,
    )


def worker_result_given(state: Snapshot, event: events.WorkerResultGiven) -> Snapshot:
    worker, record = event.worker, worker_record(state, event.worker)
    if record is None:
        return state
    is_running = state.delegations[worker].state == "started"
    run = rows_of(state, worker)[record.settled_rows if is_running else 0 :]
    said = "".join(row.text for row in run if isinstance(row, Message) and row.role == "agent")
    if said.rstrip().endswith(event.text.strip()):
        return state
    return chunk(state, events.Chunk(worker, "agent", None, event.text, stands_alone=True))


def put_message(state: Snapshot, worker: WorkerId, name: Hashable, message: Message) -> Snapshot:
    """Replace the row called `name` with `message`, or add it."""
    rows = rows_of(state, worker)
    index = rows.find(name)
    if index is None:
        if says_nothing(message):
            return state
        return add_row(state, worker, replace(message, key=next_key(state, worker)), name)
    old = cast(Message, rows[index])
    message = replace(message, key=old.key, meta=merged(old.meta, message.meta))
    if message == old and message.meta == old.meta:
        return state
    return _note_output(with_row(state, worker, index, message), worker, index, message)


def end_message(state: Snapshot, worker: WorkerId = None) -> Snapshot:
    """Have the next chunk start a row, even if it has no id to tell it apart."""
    rows = rows_of(state, worker)
    if type(rows.last) is not Message:
        return state
    return with_row(state, worker, len(rows) - 1, patch(rows.last, _takes_chunks=False))


def end_unmarked_text(state: Snapshot, worker: WorkerId) -> Snapshot:
    """A call has ended. If it waited for a worker, what was said meanwhile may be that worker's."""
    last = rows_of(state, worker).last
    has_unreported_worker = state.delegation_counts.dispatched > len(state.delegations)
    if has_unreported_worker and type(last) is Message and last.message_id is None:
        return end_message(state, worker)
    return state


def extended(message: Message, content: str | Block, **changes: Any) -> Message:
    if not isinstance(content, str):
        blocks = to_series(message._blocks)
        if message._text:
            blocks = blocks.plus(TextBlock(text=str(message._text)))
        changes.update(blocks=blocks.plus(content), text=NO_TEXT, _half_character=0)
    elif content:
        text = to_rope(message._text)
        if message._half_character and "\udc00" <= content[0] <= "\udfff":
            text, content = text.without_last_character(), chr(message._half_character) + content
        half = ord(content[-1]) if "\ud800" <= content[-1] <= "\udbff" else 0
        changes.update(text=text.plus(encodable(content)), _half_character=half)
    return replace(message, **changes) if changes else message


def is_blank(content: str | Block) -> bool:
    return isinstance(content, str) and (not content or content.isspace())


def as_chunk(block: Block) -> str | Block:
    return block.text if isinstance(block, TextBlock) else block


def notice_given(state: Snapshot, event: events.NoticeGiven) -> Snapshot:
    return add_row(state, event.worker, Notice(key=next_key(state, event.worker), **event.changes))


def compaction_reported(state: Snapshot, event: events.CompactionReported) -> Snapshot:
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
        summary = notice._description or NO_TEXT
        notice = replace(notice, description=summary.plus(event.more_summary))
    notice = patch(notice, severity="error" if notice.status == "failed" else "info")
    if index is None:
        return add_row(state, worker, notice, name)
    return with_row(state, worker, index, notice)
