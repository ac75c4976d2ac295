"""What a store's commands share: its conversation, its replies, and those that wait for `ready`."""

from collections.abc import Callable
from typing import Any

from silo_state._connection.handshake import OnAnswer
from silo_state._connection.link import Link, error_from
from silo_state._connection.reply import Replies, Reply
from silo_state._errors import DisconnectedError, SiloError
from silo_state._protocol.commands import Command
from silo_state._reducers.books import has_ended
from silo_state._state.snapshot import Snapshot
from silo_state._wire.conversation import Conversation


class Session:
    def __init__(
        self, link: Link, conversation: Conversation, report: Callable[[Exception], None]
    ) -> None:
        self.link = link
        self.conversation = conversation
        self.replies = Replies(link.rounds, link.wait, report)
        self._waiting: list[tuple[Reply[Any], Callable[[], object]]] = []

    @property
    def state(self) -> Snapshot:
        """Ahead of the published snapshot while a round is under way."""
        return self.conversation.state

    @property
    def id(self) -> str:
        return self.state.session_id or ""

    @property
    def is_ready(self) -> bool:
        return self.state._ledger.phase == "open" and not self.state._ledger.opening

    @property
    def has_ended(self) -> bool:
        return has_ended(self.state)

    def when_ready(self, reply: Reply[Any], action: Callable[[], object]) -> None:
        """Run `action` now, where misuse raises, or once ready, where it fails `reply`."""
        if self.has_ended:
            self.replies.settle(reply, error=self.end_error())
        elif self.is_ready and not self._waiting:
            try:
                action()
            except SiloError as error:
                self.replies.settle(reply, error=error)
                raise
        else:
            self._waiting.append((reply, action))

    def release_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        for reply, action in waiting:
            try:
                if reply in self.replies:
                    action()
            except SiloError as error:
                self.replies.settle(reply, error=error)

    def fail_everything(self) -> None:
        self._waiting.clear()
        self.replies.fail_all(self.end_error)

    def end_error(self) -> DisconnectedError:
        if self.state.status == "closed" or self.state.error is None:
            return DisconnectedError("The session is closed.")
        return DisconnectedError(str(self.state.error))

    def call(self, command: Command, on_answer: OnAnswer) -> int:
        return self.link.call(command, self.conversation, on_answer)

    def call_for(self, reply: Reply[None], command: Command) -> None:
        self.call(
            command,
            lambda _, failure: self.replies.settle(reply, error=error_from(failure)),
        )
