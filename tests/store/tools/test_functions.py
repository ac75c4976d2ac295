import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Literal

import attrs
import pytest

from silo_state import ImageBlock, UsageError
from tests.store.tools.agents import add, agent_by, ask, text_of


@dataclass
class Point:
    x: int


@attrs.frozen
class Size:
    width: int


def offering(*tools):
    agent = agent_by("acp")
    agent.connect(tools=tools)
    return agent


def result_for(value):
    def give():
        return value

    return offering(give).call_tool("give")


def test_tool_is_described_by_its_name_docstring_and_annotations():
    agent = offering(add)
    [tool] = agent.answer_to(ask(agent, "tools/list"))["result"]["tools"]
    assert tool == {
        "name": "add",
        "description": "Add two numbers.",
        "inputSchema": {
            "type": "object",
            "properties": {"a": {"type": "integer"}, "b": {"type": "integer", "default": 1}},
            "required": ["a"],
            "additionalProperties": False,
        },
    }


def test_bound_method_gets_its_arguments_as_their_types():
    class Camera:
        def move(self, to: "Point", /, on: date, *, via: list[int] = [1]) -> "Unknown":  # noqa: B006, F821
            self.given = to, on, via

    camera = Camera()
    offering(camera.move).call_tool("move", to={"x": 1}, on="2020-01-02")
    assert camera.given == (Point(1), date(2020, 1, 2), [1])


def untyped(a): ...
def starred(*a: int): ...
def opaque(a: subprocess.Popen): ...
def misspelt(a: "Pointe"): ...  # noqa: F821
async def later(): ...


@pytest.mark.parametrize(
    "tools",
    [[untyped], [starred], [opaque], [misspelt], [later], [lambda: 1], [partial(add)], ["add"]],
)
def test_function_that_cannot_be_described_is_refused_before_the_agent_starts(tools):
    agent = agent_by("acp")
    with pytest.raises(UsageError, match="cannot be a tool"):
        agent.connect(tools=tools)
    assert agent.sent == []


@pytest.mark.parametrize(("tools", "cause"), [([add, add], "Two tools"), (add, "as a list")])
def test_tools_are_a_list_with_no_name_twice(tools, cause):
    with pytest.raises(UsageError, match=cause):
        agent_by("acp").connect(tools=tools)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("é", "é"),
        ("", ""),
        (None, "null"),
        ([], "[]"),
        ([1, "a"], '[1,"a"]'),
        (Point(1), '{"x":1}'),
        ({"s": Size(2)}, '{"s":{"width":2}}'),
    ],
)
def test_result_is_text_or_json(value, text):
    assert result_for(value)["content"] == [{"type": "text", "text": text}]


def test_only_an_object_is_also_structured():
    assert result_for(Point(1))["structuredContent"] == {"x": 1}
    assert "structuredContent" not in result_for([1])


def test_blocks_go_as_blocks():
    image = ImageBlock(data="AAAA", mime_type="image/png")
    sent = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    assert result_for(image)["content"] == [sent]
    assert result_for(["See", image])["content"] == [{"type": "text", "text": "See"}, sent]


def test_result_that_is_not_json_fails_with_its_type():
    result = result_for(object())
    assert result["isError"]
    assert "object is not a JSON type" in text_of(result)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({}, "`side`"), ({"side": "up"}, "'up'"), ({"side": "left", "far": 1}, "`far`")],
)
def test_bad_argument_fails_without_running_the_tool(arguments, cause):
    ran = []

    def turn(side: Literal["left", "right"]):
        ran.append(side)

    result = offering(turn).call_tool("turn", **arguments)
    assert result["isError"]
    assert cause in text_of(result)
    assert not ran


def test_what_a_tool_raises_goes_to_the_agent_and_the_next_call_works():
    def find():
        raise KeyError("sales")

    agent = offering(find, add)
    assert text_of(agent.call_tool("find")) == "KeyError: 'sales'"
    assert text_of(agent.call_tool("add", a=1)) == "2"


def test_tool_that_exits_does_not_end_the_app():
    def parse():
        sys.exit(2)

    assert text_of(offering(parse).call_tool("parse")) == "SystemExit: 2"


def output_of(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_without_msgspec_the_error_says_what_to_install():
    done = output_of(
        "import sys, silo_state; sys.modules['msgspec'] = None\n"
        "silo_state.SessionStore(tools=[print])"
    )
    assert "UsageError: Tools need msgspec: pip install 'silo-state[tools]'" in done.stderr


def test_store_with_no_tools_starts_no_thread_and_imports_nothing_for_them():
    done = output_of(
        "import sys, threading, silo_state.testing\n"
        "silo_state.testing.FakeAgent().connect().prompt('Hi')\n"
        "unwanted = {'msgspec', 'socketserver', 'http.server', 'silo_state._store.tools'}\n"
        "print(threading.active_count(), *unwanted & set(sys.modules))"
    )
    assert done.stdout == "1\n"
