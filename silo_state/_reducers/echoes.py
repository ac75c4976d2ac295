"""The agent's receipt of a prompt: its acceptance, and an echo whose row is already there.

An echo is expected until the next prompt after its turn has ended.
"""

from collections.abc import Hashable

from silo_state._events import PromptSent
from silo_state._reducers.books import note
from silo_state._state.content import Block, TextBlock, text_of
from silo_state._state.frozen import replace
from silo_state._state.ledger import Echo
from silo_state._state.snapshot import Snapshot


def expect_echo(state: Snapshot, prompt: PromptSent) -> Snapshot:
    others = tuple(block for block in prompt.blocks if not isinstance(block, TextBlock))
    echo = Echo(request=prompt.request, text=_squeezed(text_of(prompt.blocks)), blocks=others)
    open_requests = {turn.request for turn in state._ledger.turns}
    earlier = (each for each in state._ledger.echoes if each.request in open_requests)
    return note(state, echoes=(*earlier, echo))


def accept(state: Snapshot, request: Hashable, message_id: str | None) -> Snapshot:
    """The agent has taken a prompt, and may have given it an id."""
    ledger = state._ledger
    turns = (replace(t, accepted=True) if t.request == request else t for t in ledger.turns)
    echoes = (
        replace(each, message_id=message_id) if each.request == request and message_id else each
        for each in ledger.echoes
    )
    return note(state, turns=tuple(turns), echoes=tuple(echoes))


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
    matches += [(each, each) for each in echoes if unnamed and each.request == awaited]
    if not matches:
        return None
    echo, rest = matches[0]
    state = note(state, echoes=tuple(rest if each is echo else each for each in echoes))
    return accept(state, echo.request, echo.message_id or message_id)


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
