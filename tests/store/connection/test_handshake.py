import pytest

from silo_state import DisconnectedError, Limits, SessionStore, UsageError
from silo_state.testing import FakeAgent


def test_start_that_raises_gives_disconnected():
    class Broken(FakeAgent):
        def start(self, receiver):
            raise OSError("No route")

    store = SessionStore(Broken())
    with pytest.raises(DisconnectedError, match="No route"):
        store.ready.result()
    assert store.snapshot.status == "disconnected"


def test_send_that_raises_gives_disconnected(fake_agent, silo_store):
    fake_agent.send = lambda message: 1 / 0
    with pytest.raises(DisconnectedError, match="could not send"):
        silo_store.prompt("Go").result()


def test_silent_agent_times_out(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect(limits=Limits(handshake_seconds=0.01))
    with pytest.raises(DisconnectedError, match="did not answer"):
        store.ready.result()


def test_refused_handshake_gives_the_agents_reason(fake_agent):
    fake_agent.refuse("initialize", "Licence expired")
    with pytest.raises(DisconnectedError, match="Licence expired"):
        fake_agent.connect().ready.result()


def test_version_that_was_not_offered_is_refused(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect()
    fake_agent.answer("initialize", {"protocolVersion": 2})
    with pytest.raises(DisconnectedError, match="version 2"):
        store.ready.result()


@pytest.mark.parametrize(
    "make",
    [
        lambda: SessionStore(["opencode", "acp"]),
        lambda: SessionStore(FakeAgent(), protocol_version=3),
        lambda: SessionStore(FakeAgent(), mcp_servers=["a"]),
        lambda: Limits(nesting=10_000),
        lambda: Limits(inbox_bytes=0),
    ],
)
def test_bad_argument_raises_at_once(make):
    with pytest.raises(UsageError):
        make()


def test_transport_is_closed_once_the_handshake_times_out(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect(limits=Limits(handshake_seconds=0.01))
    assert isinstance(store.ready.exception(), DisconnectedError)
    assert fake_agent.is_closed


@pytest.mark.parametrize(
    "outcome",
    [{"error": {"code": 1, "message": "No"}}, {"result": {"protocolVersion": 9}}],
    ids=["refused", "other version"],
)
def test_transport_is_closed_once_the_handshake_fails(fake_agent, outcome):
    fake_agent.hold("initialize")
    store = fake_agent.connect()
    fake_agent.emit({"jsonrpc": "2.0", "id": fake_agent.sent[0]["id"]} | outcome)
    assert (store.snapshot.status, fake_agent.is_closed) == ("disconnected", True)


def test_time_out_tells_what_the_agent_logged():
    class Grumbling(FakeAgent):
        def start(self, receiver):
            super().start(receiver)
            receiver.log("Unknown flag --acp")

    agent = Grumbling()
    agent.hold("initialize")
    with pytest.raises(DisconnectedError, match="Unknown flag --acp"):
        agent.connect(limits=Limits(handshake_seconds=0.01)).ready.result()
