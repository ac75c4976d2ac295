"""What observers are told as it happens, and a snapshot does not keep."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen
from typing_extensions import override

from silo_state._state.errors import Failure
from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.progress import Delegation
from silo_state._state.value import Value


@frozen(kw_only=True, field_transformer=freezing)
class Update(Value):
    """`SessionStore.on_update` gives one of these for each notification from the agent."""

    kind: str = ""
    """The update's kind, such as `tool_call`. For any other notification, it is the method."""
    session_id: str | None = None
    """The session that it names, if any."""
    subagent_id: str | None = None
    """The worker that produced it, or `None` if the agent itself did."""
    delegation: Delegation | None = None
    """The worker that it is about, if it reports a step in a worker's life."""
    raw: Mapping[str, Json] = NO_JSON
    """The update as the agent sent it."""


@frozen(kw_only=True, field_transformer=freezing)
class WireMessage(Value):
    """An extension is given one of these for each message of the session, from either side."""

    sender: str = "agent"
    """It is `agent` or `client`."""
    method: str = ""
    """The JSON-RPC method. A response has that of its request."""
    params: Mapping[str, Any] = NO_JSON
    """The parameters, as read-only JSON. A response has those of its request."""
    result: Any = None
    """The result of a response that succeeded, as read-only JSON."""
    error: Failure | None = None
    """The error of a response that failed."""


@frozen(kw_only=True)
class Diagnostic(Value):
    """This is something for the app's developer to read. `str()` gives its text."""

    kind: str = "skipped"
    """It is `log` (stderr or a transport's line), `skipped` (bad input), `journal` or `tools`."""
    text: str = ""
    """The line, or what went wrong."""

    @override
    def __str__(self) -> str:
        return self.text
