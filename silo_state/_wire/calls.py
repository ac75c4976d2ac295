"""The client's calls, matched with the agent's answers by id."""

from collections.abc import Sequence

from silo_state._events import (
    AgentIdentified,
    Connecting,
    Event,
    SessionClosed,
    SessionNamed,
    SignedIn,
)
from silo_state._protocol import calls, jsonrpc, redaction
from silo_state._protocol.calls import INITIALIZE, NEW_SESSION, REOPENINGS, Call
from silo_state._protocol.fields import Fields, Object
from silo_state._protocol.jsonrpc import RequestId
from silo_state._state.failure import Failure
from silo_state._wire.conversation import Conversation
from silo_state._wire.notifications import Notifications
from silo_state._wire.requests import Requests
from silo_state._wire.wire import Wire

_NO_SESSION_ID = Failure(message="The agent opened a session but gave no id for it.")


class Calls:
    def __init__(self, wire: Wire, notifications: Notifications, requests: Requests) -> None:
        self._wire = wire
        self._notifications = notifications
        self._requests = requests
        self._unanswered: dict[RequestId, tuple[Call, Conversation | None]] = {}
        self._handshake: list[tuple[str, Object, Sequence[Event]]] = []
        self._renegotiating = False

    def __contains__(self, request_id: RequestId) -> bool:
        return request_id in self._unanswered

    def catch_up(self, conversation: Conversation) -> None:
        """Tell a conversation of the handshake that it missed."""
        for sender, message, happened in self._handshake:
            conversation.record(sender, message)
            conversation.apply(happened)

    def end_connection(self) -> None:
        self._wire.agent = None
        self._renegotiating = False
        self._unanswered.clear()
        self._handshake.clear()
        self._requests.end_connection()
        self._notifications.end_connection()
        self._wire.directory.end_connection()

    def sent(self, message: Object, caller: Conversation | None) -> None:
        wire = self._wire
        call = Call(message.get("id"), message["method"], wire.params_of(message), wire.version)
        happened = calls.sent(call)
        if call.method == INITIALIZE and not self._renegotiating:
            self.end_connection()
            happened = [Connecting()]
        wire.directory.sessions_being_made += call.method == NEW_SESSION
        session_id = call.params.text("sessionId")
        if owner := wire.directory.claim(session_id, is_opening=call.method in REOPENINGS):
            caller, lane = owner
            if lane is not None:  # A call to a worker leaves the session's own state alone.
                caller.record("client", redaction.of_call(call.method, message))
                caller = None
        if "id" in message:
            self._unanswered[call.id] = call, caller
        self._tell(call, caller, "client", redaction.of_call(call.method, message), happened)

    def expect_answer(self, message: Object) -> None:
        call = Call(message["id"], message["method"], self._wire.params_of(message), 1)
        self._unanswered[call.id] = call, None

    def answered(self, message: Object) -> None:
        wire = self._wire
        if message["id"] not in self._unanswered:
            wire.skip("a response to no open request", message)
            return
        call, caller = self._unanswered.pop(message["id"])
        if caller and call.params.text("sessionId") not in (None, caller.state.session_id):
            caller = None  # It has gone on in another session since it asked.
        wire.directory.sessions_being_made -= call.method == NEW_SESSION
        error = jsonrpc.failure_in(Fields(message, wire.problems))
        result = calls.result_in(call, Fields(message, wire.problems))
        if error is None and call.method in (NEW_SESSION, *REOPENINGS):
            if session_id := result.text("sessionId"):
                caller = self._name(caller, session_id)
            elif call.method == NEW_SESSION:
                error = _NO_SESSION_ID

        happened = calls.answered(call, result, error)
        if caller and SessionClosed() in happened:
            self._requests.cancel(caller)
        if SignedIn() in happened:
            for earlier, _ in self._unanswered.values():
                earlier.predates_sign_in = True
        self._tell(call, caller, "agent", redaction.of_response(call.method, message), happened)
        if call.method == INITIALIZE:
            self._renegotiating = not happened
            for event in happened:
                if isinstance(event, AgentIdentified):
                    wire.agent, wire.version = event.agent, event.agent.protocol_version
        if wire.host:
            wire.host.answered(call.id, message.get("result"), error)

    def _name(self, caller: Conversation | None, session_id: str) -> Conversation | None:
        if caller is None and (owner := self._wire.directory.claim(session_id, is_opening=True)):
            caller = owner[0]
        if caller and caller in self._wire.directory.conversations:
            caller.apply([SessionNamed(session_id)])
            self._notifications.release(session_id)
        return caller

    def _tell(
        self,
        call: Call,
        caller: Conversation | None,
        sender: str,
        message: Object,
        happened: Sequence[Event],
    ) -> None:
        if call.method == INITIALIZE:
            self._handshake.append((sender, message, happened))
        for conversation in self._wire.directory.conversations:
            if conversation is caller or (caller is None and _concerns(call, conversation)):
                conversation.record(sender, message)
                conversation.apply(happened)


def _concerns(call: Call, conversation: Conversation) -> bool:
    """Whether a call that no session made concerns this one."""
    if call.method == NEW_SESSION:
        return conversation.state.session_id is None
    return not calls.is_about_a_session(call)
