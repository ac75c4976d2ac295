"""Fake agents that take tools in each way, and the messages that they send for them."""

from silo_state.testing import FakeAgent

WAYS = {"acp": {"acp": True, "http": True}, "http": {"http": True}, "stdio": {}}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def agent_by(way):
    sessions = {"resume": {}, "close": {}}
    return FakeAgent(capabilities={"mcpCapabilities": WAYS[way], "sessionCapabilities": sessions})


def server_of(agent):
    openings = [each for each in agent.sent if "mcpServers" in each.get("params", {})]
    return openings[-1]["params"]["mcpServers"][-1]


def ask(agent, method, **params):
    server_id, params = server_of(agent)["serverId"], {"_meta": META} | params
    return agent.request(
        "mcp/message", serverId=server_id, requestId="r", method=method, params=params
    )


def text_of(result):
    return "".join(block["text"] for block in result["content"])


def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b
