"""Which conversation a session id belongs to.

A live connection knows its sessions. One that only watches finds them in the traffic: its
`follower` takes the first, and the others are folded too, so that their workers are recognised.
"""

from silo_state._events import SessionNamed
from silo_state._protocol.vendors.air import worker_id
from silo_state._reducers.books import has_ended
from silo_state._state.ledger import Lane
from silo_state._wire.conversation import Conversation

Owner = tuple[Conversation, Lane]


class Directory:
    def __init__(self, follower: Conversation | None) -> None:
        self.conversations = [follower] if follower else []
        self.sessions_being_made = 0
        self.was_mentioned = False  # Whether the traffic has named the follower's session.
        self._follower = follower
        self._retired: set[str] = set()

    def find(self, session_id: str | None) -> Owner | None:
        if session_id is None:
            return None
        for conversation in self.conversations:
            if conversation.state.session_id == session_id:
                return conversation, None
        worker = worker_id(session_id)
        for conversation in self.conversations:
            if worker in conversation.state.delegations:
                return conversation, worker
        return None

    def claim(self, session_id: str | None, *, is_opening: bool = False) -> Owner | None:
        """Like `find`, but a watcher learns of the session from this mention."""
        owner = self.find(session_id)
        if not self._follower or not session_id:
            return owner
        if owner:
            self.was_mentioned |= owner[0] is self._follower
            return owner
        if not self._follower.state.session_id and (is_opening or not self.sessions_being_made):
            conversation = self._follower
        elif is_opening:
            conversation = Conversation()
            self.conversations.append(conversation)
        else:
            return None
        conversation.apply([SessionNamed(session_id)])
        return conversation, None

    def alive(self) -> list[Conversation]:
        return [each for each in self.conversations if not has_ended(each.state)]

    def retire(self, conversation: Conversation) -> None:
        """Remember a session that is over, so that its stragglers are not shown on another."""
        state = conversation.state
        self._retired.update(state.delegations, filter(None, [state.session_id]))

    def is_retired(self, session_id: str | None) -> bool:
        return session_id is not None and worker_id(session_id) in self._retired

    def end_connection(self) -> None:
        self.sessions_being_made = 0
        self._retired.clear()
        if self._follower:
            self.conversations[:] = [self._follower]
