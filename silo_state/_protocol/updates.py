"""The `session/update` notification, whatever the version."""

from typing import Any, TypeAlias

from silo_state._events import Event
from silo_state._protocol import v1, v2
from silo_state._protocol.fields import Fields, Object, dig_text
from silo_state._protocol.vendors.gemini import MODE_PREFIX
from silo_state._state.frozen import encodable
from silo_state._state.ledger import Lane

METHOD = "session/update"

# A session id, a role and a message id: chunks that agree on these belong together.
Stream: TypeAlias = tuple[Any, str, Any]

_DECODERS = {1: v1.UPDATES, 2: v2.UPDATES}
_STREAMED_ROLES = {"agent_message_chunk": "agent", "agent_thought_chunk": "thought"}


def unwrap(message: Object, problems: list[str]) -> tuple[str, str, Fields] | None:
    """An update's session id, kind and fields."""
    params = message.get("params")
    update = params.get("update") if type(params) is dict else None
    if type(params) is dict and type(update) is dict:
        session_id, kind = params.get("sessionId"), update.get("sessionUpdate")
        if type(session_id) is str and type(kind) is str:
            return encodable(session_id), encodable(kind), Fields(update, problems)
    problems.append("Skipped an update that does not name its session and its kind.")
    return None


def tool_call_in(update: Object) -> str | None:
    return dig_text(update, "toolCallId")


def decode(kind: str, update: Fields, lane: Lane, version: int) -> list[Event]:
    decoder = _DECODERS[version].get(kind)
    return decoder(update, lane) if decoder else []


def plain_text(message: Any) -> tuple[Stream, str] | None:
    """The commonest message, a chunk of the agent's text and nothing more, without its decoder."""
    try:
        params = message["params"]
        update = params["update"]
        role = _STREAMED_ROLES.get(update["sessionUpdate"])
        if role is None or "_meta" in update or "id" in message or message["method"] != METHOD:
            return None
        content = update["content"]
        text = content["text"]
        if type(text) is str and content["type"] == "text" and MODE_PREFIX not in text:
            return (params["sessionId"], role, update.get("messageId")), text
    except (KeyError, TypeError):
        pass
    return None
