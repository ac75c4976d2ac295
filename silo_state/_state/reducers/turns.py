"""Turns. Several can be open when an agent queues prompts; `Snapshot.turn` is the newest."""

from collections.abc import Callable, Hashable
from itertools import filterfalse

from attrs import asdict

from silo_state._state import events
from silo_state._state.errors import REQUEST_CANCELLED, Failure
from silo_state._state.ledger import OpenTurn
from silo_state._state.persistent import Rope, to_series
from silo_state._state.progress import Turn
from silo_state._state.queries import has_ended
from silo_state._state.reducers import echoes
from silo_state._state.reducers.rows import (
    add_row,
    answer_in,
    finish_replayed_turns,
    next_key,
    settle_transcript,
    stop_calls,
    with_ledger,
    with_status,
    with_turn,
)
from silo_state._state.rows import Message
from silo_state._state.snapshot import Snapshot
from silo_state._state.value import patch, replace


def prompt_queued(state: Snapshot, event: events.PromptQueued) -> Snapshot:
    prompt = Message(key=event.key, role="user", blocks=event.blocks)
    was_held = any(each.key == prompt.key for each in state.held_prompts)
    if event.is_held or was_held or has_ended(state):
        held, queued = _with(state.held_prompts, prompt), _without(state.queued_prompts, prompt.key)
        return patch(state, held_prompts=held, queued_prompts=queued)
    return patch(state, queued_prompts=_with(state.queued_prompts, prompt))


def prompt_unqueued(state: Snapshot, event: events.PromptUnqueued) -> Snapshot:
    held, queued = (
        _without(each, event.key) for each in (state.held_prompts, state.queued_prompts)
    )
    return patch(state, held_prompts=held, queued_prompts=queued)


def _with(prompts: tuple[Message, ...], prompt: Message) -> tuple[Message, ...]:
    return tuple({each.key: each for each in (*prompts, prompt)}.values())


def _without(prompts: tuple[Message, ...], key: str) -> tuple[Message, ...]:
    return tuple(each for each in prompts if each.key != key)


def prompt_sent(state: Snapshot, event: events.PromptSent) -> Snapshot:
    state = _begin(state, Turn(open=True), event.request)
    row = Message(key=next_key(state, None), role="user", blocks=event.blocks, meta=event.meta)
    state = add_row(state, None, row)
    state = with_ledger(state, ended_turns=(), sign_in=None, is_unused=False, is_work_unknown=False)
    if state._ledger.phase == "connecting":
        state = with_ledger(state, phase="open")
    return with_status(state)


def prompt_accepted(state: Snapshot, event: events.PromptAccepted) -> Snapshot:
    state, echo = echoes.claim(state, event.request, event.message_id)
    state = echoes.accept(state, event.request, event.message_id)
    if echo is None or echo.ending is None:
        return state
    ending = echo.ending  # The work on it was over before this answer came.
    turns = (
        replace(t, answer_row=0) if t.request == event.request else t for t in state._ledger.turns
    )
    if ending.has_output:
        state = with_turn(state, patch(state.turns[ending._index], has_output=True))
    outcome = events.Outcome(ending.stop_reason, ending.error, ending.usage, ending.meta)
    return _end(
        with_ledger(state, turns=tuple(turns)), lambda t: t.request == event.request, outcome
    )


def prompt_ended(state: Snapshot, event: events.PromptEnded) -> Snapshot:
    state = echoes.give_up(state, {event.request})
    return _end(state, lambda each: each.request == event.request, event.outcome)


def cancel_sent(state: Snapshot, event: events.CancelSent) -> Snapshot:
    for each in state._ledger.turns:
        state = with_turn(state, patch(state.turns[each.index], cancel_requested=True))
    if not state._ledger.turns:
        return state
    return stop_calls(state, None, state._history.settled_rows, len(state.transcript))


def work_started(state: Snapshot, event: events.WorkStarted) -> Snapshot:
    """It does not show that a prompt was taken, since the work may be the agent's own."""
    state = with_ledger(_work_is_known(state), agent_running=True)
    return unprompted_turn_started(state, events.UnpromptedTurnStarted())


def work_unknown(state: Snapshot, event: events.WorkUnknown) -> Snapshot:
    """The turn stays open, since it may yet end, but no call is shown as running."""
    if event.is_busy:
        return with_status(with_ledger(state, agent_running=True, is_work_unknown=False))
    state = stop_calls(state, None, state._history.settled_rows, len(state.transcript))
    return with_status(with_ledger(state, is_work_unknown=True))


def unprompted_turn_ended(state: Snapshot, event: events.UnpromptedTurnEnded) -> Snapshot:
    return _end(state, lambda each: each.request is None, event.outcome)


def unprompted_turn_started(state: Snapshot, event: events.UnpromptedTurnStarted) -> Snapshot:
    if state._ledger.turns:
        return state
    state = with_ledger(state, replaced=()) if not state._ledger.opening else state
    turn = Turn(open=True, dispatched=state.turn.dispatched if state.turn else 0)
    return with_status(_begin(state, turn, None))


def work_stopped(state: Snapshot, event: events.WorkStopped) -> Snapshot:
    """An agent repeats `idle`, even with its last reason, and a repeat ends no turn."""
    ledger, turn, reason = state._ledger, state.turn, event.outcome.stop_reason
    is_awaited = turn is not None and (turn.has_output or turn.cancel_requested)
    is_new_reason = reason is not None and (reason != ledger.last_stop_reason or is_awaited)
    state = with_ledger(
        state, agent_running=False, last_stop_reason=reason or ledger.last_stop_reason
    )
    state = _work_is_known(state)
    if not ledger.agent_running and not is_new_reason:
        return state
    if ledger.turns and not any(each.accepted for each in ledger.turns):
        return _end_other_work(state, event.outcome)
    return with_status(_end(state, lambda each: each.accepted, event.outcome))


def _end_other_work(state: Snapshot, outcome: events.Outcome) -> Snapshot:
    """No prompt is known to be taken yet, so what was said answers none of them."""
    rows, newest = len(state.transcript), state.turns[-1]
    ending = replace(newest, **asdict(outcome, recurse=False))
    state = with_turn(state, patch(newest, has_output=False))
    turns = tuple(replace(each, answer_row=rows) for each in state._ledger.turns)
    unclaimed = (replace(each, ending=each.ending or ending) for each in state._ledger.unclaimed)
    return settle_transcript(with_ledger(state, turns=turns, unclaimed=tuple(unclaimed)), rows)


def cancel_all(state: Snapshot) -> Snapshot:
    state = echoes.give_up(state, {each.request for each in state._ledger.echoes})
    return _end(finish_replayed_turns(state), lambda each: True, events.Outcome("cancelled"))


def abandon_all(state: Snapshot, error: Failure) -> Snapshot:
    state = echoes.give_up(state, {each.request for each in state._ledger.echoes})
    state, answered = finish_replayed_turns(state), state._ledger.ended_turns
    state = _end(state, lambda each: True, events.Outcome(error=error))
    state = with_ledger(state, ended_turns=answered, agent_running=False, is_work_unknown=False)
    state = patch(state, held_prompts=state.held_prompts + state.queued_prompts, queued_prompts=())
    return with_status(settle_transcript(state, len(state.transcript)))


def _work_is_known(state: Snapshot) -> Snapshot:
    was_unknown = state._ledger.is_work_unknown
    return with_status(with_ledger(state, is_work_unknown=False)) if was_unknown else state


def _begin(state: Snapshot, turn: Turn, request: Hashable) -> Snapshot:
    state = finish_replayed_turns(state)
    turn = replace(turn, first_row=len(state.transcript), _index=len(state.turns))
    begun = OpenTurn(index=turn._index, request=request, accepted=request is None)
    state = replace(state, turn=turn, turns=to_series(state.turns).plus(turn))
    return with_ledger(state, turns=(*state._ledger.turns, begun))


def _end(state: Snapshot, ends: Callable[[OpenTurn], bool], outcome: events.Outcome) -> Snapshot:
    ending = list(filter(ends, state._ledger.turns))
    if not ending:
        return state
    remaining = tuple(filterfalse(ends, state._ledger.turns))
    for each in ending:
        turn = replace(
            state.turns[each.index],
            open=False,
            end_row=len(state.transcript),
            text=_answer(state, each),
            **asdict(outcome, recurse=False),
        )
        if turn.cancel_requested and turn.error and turn.error.code == REQUEST_CANCELLED:
            turn = replace(turn, stop_reason="cancelled", error=None)
        state = with_turn(state, turn)
        if each.request is not None:
            state = with_ledger(
                state, ended_turns=(*state._ledger.ended_turns, (each.request, turn))
            )
        if turn.has_output:
            state = echoes.expect_no_echo(state, each.request)
    stop = state.turns[remaining[0].index].first_row if remaining else len(state.transcript)
    if (newest := state.turns[(remaining or ending)[-1].index]) is not state.turn:
        state = replace(state, turn=newest)
    return with_status(with_ledger(settle_transcript(state, stop), turns=remaining))


def _answer(state: Snapshot, turn: OpenTurn) -> Rope:
    """A prompt that the agent queued has its row among those of the turn before."""
    end_of_last = (turn.index and state.turns[turn.index - 1].end_row) or 0
    start = max(state.turns[turn.index].first_row, end_of_last, turn.answer_row)
    return answer_in(state.transcript[start:])
