"""Messages. A new id, a new role or a row in between starts a row; blank text never does."""

from collections.abc import Hashable
from typing import Any, cast

from silo_state._events import Chunk, MessageReplaced, UnseenChunk
from silo_state._reducers.rows import add_row, next_key, with_row, with_rows
from silo_state._state.content import Block, TextBlock
from silo_state._state.frozen import encodable, merged, patch, replace
from silo_state._state.ledger import Owner
from silo_state._state.queries import owner_under
from silo_state._state.rope import NO_TEXT
from silo_state._state.rows import Message
from silo_state._state.series import Series, to_series
from silo_state._state.snapshot import Snapshot, rows_of

_STREAMED = replace(Message(), _takes_chunks=True)


def chunk(state: Snapshot, event: Chunk) -> Snapshot:
    owner = owner_under(state, event.owner, event.parent_tool_call_id)
    role, content = event.role, event.content
    rows = rows_of(state, owner)
    index, row = rows._size - 1, rows._last
    continues = _continues(row, event)
    name = (role, event.message_id) if event.by_id and event.message_id else None
    if name and not continues and (found := rows.find(name)) is not None:
        index, row, continues = found, rows[found], True

    if continues:
        message: Message = extended(row, content) if content else row  # type: ignore[arg-type,assignment]
        if event.meta:
            message = patch(message, meta=merged(message.__dict__["meta"], event.meta))
        if message is row:
            return state
        return with_rows(state, owner, rows.with_item(index, message))
    if is_blank(content):
        return state
    key = next_key(state, owner)
    message = replace(_STREAMED, key=key, role=role, message_id=event.message_id, meta=event.meta)
    state = add_row(state, owner, extended(message, content), name)
    return end_message(state, owner) if event.stands_alone else state


def more_text(state: Snapshot, event: Chunk) -> Snapshot:
    """All that is left to do for a chunk like the last, while that `is_streaming`."""
    owner = owner_under(state, event.owner, event.parent_tool_call_id)
    rows: Series[Any] = rows_of(state, owner)
    return with_rows(
        state, owner, rows.with_item(rows._size - 1, extended(rows._last, event.content))
    )


def unseen_chunk(state: Snapshot, event: UnseenChunk) -> Snapshot:
    """It makes no row, but the other side's message is over all the same."""
    last = rows_of(state, event.owner)._last
    is_the_others = type(last) is Message and (last.role == "user") != (event.role == "user")
    return end_message(state, event.owner) if is_the_others else state


def is_streaming(state: Snapshot, event: Chunk) -> bool:
    """Whether more like `event` would go on the last row, which it may not have started."""
    owner = owner_under(state, event.owner, event.parent_tool_call_id)
    return _continues(rows_of(state, owner)._last, event)


def _continues(row: object, event: Chunk) -> bool:
    return (
        type(row) is Message
        and row._takes_chunks
        and not event.stands_alone
        and row.role == event.role
        and row.message_id == event.message_id
    )


def message_replaced(state: Snapshot, event: MessageReplaced) -> Snapshot:
    message = Message(role=event.role, message_id=event.message_id, blocks=event.blocks)
    name = (event.role, event.message_id)
    message = replace(message, meta=event.meta, _takes_chunks=True)
    return put_message(state, event.owner, name, message)


def put_message(state: Snapshot, owner: Owner, name: Hashable, message: Message) -> Snapshot:
    """Replace the row called `name` with `message`, or add it."""
    rows = rows_of(state, owner)
    index = rows.find(name)
    if index is None:
        if all(is_blank(as_chunk(block)) for block in message.blocks):
            return state
        return add_row(state, owner, replace(message, key=next_key(state, owner)), name)
    old = cast(Message, rows[index])
    message = replace(message, key=old.key, meta=merged(old.meta, message.__dict__["meta"]))
    is_same = message == old and message.meta == old.meta
    return state if is_same else with_row(state, owner, index, message)


def end_message(state: Snapshot, owner: Owner = None) -> Snapshot:
    """Have the next chunk start a row, even if it has no id to tell it apart."""
    rows = rows_of(state, owner)
    if type(rows._last) is not Message or not rows._last._takes_chunks:
        return state
    return with_row(state, owner, len(rows) - 1, replace(rows._last, _takes_chunks=False))


def extended(message: Message, content: str | Block) -> Message:
    if not isinstance(content, str):
        blocks = to_series(message._blocks)
        if message._text:
            blocks = blocks.plus(TextBlock(text=str(message._text)))
        return replace(message, _blocks=blocks.plus(content), _text=NO_TEXT, _half_character=0)
    text = message._text
    if not message._half_character and content.isascii():
        return replace(message, _text=text.plus(content))
    if message._half_character and "\udc00" <= content[0] <= "\udfff":
        text, content = text.without_last_character(), chr(message._half_character) + content
    half = ord(content[-1]) if "\ud800" <= content[-1] <= "\udbff" else 0
    return replace(message, _text=text.plus(encodable(content)), _half_character=half)


def is_blank(content: str | Block) -> bool:
    return isinstance(content, str) and (not content or content.isspace())


def as_chunk(block: Block) -> str | Block:
    return block.text if isinstance(block, TextBlock) else block
