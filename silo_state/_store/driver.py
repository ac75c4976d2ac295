"""A store's side of its connection: what it does in each round, and how it begins and ends."""

from collections.abc import Callable

from silo_state._connection.link import Link
from silo_state._protocol import commands, local
from silo_state._protocol.fields import Object
from silo_state._recording.journal import Journal
from silo_state._state.ledger import Ledger
from silo_state._store.opener import Opener
from silo_state._store.options import Options
from silo_state._store.prompts import Prompts
from silo_state._store.publisher import Publisher
from silo_state._store.session import Session
from silo_state._wire.conversation import Conversation


class Driver:
    def __init__(
        self,
        link: Link,
        conversation: Conversation,
        journal: Journal | None,
        cwd: str,
        servers: list[Object],
        on_error: Callable[[Exception], object],
    ) -> None:
        self.publisher = Publisher(conversation, link.rounds, on_error)
        self.session = Session(link, conversation, self.publisher.report)
        self.opener = Opener(self.session, cwd, servers)
        self.options = Options(self.session)
        self.prompts = Prompts(self.session, self.options.expects_fallback)
        self.publish = self.publisher.publish
        self.is_closed = False
        self._link = link
        self._conversation = conversation
        self._journal = journal
        self._ledger: Ledger | None = None
        link.rounds.members += (self,)
        if link.is_live:
            link.wire.directory.conversations.append(conversation)
            link.router.calls.catch_up(conversation)
            if link.loss is not None:
                conversation.apply_local(local.lost(link.loss))
            self.opener.open_by_default()

    def prepare(self) -> None:
        # Whatever can make a command due also writes to the ledger; plain rows do not.
        if self._conversation.state._ledger is not self._ledger:
            self._advance()
            self._ledger = self._conversation.state._ledger
        if self._journal:
            self._journal.flush()
        self.publisher.prepare()

    def cancel(self) -> None:
        session = self.session
        self.prompts.drop_queued()
        if session.is_ready:
            self._link.notify(commands.cancel(session.id), self._conversation)
        self._link.router.requests.cancel(self._conversation)

    def reconnecting(self) -> None:
        if not self.is_closed:
            self._advance()
            self.opener.open_by_default()

    def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        link = self._link
        if link.is_live:
            if self.session.state._ledger.turns:
                self.cancel()
            self.opener.let_go()
        self._conversation.apply_local(local.closed())
        link.wire.directory.conversations.remove(self._conversation)
        self._advance()
        if self._journal:
            self._journal.close()
        link.rounds.after(self._leave)
        link.rounds.run()

    def _leave(self) -> None:
        rounds = self._link.rounds
        rounds.members = tuple(member for member in rounds.members if member is not self)
        self.publisher.complete()

    def _advance(self) -> None:
        session = self.session
        self.prompts.answer_ended()
        if not session.has_ended:
            self.opener.advance()
        if session.has_ended:
            self.prompts.forget()
            session.fail_everything()
        elif session.is_ready:
            session.release_waiting()
            self.prompts.advance()
