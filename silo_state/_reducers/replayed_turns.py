"""The turns of a replay. It marks none, so each runs from a prompt to the next."""

import re

from silo_state._reducers.bookkeeping import answer_in, with_history, with_turn
from silo_state._state.edits import replace
from silo_state._state.progress import Turn
from silo_state._state.rows import Dispatch, Message, Row, ToolCall
from silo_state._state.series import to_series
from silo_state._state.snapshot import Snapshot

# Agents replay their own notes to the model, such as `[Request interrupted]`, as the user's words.
_NOTES = re.compile(r"(\[[^][]*\])+")


def prompts_of(state: Snapshot) -> tuple[tuple[int, str], ...]:
    """The prompt of each turn that a replay may bring back, even if the last one did not."""
    prompts = dict(state._ledger.replaced_prompts)
    for turn in state.turns:
        first = state.transcript[turn.first_row : turn.end_row][:1]
        if first and _is_prompt(first[0]) and not turn.open:
            prompts.setdefault(turn._index, _squeezed(first[0]))
    return tuple(sorted(prompts.items()))


def before_row(state: Snapshot, row: Row) -> Snapshot:
    state = _place_prompt(state)
    replay = state._history.replayed_turns
    if replay and replay.current is not None and isinstance(row, ToolCall | Dispatch):
        turn = state.turns[replay.current]
        if turn.end_row is not None:  # The replay goes on after the agent's answer.
            return with_turn(state, replace(turn, end_row=None))
    return state


def close(state: Snapshot) -> Snapshot:
    """End the turn that the replay has reached, unless more of it comes."""
    return _end_at(_place_prompt(state), len(state.transcript))


def finish(state: Snapshot) -> Snapshot:
    return with_history(close(state), replayed_turns=None)


def _place_prompt(state: Snapshot) -> Snapshot:
    """If the last row is the user's, it is whole now, and may begin a turn."""
    replay, row = state._history.replayed_turns, len(state.transcript) - 1
    if replay is None or row <= replay.prompt_row or not _is_prompt(state.transcript[row]):
        return state
    said = _squeezed(state.transcript[row])
    place = _place_among([prompt for _, prompt in replay.awaited], said)
    is_more = replay.current is not None and row == replay.prompt_row + 1
    replay = replace(replay, prompt_row=row)
    if place is None and (is_more or _NOTES.fullmatch(said)):
        return with_history(state, replayed_turns=replay)
    state = _end_at(state, row)
    if place is not None:
        index, _ = replay.awaited[place]
        state = with_turn(state, replace(state.turns[index], first_row=row, end_row=None))
        replay = replace(replay, awaited=replay.awaited[place + 1 :], current=index)
    elif replay.awaited:  # It may be one of those in other words, so it gets no turn of its own.
        replay = replace(replay, current=None)
    else:
        turn = Turn(first_row=row, _index=len(state.turns))
        state = replace(state, turn=turn, turns=to_series(state.turns).plus(turn))
        replay = replace(replay, current=turn._index)
    return with_history(state, replayed_turns=replay)


def _place_among(prompts: list[str], said: str) -> int | None:
    """An agent may add to a prompt, and one that got no answer shares its row with the next."""
    if said in prompts[:1]:
        return 0
    if _NOTES.fullmatch(said):
        return None
    for fits in (said.__eq__, said.endswith, said.startswith):
        for place, prompt in enumerate(prompts):
            if prompt and fits(prompt):
                return place
    return 0 if prompts and prompts[0] and prompts[0] in said else None


def _end_at(state: Snapshot, end_row: int) -> Snapshot:
    replay = state._history.replayed_turns
    if replay is None or replay.current is None:
        return state
    turn = state.turns[replay.current]
    if turn.end_row is not None:
        return state
    text = turn._text or answer_in(state.transcript[turn.first_row : end_row])
    return with_turn(state, replace(turn, end_row=end_row, text=text))


def _is_prompt(row: Row) -> bool:
    return isinstance(row, Message) and row.role == "user"


def _squeezed(row: Row) -> str:
    return "".join(row.text.split()) if isinstance(row, Message) else ""
