"""Sending prompts in order, each when the agent can take it, and answering each with its turn."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeAlias

from attrs import evolve, frozen

from silo_state._acp import commands, local_events
from silo_state._acp.fields import Object
from silo_state._acp.session import Session
from silo_state._acp.wire import Wire
from silo_state._state import queries
from silo_state._state.progress import Turn
from silo_state._state.rows import Block
from silo_state._store.reply import Replies, Reply

Prompt: TypeAlias = str | Sequence[str | Block | Mapping[str, object]]

_NEVER_SENT = Turn(stop_reason="cancelled", cancel_requested=True, end_row=0)


@frozen
class _Unsent:
    blocks: list[Object]
    meta: Object | None
    reply: Reply[Turn]


class Prompts:
    def __init__(
        self, wire: Wire, session: Session, replies: Replies, is_held_up: Callable[[], bool]
    ) -> None:
        self._wire = wire
        self._session = session
        self._replies = replies
        self._is_held_up = is_held_up
        self._queue: dict[str, _Unsent] = {}
        self._sent: dict[Hashable, Reply[Turn]] = {}

    def submit(self, prompt: Prompt, meta: Object | None) -> Reply[Turn]:
        unsent = _Unsent(self._checked(prompt), meta, self._replies.issue())
        # Even after a demand for sign-in, since the user may have done that elsewhere.
        self._send_next()
        if not self._queue and self._can_send():
            self._send(unsent)
        elif not queries.has_ended(self._session.state):
            self._enqueue(self._new_key(), unsent)
        return unsent.reply

    def replace(self, key: str, prompt: Prompt) -> bool:
        blocks = self._checked(prompt)
        if unsent := self._queue.get(key):
            self._enqueue(key, evolve(unsent, blocks=blocks))
        elif is_held := self._is_held(key):
            self._session.apply_local(local_events.prompt_queued(key, blocks))
        return unsent is not None or is_held

    def withdraw(self, key: str) -> bool:
        if key in self._queue:
            self._replies.settle(self._unqueue(key).reply, _NEVER_SENT)
        elif self._is_held(key):
            self._session.apply_local(local_events.prompt_unqueued(key))
        else:
            return False
        return True

    def advance(self) -> None:
        while not queries.needs_sign_in(self._session.state) and self._send_next():
            pass

    def answer_ended(self) -> None:
        for request, turn in queries.ended_turns(self._session.state):
            if reply := self._sent.pop(request, None):
                self._replies.settle_by(reply, turn.error, turn)

    def drop_queued(self) -> None:
        for key in list(self._queue):
            self.withdraw(key)

    def hold_queued(self) -> None:
        """The session has ended. A loss or a close has held them already; a refusal has not."""
        queue, self._queue = self._queue, {}
        for key, unsent in queue.items():
            if not self._is_held(key):
                self._session.apply_local(local_events.prompt_queued(key, unsent.blocks))

    def _is_held(self, key: str) -> bool:
        return any(each.key == key for each in self._session.state.held_prompts)

    def _new_key(self) -> str:
        """A held prompt may have its key from an earlier run."""
        while self._is_held(key := self._session.take_key("prompt")):
            pass
        return key

    def _checked(self, prompt: Prompt) -> list[Object]:
        blocks = commands.prompt_blocks(prompt)
        commands.check_blocks(blocks, self._wire.agent)
        return blocks

    def _can_send(self) -> bool:
        state = self._session.state
        agent_queues = state.agent is not None and state.agent.capabilities.prompt_queueing
        is_free = agent_queues or not queries.is_in_turn(state)
        is_writing = queries.expects_write_fallback(state) or self._is_held_up()
        return is_free and queries.is_open(state) and not is_writing

    def _send_next(self) -> bool:
        if not self._queue or not self._can_send():
            return False
        unsent = self._unqueue(next(iter(self._queue)))
        with self._replies.failing(unsent.reply):
            commands.check_blocks(unsent.blocks, self._wire.agent)
            self._send(unsent)
        return True

    def _enqueue(self, key: str, unsent: _Unsent) -> None:
        self._queue[key] = unsent
        self._session.apply_local(local_events.prompt_queued(key, unsent.blocks))

    def _unqueue(self, key: str) -> _Unsent:
        self._session.apply_local(local_events.prompt_unqueued(key))
        return self._queue.pop(key)

    def _send(self, unsent: _Unsent) -> None:
        self.answer_ended()  # Sending clears the list of ended turns.
        command = commands.prompt(self._session.id, unsent.blocks, unsent.meta)
        self._sent[self._wire.call(command, self._session, None)] = unsent.reply
