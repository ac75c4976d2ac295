"""What an app gives a store: the bounds to keep, and MCP servers for the agent."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from attrs import field, frozen

from silo_state._state.errors import UsageError
from silo_state._state.frozen import freezing
from silo_state._state.value import Value

# Comparing and pickling a value recurse a few frames for each level.
DEEPEST_NESTING = 200
# The protocol's own messages nest about half as deep as this.
_SHALLOWEST_NESTING = 16


@frozen(kw_only=True)
class Limits(Value):
    """These bound how much a connection takes from an agent, and how long it waits for one.

    Making one raises `UsageError` if a limit is out of range or not above zero.
    """

    nesting: int = 100
    """How deep JSON may nest, from 16 to 200. A deeper part becomes `None`."""
    values: int = 1_000_000
    """How many JSON values one message may hold. A message with more is dropped."""
    inbox_bytes: int = 32 * 2**20
    """How much input may wait to be pumped before the transport stops reading."""
    handshake_seconds: float = 60.0
    """How long the agent has to answer `initialize` before it counts as lost."""

    def __attrs_post_init__(self) -> None:
        if not _SHALLOWEST_NESTING <= self.nesting <= DEEPEST_NESTING:
            raise UsageError(f"nesting must be from {_SHALLOWEST_NESTING} to {DEEPEST_NESTING}.")
        if type(self.values) is not int or self.values <= 0:
            raise UsageError("values must be a whole number above zero.")
        if self.inbox_bytes <= 0 or self.handshake_seconds <= 0:
            raise UsageError("inbox_bytes and handshake_seconds must be above zero.")


@frozen(kw_only=True, field_transformer=freezing)
class StdioMcpServer(Value):
    """The agent is to start this MCP server. It needs a `name` and a `command`."""

    name: str
    """What the agent calls the server."""
    command: str
    """The program. A name such as `npx` is looked up if a `StdioTransport` started the agent.
    Otherwise, give its absolute path on the agent's machine."""
    args: Sequence[str] = field(default=(), repr=False)
    """The program's arguments. They stay out of `repr`."""
    env: Mapping[str, str] = field(factory=dict, repr=False)
    """Environment variables to set for it. They stay out of `repr`."""


@frozen(kw_only=True, field_transformer=freezing)
class HttpMcpServer(Value):
    """The agent is to connect to this MCP server. It needs a `name` and a `url`."""

    name: str
    """What the agent calls the server."""
    url: str = field(repr=False)
    """The server's address. It stays out of `repr`."""
    type: str = "http"
    """It is `http` or `sse`. The agent must advertise `mcp_http` or `mcp_sse` to match."""
    headers: Mapping[str, str] = field(factory=dict, repr=False)
    """HTTP headers to send to it. They stay out of `repr`."""


McpServer: TypeAlias = StdioMcpServer | HttpMcpServer | Mapping[str, object]
