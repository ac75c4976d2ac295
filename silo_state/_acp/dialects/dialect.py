"""What one vendor may add to the protocol. A hook is optional, and may see any agent's data."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import TypeAlias

from attrs import field, frozen

from silo_state._acp.fields import Fields, Object
from silo_state._state.agent import ConfigChoice
from silo_state._state.events import Chunk, Event, ToolCallReported
from silo_state._state.frozen import dig_text
from silo_state._state.ledger import WorkerId

Decoder: TypeAlias = Callable[[Fields, WorkerId], list[Event]]


@frozen
class AddressedParams:
    """As much of a message as is for one session, with the clues to which session that is."""

    params: Object
    session_id: str | None = None
    worker: str | None = None
    worker_name: str | None = None
    is_for_all_with_workers: bool = False


def whole(params: Object) -> list[AddressedParams]:
    return [AddressedParams(params, dig_text(params, "sessionId"))]


@frozen
class VendorMessage:
    """A notification or request that tells us something, and needs nothing from the user."""

    decode: Decoder
    split: Callable[[Object], list[AddressedParams]] = whole
    # The result, if it comes as a request. With none, that gets "method not found".
    acknowledge: Callable[[Object], Object] | None = None


@frozen
class UserRequest:
    """A request for the user, as a translation to and from one of the protocol's own."""

    method: str
    params: Callable[[Object], Object]
    result: Callable[[Object], Object]
    # Whatever else it tells us.
    decode: Decoder = field(default=lambda params, worker: [])


def plan_approval(title: str | None, plan: str | None) -> Object:
    """The parameters of a permission request. The answer is `accepted` or `rejected`."""
    options = [
        {"optionId": "accepted", "name": "Accept the plan", "kind": "allow_once"},
        {"optionId": "rejected", "name": "Reject the plan", "kind": "reject_once"},
    ]
    return {"title": title or "Go ahead with this plan?", "description": plan, "options": options}


def choice_field(title: str, choices: list[Object], *, takes_several: bool) -> Object:
    """A field of a question's form."""
    if takes_several:
        return {"title": title, "type": "array", "items": {"anyOf": choices}}
    return {"title": title, "type": "string", "oneOf": choices}


def choice_form(params: Object, title: str | None, fields: dict[str, Object]) -> Object:
    """The parameters of a question whose every field must be answered."""
    return {
        "message": title or "\n".join(each["title"] for each in fields.values()),
        "toolCallId": dig_text(params, "toolCallId"),
        "requestedSchema": {"properties": fields, "required": list(fields)},
    }


@frozen
class Efforts:
    """How hard a model may think, where each legacy model lists that in its `_meta`."""

    key: str  # Of the present level, there and in the `_meta` of `session/set_model`.
    levels: Callable[[Fields], tuple[ConfigChoice, ...]]


@frozen
class Dialect:
    # The hooks on an update run only if it has one of these: as a key of its `_meta`, or in a tool
    # call also as a key of its raw input or output, or as its kind.
    marks: Set[str] = frozenset()
    # `read_chunk` also runs on text that begins with one of these.
    text_marks: tuple[str, ...] = ()
    # Entries for the `_meta` of the capabilities that we advertise.
    advertises: Object = field(factory=dict)
    # Kinds of update of its own.
    updates: Mapping[str, Decoder] = field(factory=dict)
    # Methods of its own.
    messages: Mapping[str, VendorMessage] = field(factory=dict)
    user_requests: Mapping[str, UserRequest] = field(factory=dict)
    # Events that it sends as the agent's text, by how that begins. `None` means that it is text.
    text_signals: Mapping[str, Callable[[str], Event | None]] = field(factory=dict)
    # The events that take an update's place, if any do. It is also given the sender.
    read_update: Callable[[Object, WorkerId], list[Event] | None] | None = None
    # The events that take a chunk's place, if any do.
    read_chunk: Callable[[Chunk], list[Event] | None] | None = None
    # Amends the report on a tool call from the call as sent, and gives any further events.
    read_tool_call: Callable[[Object, ToolCallReported], Iterable[Event] | None] | None = None
    # An event that was made from a response's result, amended.
    read_response: Callable[[Object, Event], Event] | None = None
    # From an update's `_meta`, the worker that sent it under its parent's session id.
    sender: Callable[[object], str | None] | None = None
    # The worker that a wire id stands for, if the id is of this vendor's form.
    worker_named_by: Callable[[str], str | None] | None = None
    efforts: Efforts | None = None
    # Whether a question's field is to be masked.
    is_secret: Callable[[Object], bool] | None = None
    # The `_meta` that carries a key, if this sign-in method, as the agent listed it, takes one.
    key_meta: Callable[[Object, str], Object | None] | None = None
