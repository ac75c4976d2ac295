"""Echoes. Once the agent has spoken only a whole one counts, and none after a turn with output."""

import re
from collections.abc import Hashable, Set
from hashlib import sha256
from typing import TypeAlias

from silo_state._state import events
from silo_state._state.ledger import Echo, Unclaimed
from silo_state._state.persistent import NO_ENTRIES, Table
from silo_state._state.reducers import messages
from silo_state._state.reducers.rows import with_ledger
from silo_state._state.rows import Block, Message, TextBlock, text_of
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import replace

# The next state, and what is left of the event.
Screened: TypeAlias = tuple[Snapshot, events.Event | None]

# How an agent that keeps a prompt as text gives back a resource: as a link, or with its contents.
_RESOURCE = re.compile(r'\s*(?:\[[^\n\]]*\]\((\S+)\)\s*\Z|<context ref="([^"]+)">)')


def check_chunk(state: Snapshot, chunk: events.Chunk) -> Screened:
    is_users = chunk.role == "user" and chunk.worker is None and not chunk.parent_tool_call_id
    if is_users and chunk.by_id and _is_in_doubt(state, chunk.message_id):
        so_far = _unclaimed(state, chunk.message_id)
        message = messages.extended(so_far.message, chunk.content)
        return _hold(state, replace(so_far, message=message), [chunk.content]), None
    if is_users and (echoed := absorb_echo(state, chunk.message_id, chunk.content, chunk.by_id)):
        return echoed, None
    return state, chunk


def check_message(state: Snapshot, message: events.MessageReplaced) -> Screened:
    if message.role != "user" or message.worker is not None or not message.blocks:
        return state, message
    if _is_in_doubt(state, message.message_id):
        whole = replace(_unclaimed(state, message.message_id), message=messages.as_row(message))
        return _hold(state, whole, list(map(messages.as_chunk, message.blocks))), None
    echoed: Snapshot | None = state
    for block in message.blocks:
        echoed = echoed and absorb_echo(echoed, message.message_id, messages.as_chunk(block), True)
    return (echoed, None) if echoed else (state, message)


def _is_in_doubt(state: Snapshot, message_id: str | None) -> bool:
    """Whether it is a new id, which the answer to a prompt may yet give."""
    echoes = state._ledger.echoes
    if not message_id or all(each.is_answered for each in echoes):
        return False
    is_shown = rows_of(state, None).find(("user", message_id)) is not None
    return not is_shown and all(each.message_id != message_id for each in echoes)


def _unclaimed(state: Snapshot, message_id: str | None) -> Unclaimed:
    new = Unclaimed(message=Message(role="user", message_id=message_id, _takes_chunks=True))
    return next((e for e in state._ledger.unclaimed if e.message.message_id == message_id), new)


def _hold(state: Snapshot, held: Unclaimed, contents: list[str | Block]) -> Snapshot:
    for echo in state._ledger.echoes:
        if not echo.is_answered and all(_ticked_off(echo, None, each) for each in contents):
            state, held = accept(state, echo.request, None), replace(held, is_alike=True)
            break
    by_id = {each.message.message_id: each for each in (*state._ledger.unclaimed, held)}
    return with_ledger(state, unclaimed=tuple(by_id.values()))


def claim(
    state: Snapshot, request: Hashable, message_id: str | None
) -> tuple[Snapshot, Unclaimed | None]:
    """A prompt is answered. If that gives no id, the likeliest message is taken for its echo."""
    held = state._ledger.unclaimed
    fitting = (each for each in held if message_id in (None, each.message.message_id))
    echo = max(fitting, key=lambda each: each.is_alike, default=None)
    if echo:
        state = with_ledger(state, unclaimed=tuple(each for each in held if each is not echo))
        state = accept(state, request, echo.message.message_id)
    return _answered(state, {request}), echo


def give_up(state: Snapshot, requests: Set[Hashable]) -> Snapshot:
    """These prompts will get no id, so only its words can mark a message as an echo."""
    unlike = tuple(each for each in state._ledger.unclaimed if not each.is_alike)
    return _answered(with_ledger(state, unclaimed=unlike), requests)


def _answered(state: Snapshot, requests: Set[Hashable]) -> Snapshot:
    """Once every prompt is answered, the messages that none has claimed are somebody else's."""
    ledger = state._ledger
    echoes = [replace(e, is_answered=True) if e.request in requests else e for e in ledger.echoes]
    state = with_ledger(state, echoes=tuple(echoes))
    if not all(each.is_answered for each in echoes):
        return state
    for each in ledger.unclaimed:
        state = messages.put_message(state, None, ("user", each.message.message_id), each.message)
    return with_ledger(state, unclaimed=())


def expect_echo(state: Snapshot, prompt: events.PromptSent) -> Snapshot:
    others = tuple(block for block in prompt.blocks if not isinstance(block, TextBlock))
    echo = Echo(request=prompt.request, text=_squeezed(text_of(prompt.blocks)), blocks=others)
    open_requests = {turn.request for turn in state._ledger.turns}
    earlier = (each for each in state._ledger.echoes if each.request in open_requests)
    if not open_requests:
        state = give_up(state, {each.request for each in state._ledger.echoes})
    return with_ledger(state, echoes=(*earlier, echo))


def note_context(state: Snapshot, prompt: events.PromptSent) -> Snapshot:
    """Few agents keep a block's audience, so context comes back looking like the user's words."""
    known = state._ledger.sent_context
    if known is None and not prompt.context:
        return state
    known = NO_ENTRIES if known is None else known
    for block in prompt.blocks:
        known = known.with_item(_digest(messages.as_chunk(block)), True)
    said, context = text_of(prompt.blocks), text_of(prompt.context)
    apart = [(messages.as_chunk(block), "") for block in prompt.context]
    for form, own in (*apart, (context, ""), (said + context, said)):
        if not messages.is_blank(form) and known.get(key := _digest(form)) is None:
            known = known.with_item(key, own)
    return with_ledger(state, sent_context=known)


def without_context(known: Table[str | bool], event: events.Event) -> events.Event:
    def own_part(content: str | Block) -> str | Block:
        own = known.get(_digest(content))
        return own if isinstance(own, str) else content

    match event:
        case events.Chunk(role="user", worker=None) if event.content:
            own = own_part(event.content)
            return replace(event, content=own) if own else events.UnseenChunk(None, "user")
        case events.MessageReplaced(role="user", worker=None):
            parts = filter(None, (own_part(messages.as_chunk(each)) for each in event.blocks))
            blocks = (TextBlock(text=each) if isinstance(each, str) else each for each in parts)
            return replace(event, blocks=tuple(blocks))
    return event


def _digest(content: str | Block) -> str:
    if not isinstance(content, str):
        content = getattr(content, "uri", None) or getattr(content, "data", None) or repr(content)
    elif resource := _RESOURCE.match(content):
        content = resource[1] or resource[2]
    return sha256(_squeezed(content)).hexdigest()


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
    if is_always_echoed and message_id:
        matches = [(each, rest) for each, rest in matches if each.message_id in (None, message_id)]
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
