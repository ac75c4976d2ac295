"""What goes to the agent of the MCP servers that an app gives."""

import os
import sys
from pathlib import Path

import pytest

from silo_state import SessionStore, StdioMcpServer, StdioTransport, UsageError
from silo_state.testing import FakeAgent

PYTHON = Path(sys.executable)


@pytest.mark.parametrize(
    ("version", "server"),
    [
        (2, StdioMcpServer(name="a", command="/bin/a")),
        (1, {"type": "acp", "name": "a", "serverId": "1"}),
        (2, {"type": "_pipe", "name": "a"}),
    ],
)
def test_server_of_a_type_that_is_not_advertised_is_not_sent(version, server):
    agent = FakeAgent(protocol_version=version, capabilities={"session": {}})
    store = agent.connect(mcp_servers=[server])
    with pytest.raises(UsageError, match="does not take MCP servers of type"):
        store.ready.result()
    assert [each["method"] for each in agent.sent] == ["initialize"]


def test_relative_command_is_refused_for_a_version_2_agent_that_may_be_elsewhere():
    agent = FakeAgent(protocol_version=2)
    store = agent.connect(mcp_servers=[StdioMcpServer(name="a", command="npx")])
    with pytest.raises(UsageError, match="absolute path"):
        store.ready.result()


def commands_sent_to_a_local_agent(command, monkeypatch):
    agent = FakeAgent()
    transport = StdioTransport(["agent"], env={"PATH": os.fspath(PYTHON.parent)})
    for name in ("start", "send", "close"):
        monkeypatch.setattr(transport, name, getattr(agent, name))
    with SessionStore(transport, mcp_servers=[StdioMcpServer(name="a", command=command)]) as store:
        store.ready.result()
        return [each["command"] for each in agent.sent[-1]["params"]["mcpServers"]]


def test_relative_command_is_found_on_the_path_of_a_local_agent(monkeypatch):
    assert commands_sent_to_a_local_agent(PYTHON.name, monkeypatch) == [sys.executable]


def test_command_that_a_local_agent_lacks_is_an_error_that_names_the_server(monkeypatch):
    with pytest.raises(UsageError, match="'a', whose command was not found"):
        commands_sent_to_a_local_agent("no-such-program", monkeypatch)
