"""The real agents call an app's Python function."""

import json

import pytest

from silo_state import StdioTransport
from tests.live.mock_model import Answer
from tests.support.views import calls
from tests.transports.waiting import PATIENCE

pytestmark = pytest.mark.live

ARGUMENTS = {"task": "Call back", "agent_type": "billing"}


class Desk:
    """By its name and its arguments, this tool could be taken for one that starts a worker."""

    def __init__(self):
        self.tickets = []

    def delegate_task(self, task: str, agent_type: str) -> str:
        """Give a ticket to a person."""
        self.tickets.append({"task": task, "agent_type": agent_type})
        return f"Filed as ticket {len(self.tickets)}."


def allow_ours(request):
    call = request.tool_call
    return (
        "allow_once" if (call.mcp_server, call.name) == ("app", "delegate_task") else "reject_once"
    )


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def tokens(monkeypatch):
    """What the agent was told to show. One that calls over ACP needs none."""
    tokens, send = [], StdioTransport.send

    def note_and_send(transport, message):
        for server in json.loads(message).get("params", {}).get("mcpServers", []):
            tokens.extend(header["value"].split()[-1] for header in server.get("headers", []))
        send(transport, message)

    monkeypatch.setattr(StdioTransport, "send", note_and_send)
    return tokens


@pytest.fixture
def store(open_store, desk, tokens, tmp_path):
    """At the end, its journal may hold no token."""
    journal = tmp_path / "talk.jsonl"
    with open_store(
        tools=[desk.delegate_task], permission_policy=allow_ours, journal=journal
    ) as store:
        yield store
    assert [token for token in tokens if token in journal.read_text()] == []


@pytest.fixture
def file_ticket(store, agent, model):
    """Has the model call the tool, and gives all that the model was then told."""

    def file_ticket(cue):
        use = Answer(calls=[agent.call_tool("app", "delegate_task", ARGUMENTS)])
        turn = store.prompt(model.on(cue, use, Answer("It is filed."))).result(PATIENCE)
        assert turn.stop_reason == "end_turn"
        return json.dumps(model.requests[cue][-1])

    return file_ticket


def test_function_runs_and_its_answer_reaches_the_model_and_the_row(store, desk, file_ticket):
    assert "Filed as ticket 1." in file_ticket("<<file>>")

    assert desk.tickets == [ARGUMENTS]
    (call,) = calls(store.snapshot)
    assert (call.mcp_server, call.status) == ("app", "completed")
    assert call.name == "delegate_task"
    assert "Call back" in repr(call.raw_input)
    assert "Filed as ticket 1." in repr(call.raw_output)
    assert not store.snapshot.delegations


def test_function_is_still_reached_after_a_reconnect(store, file_ticket):
    file_ticket("<<before>>")

    store.reconnect().result(PATIENCE)

    assert "Filed as ticket 2." in file_ticket("<<after>>")
