"""Echoes. Once the agent has spoken only a whole one counts, and none after a turn with output."""

from collections.abc import Hashable
from typing import TypeAlias

from silo_state._state import events
from silo_state._state.ledger import Echo
from silo_state._state.reducers import messages
from silo_state._state.reducers.rows import with_ledger
from silo_state._state.rows import Block, Message, TextBlock, text_of
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import replace

# The next state, and what is left of the event.
Screened: TypeAlias = tuple[Snapshot, events.Event | None]


def check_chunk(state: Snapshot, chunk: events.Chunk) -> Screened:
    is_users = chunk.role == "user" and chunk.worker is None and not chunk.parent_tool_call_id
    if is_users and (echoed := absorb_echo(state, chunk.message_id, chunk.content, chunk.by_id)):
        return echoed, None
    return state, chunk


def check_message(state: Snapshot, message: events.MessageReplaced) -> Screened:
    if message.role != "user" or message.worker is not None or not message.blocks:
        return state, message
    echoed: Snapshot | None = state
    for block in message.blocks:
        echoed = echoed and absorb_echo(echoed, message.message_id, messages.as_chunk(block), True)
    return (echoed, None) if echoed else (state, message)


def expect_echo(state: Snapshot, prompt: events.PromptSent) -> Snapshot:
    others = tuple(block for block in prompt.blocks if not isinstance(block, TextBlock))
    echo = Echo(request=prompt.request, text=_squeezed(text_of(prompt.blocks)), blocks=others)
    open_requests = {turn.request for turn in state._ledger.turns}
    earlier = (each for each in state._ledger.echoes if each.request in open_requests)
    return with_ledger(state, echoes=(*earlier, echo))


def expect_no_echo(state: Snapshot, request: Hashable) -> Snapshot:
    """Only a message's id can still mark it as the echo of this prompt."""
    echoes = state._ledger.echoes
    spent = (replace(e, text=b"", blocks=()) if e.request == request else e for e in echoes)
    return with_ledger(state, echoes=tuple(spent))


def accept(state: Snapshot, request: Hashable, message_id: str | None) -> Snapshot:
    """The agent has taken a prompt, and may have given it an id."""
    ledger = state._ledger
    turns = (replace(t, accepted=True) if t.request == request else t for t in ledger.turns)
    echoes = (
        replace(each, message_id=message_id) if each.request == request and message_id else each
        for each in ledger.echoes
    )
    return with_ledger(state, turns=tuple(turns), echoes=tuple(echoes))


def absorb_echo(
    state: Snapshot, message_id: str | None, content: str | Block, is_always_echoed: bool = False
) -> Snapshot | None:
    """The state with `content` ticked off a prompt, or `None` if it is no echo.

    Where a prompt `is_always_echoed`, the user's next message is its echo, however it is worded.
    """
    echoes = state._ledger.echoes
    unnamed = {each.request for each in echoes if is_always_echoed and not each.message_id}
    awaited = next((each.request for each in state._ledger.turns if each.request in unnamed), None)
    matches = [(each, rest) for each in echoes if (rest := _ticked_off(each, message_id, content))]
    if len(echoes) == 1 and _has_spoken(state):
        matches = [
            (each, rest) for each, rest in matches if not rest.text or rest.text == each.text
        ]
    matches += [(each, each) for each in echoes if unnamed and each.request == awaited]
    if not matches:
        return None
    echo, rest = matches[0]
    state = with_ledger(state, echoes=tuple(rest if each is echo else each for each in echoes))
    return accept(state, echo.request, echo.message_id or message_id)


def _has_spoken(state: Snapshot) -> bool:
    last = rows_of(state, None).last
    return isinstance(last, Message) and last.role == "agent"


def _ticked_off(echo: Echo, message_id: str | None, content: str | Block) -> Echo | None:
    if isinstance(content, str) and (text := _squeezed(content)) and echo.text.startswith(text):
        return replace(echo, text=echo.text[len(text) :])
    for position, block in enumerate(echo.blocks):
        if block == content or _is_link_to(block, content):
            return replace(echo, blocks=echo.blocks[:position] + echo.blocks[position + 1 :])
    return echo if message_id and message_id == echo.message_id else None


def _is_link_to(block: Block, content: str | Block) -> bool:
    """An agent that keeps a prompt as text sends a resource back as a link in Markdown."""
    uri = getattr(block, "uri", None)
    return (
        isinstance(content, str) and bool(uri) and content.rstrip().rstrip(")").endswith(f"{uri}")
    )


def _squeezed(text: str) -> bytes:
    """Without white space, which an agent may trim or add; in UTF-16, which it may cut anywhere."""
    return "".join(text.split()).encode("utf-16-le", "surrogatepass")
