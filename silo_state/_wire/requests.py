"""The agent's open requests. Each leaves this list once, and that is when it is answered."""

from collections.abc import Collection

from attrs import define

from silo_state._events import RequestClosed
from silo_state._protocol import asks, jsonrpc, redaction
from silo_state._protocol.fields import Object
from silo_state._protocol.jsonrpc import RequestId
from silo_state._protocol.vendors.air import worker_id
from silo_state._state.failure import METHOD_NOT_FOUND, REQUEST_CANCELLED
from silo_state._state.ledger import Lane
from silo_state._wire.conversation import Conversation
from silo_state._wire.directory import Owner
from silo_state._wire.wire import Wire


@define(eq=False)
class Asked:
    id: RequestId
    method: str
    # Where it shows, and under which key. One that the app's handler takes has no key.
    keys: dict[Conversation, str | None]
    lane: Lane = None
    is_recorded: bool = False


class Requests:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._open: dict[Asked, None] = {}

    def __contains__(self, asked: Asked) -> bool:
        return asked in self._open

    def for_handler(self, message: Object) -> Asked:
        owner = self._wire.directory.find(self._wire.params_of(message).text("sessionId"))
        asked = Asked(message["id"], message["method"], {})
        if owner:
            asked.keys, asked.lane = {owner[0]: None}, owner[1]
        self._open[asked] = None
        return asked

    def received(self, message: Object) -> None:
        method = message["method"]
        if method not in asks.KEY_PREFIXES:
            self._send(jsonrpc.refusal(message["id"], METHOD_NOT_FOUND, "Method not found"))
            return
        params = self._wire.params_of(message)
        session_id = params.text("sessionId")
        # A question outside any session is about signing in, so no journal keeps it.
        is_general = session_id is None and method == asks.QUESTION
        asked = Asked(message["id"], method, {}, is_recorded=not is_general)
        for conversation, asked.lane in self._audience(session_id, is_general=is_general):
            prefix = "general-question" if is_general else asks.KEY_PREFIXES[method]
            if event := asks.asked(method, params, conversation.peek_key(prefix), asked.lane):
                asked.keys[conversation] = conversation.take_key(prefix)
                if asked.is_recorded:
                    conversation.record("agent", redaction.of_request(message))
                conversation.apply([event])
        if asked.keys:
            self._open[asked] = None
        else:
            self._wire.skip("a request that no session can show, and cancelled it", message)
            self._send(jsonrpc.success(asked.id, asks.cancelled(method)))

    def with_key(self, conversation: Conversation, key: str) -> Asked | None:
        return next((each for each in self._open if each.keys.get(conversation) == key), None)

    def answer(self, asked: Asked, response: Object) -> bool:
        if asked not in self._open:
            return False
        self._send(response)
        self._close(asked, response)
        return True

    def saw_answer(self, response: Object, key: object) -> None:
        """Someone else's answer. Ids may repeat, so a journal gives the key as well."""
        for asked in self._open:
            if asked.id == response["id"] and (key is None or key in asked.keys.values()):
                self._close(asked, response)
                return

    def withdraw(self, request_id: object) -> None:
        if asked := next((each for each in self._open if each.id == request_id), None):
            self.answer(asked, _cancelled(asked.id))

    def cancel(self, conversation: Conversation, lanes: Collection[Lane] | None = None) -> None:
        for asked in list(self._open):
            if conversation in asked.keys and (lanes is None or asked.lane in lanes):
                if asked.method in asks.KEY_PREFIXES:
                    self.answer(asked, jsonrpc.success(asked.id, asks.cancelled(asked.method)))
                else:
                    self.answer(asked, _cancelled(asked.id))

    def end_connection(self) -> None:
        self._open.clear()

    def _audience(self, session_id: str | None, *, is_general: bool) -> list[Owner]:
        directory = self._wire.directory
        alive = directory.alive()
        if is_general:
            return [(each, None) for each in alive]
        if owner := directory.claim(session_id):
            return [owner] if owner[0] in alive else []
        if len(alive) != 1 or directory.is_retired(session_id):
            return []
        return [(alive[0], session_id and worker_id(session_id))]

    def _close(self, asked: Asked, response: Object) -> None:
        del self._open[asked]
        for conversation, key in asked.keys.items():
            if key:
                if asked.is_recorded:
                    conversation.record("client", redaction.of_answer(response), key=key)
                conversation.apply([RequestClosed(key)])

    def _send(self, response: Object) -> None:
        if self._wire.host:
            self._wire.host.send(response)


def _cancelled(request_id: RequestId) -> Object:
    return jsonrpc.refusal(request_id, REQUEST_CANCELLED, "Request cancelled")
