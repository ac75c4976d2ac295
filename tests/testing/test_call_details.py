import pytest

from silo_state import Diff, Location, PermissionOption, TokenUsage
from silo_state.testing import FakeAgent


@pytest.fixture(params=[1, 2])
def talk(request):
    agent = FakeAgent(protocol_version=request.param, strict=True)
    with agent.connect() as store:
        store.prompt("Go")
        yield agent, store


def test_tool_has_its_locations_and_input(talk):
    agent, store = talk
    places = Location(path="/a.py", line=7), Location(path="/b.py")
    agent.run_tool("Read", locations=places, raw_input={"path": "/a.py"})
    call = store.snapshot.transcript[-1]
    assert (call.locations, call.raw_input) == (places, {"path": "/a.py"})


def test_permission_has_its_diff_input_and_options(talk):
    agent, store = talk
    always = PermissionOption(option_id="always", name="Always", kind="allow_always", meta={"a": 1})
    diff = Diff(path="/a.py", old_text="a\n", new_text="b\n")
    asked = agent.ask_permission("Edit", diff=diff, raw_input={"n": 1}, options=[always])
    [request] = store.snapshot.permissions
    assert (request.options, request.options[0].meta) == ((always,), {"a": 1})
    assert [each.path for each in request.tool_call.content] == ["/a.py"]
    assert request.tool_call.raw_input == {"n": 1}
    store.answer_permission(request.key, "always")
    assert agent.answer_to(asked)["outcome"]["optionId"] == "always"


@pytest.mark.parametrize("version", [1, 2])
def test_requests_kind_and_places_and_a_turns_usage_reach_the_store(version):
    agent = FakeAgent(protocol_version=version, strict=True)
    store, places = agent.connect(), (Location(path="/a.py", line=3),)
    store.prompt("Go")
    agent.ask_permission("Read a.py", kind="read", locations=places)
    call = store.snapshot.permissions[0].tool_call
    assert (call.kind, call.locations) == ("read", places)
    usage = TokenUsage(total_tokens=3, input_tokens=3, output_tokens=0, cached_read_tokens=1)
    agent.end_turn(usage=usage)
    assert store.snapshot.turn.usage == usage
