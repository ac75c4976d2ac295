"""What keeps a real agent from the network and from the user's keys. These start no real agent."""

import socket

import pytest

from silo_state import SessionStore
from tests.live.agents import sealed_transport
from tests.transports.far_ends import surroundings, tiny_agent_at


def test_no_agent_starts_beside_another_interface(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])

    with pytest.raises(pytest.fail.Exception, match="eth0"):
        sealed_transport(agent, tmp_path, "http://127.0.0.1")


def test_agent_inherits_nothing_and_gets_a_home_of_its_own(agent, tmp_path, monkeypatch):
    stand_in = tiny_agent_at(tmp_path / "node")
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo")])
    monkeypatch.setenv(agent.variable, str(stand_in))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", "the user's own")

    with SessionStore(sealed_transport(agent, tmp_path, "http://127.0.0.1")) as store:
        env = surroundings(store)["env"]

    assert "OPENAI_API_KEY" not in env
    assert env["HOME"] == str(tmp_path)
