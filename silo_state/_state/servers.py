"""MCP servers for the agent to connect to. Their secrets stay out of `repr`."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from attrs import field, frozen

from silo_state._state.frozen import freezing
from silo_state._state.value import Value


@frozen(kw_only=True, slots=False, field_transformer=freezing)
class StdioMcpServer(Value):
    """The agent is to start this MCP server. It needs a `name` and a `command`."""

    name: str
    """What the agent calls the server."""
    command: str
    """The program, as an absolute path on the agent's machine."""
    args: Sequence[str] = field(default=(), repr=False)
    """The program's arguments. They stay out of `repr`."""
    env: Mapping[str, str] = field(factory=dict, repr=False)
    """Environment variables to set for it. They stay out of `repr`."""


@frozen(kw_only=True, slots=False, field_transformer=freezing)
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
