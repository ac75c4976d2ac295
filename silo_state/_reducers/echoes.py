"""Recognising the agent's echo of a prompt, whose row is already in the transcript."""

from silo_state._reducers.books import note
from silo_state._state.content import Block, TextBlock, text_of
from silo_state._state.frozen import encodable, replace
from silo_state._state.ledger import OpenTurn
from silo_state._state.snapshot import Snapshot


def expecting_echo(turn: OpenTurn, blocks: tuple[Block, ...]) -> OpenTurn:
    others = tuple(block for block in blocks if not isinstance(block, TextBlock))
    return replace(turn, unechoed_text=_squeezed(text_of(blocks)), unechoed_blocks=others)


def absorb_echo(state: Snapshot, message_id: str | None, content: str | Block) -> Snapshot | None:
    """The state with `content` ticked off an open prompt, or `None` if it is no echo."""
    turns = state._ledger.turns
    for position, turn in enumerate(turns):
        if rest := _ticked_off(turn, message_id, content):
            rest = replace(rest, accepted=True, message_id=turn.message_id or message_id)
            return note(state, turns=(*turns[:position], rest, *turns[position + 1 :]))
    return None


def _ticked_off(turn: OpenTurn, message_id: str | None, content: str | Block) -> OpenTurn | None:
    if isinstance(content, str):
        text = _squeezed(encodable(content))
        if text and turn.unechoed_text.startswith(text):
            return replace(turn, unechoed_text=turn.unechoed_text[len(text) :])
    elif content in turn.unechoed_blocks:
        blocks = list(turn.unechoed_blocks)
        blocks.remove(content)
        return replace(turn, unechoed_blocks=tuple(blocks))
    return turn if message_id and message_id == turn.message_id else None


def _squeezed(text: str) -> str:
    """Without white space, which an agent may trim, or add between blocks."""
    return "".join(text.split())
