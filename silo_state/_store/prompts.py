"""Sending prompts in order, each when the agent can take it, and answering each with its turn."""

from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeAlias

from attrs import define

from silo_state._connection.link import error_from
from silo_state._connection.reply import Reply
from silo_state._errors import UsageError
from silo_state._protocol import commands, local
from silo_state._protocol.fields import Object
from silo_state._state.content import Block
from silo_state._state.progress import Turn
from silo_state._store.session import Session

Prompt: TypeAlias = str | Sequence[str | Block | Mapping[str, object]]

_NEVER_SENT = Turn(stop_reason="cancelled", cancel_requested=True)


@define
class _Queued:
    key: str
    blocks: list[Object]
    reply: Reply[Turn]


class Prompts:
    def __init__(self, session: Session, must_wait: Callable[[], bool]) -> None:
        self._session = session
        self._must_wait = must_wait
        self._queue: deque[_Queued] = deque()
        self._sent: dict[Hashable, Reply[Turn]] = {}

    def submit(self, prompt: Prompt) -> Reply[Turn]:
        session = self._session
        blocks = commands.prompt_blocks(prompt)
        if error := self._refusal_of(blocks):
            raise error
        reply: Reply[Turn] = session.replies.issue()
        if session.has_ended:
            session.replies.settle(reply, error=session.end_error())
        elif not self._queue and self._can_send():
            self._send(blocks, reply)
        else:
            queued = _Queued(session.conversation.take_key("prompt"), blocks, reply)
            self._queue.append(queued)
            session.conversation.apply_local(local.prompt_queued(queued.key, blocks))
            # Also after a demand for sign-in, since the user may have done it elsewhere.
            session.when_ready(reply, self._send_next)
        return reply

    def advance(self) -> None:
        self.answer_ended()
        while not self._session.state._ledger.sign_in and self._send_next():
            pass

    def answer_ended(self) -> None:
        for request, turn in self._session.state._ledger.ended_turns:
            if reply := self._sent.pop(request, None):
                self._session.replies.settle(reply, turn, error_from(turn.error))

    def drop_queued(self) -> None:
        while self._queue:
            self._session.replies.settle(self._unqueue().reply, _NEVER_SENT)

    def forget(self) -> None:
        """The session has ended, which fails the replies."""
        self._sent.clear()
        while self._queue:
            self._unqueue()

    def _can_send(self) -> bool:
        state = self._session.state
        queues = state.agent is not None and state.agent.capabilities.prompt_queueing
        return (
            self._session.is_ready and (queues or not state._ledger.turns) and not self._must_wait()
        )

    def _send_next(self) -> bool:
        if not self._queue or not self._can_send():
            return False
        queued = self._unqueue()
        if error := self._refusal_of(queued.blocks):
            self._session.replies.settle(queued.reply, error=error)
        else:
            self._send(queued.blocks, queued.reply)
        return True

    def _unqueue(self) -> _Queued:
        queued = self._queue.popleft()
        self._session.conversation.apply_local(local.prompt_unqueued(queued.key))
        return queued

    def _send(self, blocks: list[Object], reply: Reply[Turn]) -> None:
        self.answer_ended()  # Sending clears the ledger's list of ended turns.
        request = self._session.call(commands.prompt(self._session.id, blocks), lambda *_: None)
        self._sent[request] = reply

    def _refusal_of(self, blocks: list[Object]) -> UsageError | None:
        agent = self._session.link.wire.agent
        kind = agent and commands.unaccepted_block(blocks, agent.capabilities)
        return UsageError(f"This agent does not take {kind} blocks in a prompt.") if kind else None
