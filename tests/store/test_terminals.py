"""Terminal output in tool calls."""

import pytest

from silo_state.testing import FakeAgent
from tests.support.views import calls, text


def run(agent, title, output):
    shown = [{"type": "terminal", "terminalId": "t"}]
    agent.update("tool_call", toolCallId="t", title=title, content=shown)
    meta = {"terminal_output": {"terminal_id": "t", "data": output}}
    agent.update("tool_call_update", toolCallId="t", status="completed", _meta=meta)


def test_reused_terminal_id_starts_with_no_output(fake_agent, silo_store):
    run(fake_agent, "ls", "a.py")
    run(fake_agent, "pwd", "/home")
    assert [call.text for call in calls(silo_store.snapshot)] == ["a.py", "/home"]


def test_output_for_a_call_that_names_no_terminal_follows_its_content(fake_agent, silo_store):
    call = fake_agent.run_tool("make", status="in_progress", output="Building")
    meta = {"terminal_output": {"data": "ok"}}
    fake_agent.update("tool_call_update", toolCallId=call, _meta=meta)
    assert calls(silo_store.snapshot)[0].text == "Building\nok"


def test_workers_call_shows_its_terminal_among_its_other_content(fake_agent, silo_store):
    fake_agent.start_worker("w")
    shown = [{"type": "content", "content": text("Run")}, {"type": "terminal", "terminalId": "x"}]
    fake_agent.update("tool_call", worker="w", toolCallId="t", title="make")
    meta = {"terminal_output": {"terminal_id": "x", "data": "ok"}}
    fake_agent.update("tool_call_update", worker="w", toolCallId="t", _meta=meta)
    fake_agent.update("tool_call_update", worker="w", toolCallId="t", content=shown)
    assert silo_store.snapshot.transcript_of("w")[0].text == "Run\nok"
    fake_agent.update("tool_call_update", worker="w", toolCallId="t", _meta=meta)
    assert silo_store.snapshot.transcript_of("w")[0].text == "Run\nokok"


@pytest.fixture
def hosted():
    """An agent and its store, whose host prints "42" for any command."""

    def create(request):
        request.report_terminal("t", "42", command=request.params["command"], exit_code=0)
        return {"terminalId": "t"}

    agent = FakeAgent()
    with agent.connect(handlers={"terminal/create": create}) as store:
        store.prompt("Work it out")
        yield agent, store


def announce(agent, *commands):
    for each in commands:
        given = {"command": each}
        agent.update("tool_call", toolCallId=each, title="Run", kind="execute", rawInput=given)


def finish(agent, call, *content):
    agent.update("tool_call_update", toolCallId=call, status="completed", content=list(content))


@pytest.mark.parametrize("command", ["sum", "bash -c sum"])
def test_hosted_output_goes_to_the_call_with_that_command(hosted, command):
    agent, store = hosted
    announce(agent, "make", "sum")
    agent.request("terminal/create", command=command)
    finish(agent, "sum", {"type": "content", "content": text("Done")})
    assert [call.text for call in calls(store.snapshot)] == ["", "Done\n42"]


def test_hosted_output_that_the_agent_repeats_is_shown_once(hosted):
    agent, store = hosted
    announce(agent, "sum")
    agent.request("terminal/create", command="sum")
    finish(agent, "sum", {"type": "content", "content": text("It printed 42")})
    assert calls(store.snapshot)[0].text == "It printed 42"


@pytest.mark.parametrize(("named_by", "texts"), [("sum", ["", "42"]), ("make", ["42", ""])])
def test_hosted_output_stays_only_with_the_call_that_names_it(hosted, named_by, texts):
    agent, store = hosted
    announce(agent, "make", "sum")
    agent.request("terminal/create", command="sum")
    finish(agent, named_by, {"type": "terminal", "terminalId": "t"})
    assert [call.text for call in calls(store.snapshot)] == texts
