"""Permissions and questions."""

import pytest

from silo_state import UsageError
from tests.support.views import calls, seen

FORM = {
    "name": {"type": "string", "title": "Name", "minLength": 2, "pattern": "^[a-z]+$"},
    "size": {"type": "integer", "minimum": 1, "maximum": 9, "default": 3},
    "sure": {"type": "boolean"},
    "tone": {"type": "string", "oneOf": [{"const": "dry", "title": "Dry"}]},
    "tags": {"type": "array", "items": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "maxItems": 1},
    "mail": {"type": "string", "format": "email"},
}


def ask_with_id(agent, request_id):
    params = {
        "sessionId": agent.session_id,
        "toolCall": {"toolCallId": "t", "title": "rm"},
        "options": [{"optionId": "go", "name": "Go", "kind": "allow_once"}],
    }
    method = "session/request_permission"
    agent.emit({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})


def answers(agent):
    return [each for each in agent.sent if "method" not in each]


@pytest.fixture
def form(fake_agent, silo_store):
    fake_agent.ask_question("Who?", FORM, required=["name"])
    return silo_store.snapshot.questions[0]


def test_permission_is_answered_once_and_only_by_the_user(fake_agent, silo_store):
    asked = fake_agent.ask_permission("rm")
    (request,) = silo_store.snapshot.permissions
    assert fake_agent.answer_to(asked) is None
    assert silo_store.answer_permission(request.key, "reject")
    assert not silo_store.answer_permission(request.key, "allow")
    assert [each["result"]["outcome"]["optionId"] for each in answers(fake_agent)] == ["reject"]


def test_option_that_was_not_offered_raises_and_leaves_the_request_open(fake_agent, silo_store):
    fake_agent.ask_permission("rm")
    with pytest.raises(UsageError, match="allow, reject"):
        silo_store.answer_permission(silo_store.snapshot.permissions[0].key, "maybe")
    assert silo_store.snapshot.status == "waiting"


@pytest.mark.parametrize("request_id", [0, 2, "2", "", 1.5, 10**30, None, "\ud83d"])
def test_id_keeps_its_json_type_and_may_equal_ours_or_repeat(fake_agent, silo_store, request_id):
    turn = silo_store.prompt("Go")
    ask_with_id(fake_agent, request_id)
    ask_with_id(fake_agent, request_id)
    for request in silo_store.snapshot.permissions:
        assert silo_store.answer_permission(request.key, "go")
    assert [repr(each["id"]) for each in answers(fake_agent)] == [repr(request_id)] * 2
    assert not turn.done()


def test_request_with_nothing_to_choose_is_cancelled_with_a_diagnostic(fake_agent, silo_store):
    diagnostics = seen(silo_store.on_diagnostic)
    asked = fake_agent.request("session/request_permission", options="none")
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}
    assert diagnostics


def test_agent_withdraws_a_permission_or_a_question(fake_agent, silo_store):
    for asked in (fake_agent.ask_permission("rm"), fake_agent.ask_question("Why?", {})):
        params = {"requestId": asked}
        fake_agent.emit({"jsonrpc": "2.0", "method": "$/cancel_request", "params": params})
        assert fake_agent.answer_to(asked)["code"] == -32800
    assert silo_store.snapshot.status == "idle"


def test_question_has_typed_fields(form):
    name, size, _, tone, tags, _ = form.fields
    assert (name.title, name.required, name.minimum) == ("Name", True, 2)
    assert (size.type, size.required, size.default, size.maximum) == ("integer", False, 3, 9)
    assert [(choice.value, choice.name) for choice in tone.options] == [("dry", "Dry")]
    assert [choice.value for choice in tags.options] == ["a", "b"]


def test_fitting_answers_are_sent(fake_agent, silo_store, form):
    content = {"name": "ada", "size": 9, "sure": False, "tags": ["b"], "mail": "a@b.c"}
    assert silo_store.answer_question(form.key, content)
    assert answers(fake_agent)[0]["result"] == {"action": "accept", "content": content}


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        ({"name": "a"}, "at least 2 characters"),
        ({"name": "ADA"}, "must match"),
        ({"size": 10}, "at most 9"),
        ({"size": True}, "whole number"),
        ({"sure": "yes"}, "True or False"),
        ({"tone": "wet"}, "one of dry"),
        ({"tags": ["a", "b"]}, "at most 1 choices"),
        ({"mail": "nobody"}, "valid email"),
        ({"other": 1}, "no field"),
    ],
)
def test_unfitting_answer_raises_and_sends_nothing(fake_agent, silo_store, form, wrong, complaint):
    with pytest.raises(UsageError, match=complaint):
        silo_store.answer_question(form.key, {"name": "ada"} | wrong)
    assert (answers(fake_agent), silo_store.snapshot.questions) == ([], (form,))


def test_required_field_needs_an_answer(silo_store, form):
    with pytest.raises(UsageError, match="needs an answer"):
        silo_store.answer_question(form.key, {})


def test_pattern_that_could_hang_is_left_to_the_agent(fake_agent, silo_store):
    fake_agent.ask_question("?", {"a": {"type": "string", "pattern": "^(a+)+$"}})
    assert silo_store.answer_question(silo_store.snapshot.questions[0].key, {"a": "a" * 60 + "b"})


def test_question_can_be_declined(fake_agent, silo_store, form):
    assert silo_store.answer_question(form.key, None)
    assert answers(fake_agent)[0]["result"] == {"action": "decline"}


def test_url_question_is_accepted_without_content(fake_agent, silo_store):
    url = "https://example.com/consent"
    asked = fake_agent.request("elicitation/create", mode="url", url=url, message="Allow it")
    (question,) = silo_store.snapshot.questions
    assert (question.mode, question.url) == ("url", url)
    silo_store.answer_question(question.key, {})
    assert fake_agent.answer_to(asked) == {"action": "accept"}


@pytest.mark.parametrize(("title", "titles"), [("make", ["make", "rm"]), ("rm", ["rm"])])
def test_permission_under_an_earlier_turns_id_is_for_a_new_call_if_it_differs(
    fake_agent, silo_store, title, titles
):
    silo_store.prompt("One")
    fake_agent.update("tool_call", toolCallId="t", title=title)
    fake_agent.end_turn("cancelled")
    silo_store.prompt("Two")
    ask_with_id(fake_agent, 1)
    assert [call.title for call in calls(silo_store.snapshot)] == titles


def test_permission_before_the_session_is_named_is_not_a_workers(fake_agent):
    fake_agent.hold("session/new")
    store = fake_agent.connect()
    fake_agent.session_id = "session-1"
    fake_agent.ask_permission("Trust this folder")
    fake_agent.answer("session/new")
    assert [each.subagent_id for each in store.snapshot.permissions] == [None]


def test_permission_never_shows_the_input_of_a_finished_call_with_its_id(fake_agent, silo_store):
    fake_agent.update("tool_call", toolCallId="t", title="ls", status="completed", rawInput=["ls"])
    ask_with_id(fake_agent, 1)
    assert silo_store.snapshot.permissions[0].tool_call.raw_input is None
    assert [call.title for call in calls(silo_store.snapshot)] == ["ls", "rm"]


@pytest.mark.parametrize(
    ("rule", "fitting", "unfitting"),
    [
        ({"format": "date"}, "2024-01-01", "2024-W01-1"),
        ({"format": "date"}, "2024-01-01", "20240101"),
        ({"format": "date"}, "2024-02-29", "2023-02-29"),
        ({"format": "date-time"}, "2024-01-01T10:00:00Z", "2024-01-01"),
        ({"format": "date-time"}, "2024-01-01T10:00:00.5+01:00", "2024-01-01T10:00:00"),
        ({"format": "date-time"}, "2016-12-31t23:59:60z", "2016-12-31T24:00:00Z"),
        ({"format": "email"}, "a@b.c", "a@b.c\n"),
        ({"format": "uri"}, "urn:a", "urn:a\n"),
        ({"pattern": r"^\d{4}$"}, "1234", "1234\n"),
        ({"pattern": r"^\d$"}, "3", "\N{ARABIC-INDIC DIGIT THREE}"),
        ({"pattern": r"^(\d{1,3}\.){3}\d{1,3}$"}, "192.0.2.1", "hello"),
        ({"pattern": r"^[a-z]+(-[a-z]+)*$"}, "a-slug", "Not a slug"),
        ({"pattern": r"^a[\s,]b$"}, "a\N{NO-BREAK SPACE}b", "a-b"),
        ({"pattern": r"^(?<year>\d{4})$"}, "2024", "soon"),
    ],
)
def test_format_and_pattern_tell_a_fit_from_a_near_miss(
    fake_agent, silo_store, rule, fitting, unfitting
):
    asked = fake_agent.ask_question("?", {"a": {"type": "string"} | rule})
    (question,) = silo_store.snapshot.questions
    with pytest.raises(UsageError, match=r"takes a valid|must match"):
        silo_store.answer_question(question.key, {"a": unfitting})
    silo_store.answer_question(question.key, {"a": fitting})
    assert fake_agent.answer_to(asked)["content"] == {"a": fitting}


def ask_under_a_new_id(agent, store, **call):
    options = [{"optionId": "no", "name": "No", "kind": "reject_once"}]
    agent.request(
        "session/request_permission", toolCall={"toolCallId": "ask"} | call, options=options
    )
    return store.snapshot.permissions[-1]


def announce_commands(agent, *commands):
    for each in commands:
        given = {"command": each}
        agent.update("tool_call", toolCallId=each, title=each, kind="execute", rawInput=given)


def test_request_under_a_new_id_belongs_to_the_call_with_its_input(fake_agent, silo_store):
    announce_commands(fake_agent, "ls", "rm a")
    request = ask_under_a_new_id(fake_agent, silo_store, title="Go?", rawInput={"command": "rm a"})
    assert request.tool_call.tool_call_id == "rm a"
    silo_store.answer_permission(request.key, "no")
    fake_agent.update("tool_call_update", toolCallId="ask", status="failed")
    rows = silo_store.snapshot.transcript
    assert [(row.title, row.refused) for row in rows] == [("ls", False), ("rm a", True)]


def test_request_that_only_asks_to_go_on_belongs_to_the_call_that_waits(fake_agent, silo_store):
    for command in ("ls", "rm a"):
        announce_commands(fake_agent, command)
        request = ask_under_a_new_id(fake_agent, silo_store, title="Confirm", kind="other")
        assert (request.title, request.tool_call.title) == ("Confirm", command)
    assert len(silo_store.snapshot.transcript) == 2


@pytest.mark.parametrize(
    ("commands", "asked"),
    [
        (["ls"], {}),
        (["ls"], {"title": "rm a", "kind": "execute"}),
        (["ls"], {"title": "ls", "rawInput": {"command": "ls; rm a"}}),
        (["ls", "rm a"], {"title": "Confirm"}),
    ],
)
def test_request_is_not_given_to_a_call_on_a_guess(fake_agent, silo_store, commands, asked):
    announce_commands(fake_agent, *commands)
    assert ask_under_a_new_id(fake_agent, silo_store, **asked).tool_call.tool_call_id == "ask"


def test_second_request_for_the_same_command_is_another_call(fake_agent, silo_store):
    for name in "ab":
        ask_under_a_new_id(fake_agent, silo_store, toolCallId=name, rawInput={"command": "ls"})
    assert [row.tool_call_id for row in silo_store.snapshot.transcript] == ["a", "b"]


def test_diff_that_only_the_request_has_goes_to_the_row_of_that_file(fake_agent, silo_store):
    for path in ("/a", "/b"):
        fake_agent.update("tool_call", toolCallId=path, kind="edit", locations=[{"path": path}])
    diff = {"type": "diff", "path": "/b", "oldText": "x", "newText": "y"}
    ask_under_a_new_id(fake_agent, silo_store, content=[diff])
    assert [[each.new_text for each in row.content] for row in silo_store.snapshot.transcript] == [
        [],
        ["y"],
    ]
