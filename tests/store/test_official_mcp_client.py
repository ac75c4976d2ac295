"""The official MCP client uses an app's tools, reaching them as the agent was told to."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from silo_state import ImageBlock
from silo_state.asyncio import attach
from silo_state.testing import FakeAgent
from tests.transports.waiting import PATIENCE

CAPABILITIES = {"http": {"mcpCapabilities": {"http": True}}, "stdio": {}}
MODES = {"2025-11-25": "legacy", "2026-07-28": "auto"}


def greet(name: str, times: int = 1) -> str:
    """Greet someone."""
    return f"Grüß dich, {name}!" * times


def measure() -> dict[str, int]:
    """Measure the window."""
    return {"width": 640}


def photograph() -> ImageBlock:
    """Take a picture of the window."""
    return ImageBlock(data="cGljdHVyZQ==", mime_type="image/png")


def jam() -> str:
    """Print the window."""
    raise OSError("Out of paper")


def by_name(pairs):
    return {each["name"]: each["value"] for each in pairs}


@asynccontextmanager
async def client_of(server, mode):
    if "command" in server:
        relay = StdioServerParameters(
            command=server["command"], args=server["args"], env=by_name(server["env"])
        )
        async with Client(relay, mode=mode) as client:
            yield client
    else:
        async with (
            httpx2.AsyncClient(headers=by_name(server["headers"]), trust_env=False) as http,
            Client(streamable_http_client(server["url"], http_client=http), mode=mode) as client,
        ):
            yield client


@pytest.fixture(params=CAPABILITIES)
def way(request):
    return request.param


@pytest.fixture(params=MODES)
def version(request):
    return request.param


@pytest.fixture
def converse(way, version, strict_subscribers):
    """Runs a coroutine function with a connected client, while its loop pumps the store."""
    agent = FakeAgent(capabilities=CAPABILITIES[way])

    async def run(conversation):
        with agent.connect(tools=[greet, measure, photograph, jam]) as store:
            attach(store)
            (opening,) = (each for each in agent.sent if each.get("method") == "session/new")
            (server,) = opening["params"]["mcpServers"]
            assert server.get("type", "stdio") == way
            async with asyncio.timeout(PATIENCE), client_of(server, MODES[version]) as client:
                assert client.protocol_version == version
                await conversation(client)

    return lambda conversation: asyncio.run(run(conversation))


def test_client_lists_the_tools_and_gets_text_data_and_a_picture(converse):
    async def conversation(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert set(tools) == {"greet", "measure", "photograph", "jam"}
        assert tools["greet"].description == "Greet someone."
        assert tools["greet"].input_schema["required"] == ["name"]
        assert tools["greet"].input_schema["properties"]["times"]["type"] == "integer"

        greeting = await client.call_tool("greet", {"name": "Zoë"})
        assert not greeting.is_error
        assert [block.text for block in greeting.content] == ["Grüß dich, Zoë!"]

        (size,) = (await client.call_tool("measure")).content
        assert json.loads(size.text) == {"width": 640}

        (picture,) = (await client.call_tool("photograph")).content
        assert (picture.data, picture.mime_type) == ("cGljdHVyZQ==", "image/png")

    converse(conversation)


def test_client_is_told_why_a_call_failed_and_can_go_on(converse):
    async def conversation(client):
        jammed = await client.call_tool("jam")
        assert jammed.is_error
        assert "Out of paper" in jammed.content[0].text

        mistyped = await client.call_tool("greet", {"name": "Zoë", "times": "twice"})
        assert mistyped.is_error
        assert "times" in mistyped.content[0].text

        with pytest.raises(MCPError) as unknown:
            await client.call_tool("fly")
        assert unknown.value.code == -32602

        assert not (await client.call_tool("greet", {"name": "Zoë"})).is_error

    converse(conversation)
