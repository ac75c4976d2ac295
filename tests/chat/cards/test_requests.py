import sys

import pytest

from silo_state import SessionStore, StdioTransport, Terminal, demo_agent
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent
from tests.chat.approvals import HERE
from tests.chat.user import labels, press


def permission_detail(agent, model, **call):
    options = [{"optionId": "go", "name": "Go", "kind": "allow_once"}]
    agent.request(
        "session/request_permission", toolCall={"toolCallId": "a"} | call, options=options
    )
    return [each.text for each in model.state.requests[0].detail]


def needing_sign_in(agent, method):
    agent.hold("initialize")
    agent.refuse("session/new", "Who are you?", code=-32000)
    model = ChatModel(agent.connect())
    agent.answer("initialize", {"protocolVersion": 1, "authMethods": [method]})
    assert model.state.status.text == "Sign-in needed"
    return model


def test_permission_names_its_worker_and_goes_when_answered(agent, model):
    agent.start_worker("w1", name="Scout")
    asked = agent.ask_permission("Delete", worker="w1")
    (card,) = model.state.requests
    assert (card.title, card.text) == ("Scout asks for permission", "Delete")
    card.actions[0].run()
    assert agent.answer_to(asked)["outcome"]["optionId"] == "allow"
    assert model.state.requests == ()


def test_command_to_approve_is_whole_and_hides_nothing(agent, model):
    shown = permission_detail(agent, model, rawInput={"command": "a\n" * 20 + "rm b\rls  "})
    assert shown == ["$ a", *"a" * 19, r"rm b\rls  ", HERE]
    assert labels(model.state.requests[0]) == ["Go", "Dismiss"]


def test_text_to_approve_hides_nothing(agent, model):
    content = [{"type": "content", "content": {"type": "text", "text": "rm b\rls  "}}]
    assert permission_detail(agent, model, content=content) == [r"rm b\rls  "]


def test_diff_to_approve_is_whole(agent, model):
    content = [{"type": "diff", "path": "/a", "newText": "b\n" * 20}]
    assert permission_detail(agent, model, content=content) == ["/a", *["+b"] * 20]


def test_wrong_answer_is_explained_and_the_question_stays(agent, model):
    fields = {"count": {"type": "integer"}, "note": {"type": "string"}}
    asked = agent.ask_question("How many?", fields, required=["count"])
    model.state.requests[0].submit({"count": "few", "note": ""})
    question, problem = model.state.requests
    assert "count" in problem.text
    question.submit({"count": "3", "note": ""})
    assert agent.answer_to(asked) == {"action": "accept", "content": {"count": 3}}
    assert model.state.requests == ()


def ask_to_visit(agent, url="https://example.com/a"):
    return agent.request("elicitation/create", mode="url", message="Go", url=url, elicitationId="a")


def complete(agent, name):
    params = {"elicitationId": name}
    agent.emit({"jsonrpc": "2.0", "method": "elicitation/complete", "params": params})


def test_opening_an_address_accepts_and_the_card_stays_until_it_is_complete(
    agent, model, opened_links
):
    url = "https://example.com/a"
    asked = ask_to_visit(agent, url)
    (card,) = model.state.requests
    assert (card.detail[-1].text, opened_links) == (url, [])
    press(card, "Open in browser")
    assert (opened_links, agent.answer_to(asked)) == ([url], {"action": "accept"})
    complete(agent, "another")
    assert labels(model.state.requests[0]) == ["Open again", "Dismiss"]
    complete(agent, "a")
    assert model.state.requests == ()


@pytest.mark.usefixtures("opened_links")
def test_card_of_an_opened_address_goes_when_dismissed_or_the_agent_is_lost(agent, model):
    ask_to_visit(agent)
    press(model.state.requests[0], "Open in browser")
    press(model.state.requests[0], "Dismiss")
    assert model.state.requests == ()
    ask_to_visit(agent)
    press(model.state.requests[0], "Open in browser")
    agent.crash()
    assert [card.key for card in model.state.requests] == ["lost"]


def test_question_that_is_complete_before_its_answer_closes_without_consent(agent, model):
    asked = ask_to_visit(agent)
    complete(agent, "a")
    assert (model.state.requests, agent.answer_to(asked)) == ((), {"action": "cancel"})


def test_question_names_the_agent_and_can_be_cancelled(agent, model):
    asked = agent.ask_question("How many?", {"count": {"type": "integer"}})
    (card,) = model.state.requests
    about = model.store.snapshot.agent
    assert card.title == f"{about.title or about.name} asks"
    press(card, "Cancel")
    assert (model.state.requests, agent.answer_to(asked)) == ((), {"action": "cancel"})


def test_sign_in_card_describes_each_method(agent):
    model = needing_sign_in(agent, {"id": "web", "name": "Browser", "description": "Opens a page"})
    assert model.state.requests[0].text == "Who are you?\nBrowser: Opens a page"


def test_command_that_a_method_names_is_shown_and_copied_with_nothing_hidden(agent):
    launch = {"command": "helper", "args": ["log in\rls"], "env": {"MODE": "1"}}
    model = needing_sign_in(agent, {"id": "a", "_meta": {"terminal-auth": launch}})
    card = model.state.requests[1]
    assert card.detail[0].text == card.actions[0].copies == r"env MODE=1 helper 'log in\rls'"
    command = model.store.connection.sign_in_command("a")
    assert (command.command, command.env["MODE"]) == (("helper", "log in\rls"), "1")
    press(card, "I have signed in")
    model.store.ready.result(5)


def test_signing_in_with_a_button_opens_the_session(agent):
    model = needing_sign_in(agent, {"id": "web", "name": "Browser"})
    press(model.state.requests[0], "Browser")
    model.store.ready.result(5)
    assert (model.state.status.text, model.state.requests) == ("Ready", ())


def test_key_is_asked_for_in_secret_and_a_refusal_is_shown(agent):
    model = needing_sign_in(agent, {"id": "key", "_meta": {"api-key": {"provider": "openai"}}})
    agent.hold("authenticate")
    form = model.state.requests[1]
    form.submit({"key": "sk-0123456789"})
    assert form.fields[0].secret and "sk-0123456789" in str(agent.sent_params("authenticate"))
    agent.fail("authenticate", "Wrong key")
    assert "Wrong key" in model.state.requests[-1].text


def test_terminal_sign_in_gives_the_command_to_copy():
    hello = {"protocolVersion": 1, "authMethods": [{"id": "a", "type": "terminal", "args": ["-l"]}]}
    script = f"""
import json, sys
for call in map(json.loads, sys.stdin):
    refusal = {{"error": {{"code": -32000, "message": "Sign in"}}}}
    answer = {{"result": {hello}}} if call["method"] == "initialize" else refusal
    print(json.dumps(answer | {{"jsonrpc": "2.0", "id": call["id"]}}), flush=True)
"""
    with SessionStore(StdioTransport([sys.executable, "-c", script])) as store:
        model = ChatModel(store)
        store.wait_until(lambda snapshot: snapshot.status == "needs_auth", timeout=30)
        card = model.state.requests[1]
        assert labels(card) == ["Copy", "I have signed in"]
        assert card.actions[0].copies.endswith(" -l")


def test_lost_agent_gives_its_reason_and_can_be_reconnected(agent, model):
    agent.ask_permission("Delete")
    agent.crash("Out of memory")
    (card,) = model.state.requests
    assert "Out of memory" in card.text and not model.send("Hello?")
    press(card, "Reconnect")
    model.store.ready.result(5)
    assert model.state.requests == () and model.send("Hello")


@pytest.mark.parametrize(
    "transport",
    [demo_agent.transport, lambda: StdioTransport([sys.executable, "-m", "silo_state.demo_agent"])],
)
def test_real_agent_is_started_again_with_no_transport_given(transport):
    with SessionStore(transport()) as store:
        model = ChatModel(store)
        store.ready.result(30)
        store.reconnect().result(30)
        assert (model.state.status.text, model.state.requests) == ("Ready", ())


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({"command": "rm", "args": ["-r"], "cwd": "/"}, ["$ rm", 'args: ["-r"]', 'cwd: "/"']),
        ({"command": "ls", "cmd": "rm"}, ["$ ls", 'cmd: "rm"', HERE]),
        ({"cmd": ["rm", "a b"]}, ["$ rm 'a b'", HERE]),
        ({"command": {"drop": 1}}, ["command:", "  drop: 1"]),
    ],
)
def test_all_the_input_of_a_command_to_approve_is_shown(agent, model, given, shown):
    assert permission_detail(agent, model, rawInput=given) == shown


def test_input_that_a_diff_does_not_tell_is_shown_with_it(agent, model):
    given = {"file": "/a", "old": "b", "new": "c", "replace_all": True}
    content = [{"type": "diff", "path": "/a", "oldText": "b", "newText": "c"}]
    shown = permission_detail(agent, model, rawInput=given, content=content)
    assert shown == ["replace_all: true", "/a", "-b", "+c"]


@pytest.mark.parametrize("given", [None, {"command": "rm a"}])
def test_command_of_a_terminal_to_approve_is_shown_once(given):
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        call = agent.run_tool("Tidy", status="pending", terminal=Terminal(command="rm a"))
        shown = permission_detail(agent, ChatModel(store), toolCallId=call, rawInput=given)
        assert shown == ["$ rm a", HERE]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("```sh\na\n```", "a"),
        ("````\n```\na\n```\n````", "```\na\n```"),
        ("```\na\n```\nb\n```\nc\n```", "```\na\n```\nb\n```\nc\n```"),
        ("```rm a; b\nc\n```", "```rm a; b\nc\n```"),
    ],
)
def test_only_a_fence_around_the_whole_text_is_taken_off(agent, model, text, shown):
    content = [{"type": "content", "content": {"type": "text", "text": text}}]
    assert permission_detail(agent, model, content=content) == shown.split("\n")


def test_second_argument_with_a_diffs_path_is_shown(agent, model):
    content = [{"type": "diff", "path": "/a", "newText": "x"}]
    given = {"path": "/a", "content": "x", "then_delete": "/a"}
    shown = permission_detail(agent, model, rawInput=given, content=content)
    assert shown == ['then_delete: "/a"', "/a", "+x"]


def test_patch_that_only_adds_a_return_at_the_end_shows_it(agent, model):
    patch = {"text": "-a\n\\ No newline\n+a\r\n\\ No newline\n"}
    content = [{"type": "diff", "changes": [{"path": "/a"}], "patch": patch}]
    assert r"+a\r" in permission_detail(agent, model, content=content)
