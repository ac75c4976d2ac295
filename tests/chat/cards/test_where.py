"""A card says where a command will run, and where an address leads."""

import pytest

from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent

OPTIONS = [{"optionId": "yes", "name": "Allow", "kind": "allow_once"}]


def detail(store):
    (card,) = ChatModel(store).state.requests
    return [each.text for each in card.detail]


def test_approval_shows_the_folder_that_the_request_names():
    agent = FakeAgent(protocol_version=2)
    store = agent.connect(cwd="/project")
    subject = {"type": "command", "command": "rm -rf *", "cwd": "/home/user"}
    agent.request("session/request_permission", title="Clean", subject=subject, options=OPTIONS)
    assert detail(store) == ["Runs in: /home/user"]


@pytest.mark.parametrize(
    ("worker", "more", "line"),
    [
        (None, {}, "The session's folder: /project"),
        ("w", {}, "The worker's folder: /tree"),
        ("w", {"workdir": "/etc"}, 'workdir: "/etc"'),
    ],
)
def test_approval_of_a_call_shows_the_nearest_folder_that_is_known(worker, more, line):
    agent = FakeAgent()
    store = agent.connect(cwd="/project")
    agent.update("subagent_update", sessionId="w", cwd="/tree", state={"state": "running"})
    call = {"toolCallId": "c", "kind": "execute", "rawInput": {"command": "make"} | more}
    agent.request("session/request_permission", worker=worker, toolCall=call, options=OPTIONS)
    assert detail(store)[-1] == line


@pytest.mark.parametrize(
    ("url", "host", "warning"),
    [
        ("https://a.example/login", "a.example", None),
        ("http://localhost:8000/", "localhost", None),
        ("http://127.0.0.2:8000/", "127.0.0.2", None),
        ("https://b.example\\@a.example/", "b.example", None),
        ("https://a.example@b.example/", "b.example", "before the @"),
        ("https://xn--pple-43d.example/", "xn--pple-43d.example", "imitate"),
        ("https://%D0%B0pple.example/", r"\u0430pple.example", "imitate"),
        ("http://a.example/", "a.example", "not encrypted"),
    ],
)
def test_question_shows_the_real_host_and_warns_of_a_doubtful_one(url, host, warning):
    agent = FakeAgent()
    store = agent.connect()
    agent.request("elicitation/create", mode="url", message="Go", url=url, elicitationId="e")
    first, *warnings, last = detail(store)
    assert (first, last) == (f"Host: {host}", url)
    assert [warning in each for each in warnings] == ([True] if warning else [])
