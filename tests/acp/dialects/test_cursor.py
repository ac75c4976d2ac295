"""Cursor's requests, which name no session."""

import pytest

from silo_state import Connection, SessionStore
from tests.acp.dialects.vendor import ask
from tests.support.views import calls

OPTIONS = [{"id": "r", "label": "Red"}, {"id": "g", "label": "Green"}]
QUESTIONS = [
    {"id": "one", "prompt": "Which?", "options": OPTIONS, "allowMultiple": False},
    {"id": "many", "prompt": "Which else?", "options": OPTIONS, "allowMultiple": True},
]
DEFERRING = {"_vendor/wait": lambda request: request.defer()}


def todos(agent, merge, *steps):
    listed = [{"id": name, "content": name, "status": status} for name, status in steps]
    return ask(agent, "cursor/update_todos", todos=listed, merge=merge)


def plan(store):
    return [(each.content, each.status) for each in store.snapshot.plan]


def test_background_task_is_handed_off_and_acknowledged(fake_agent, silo_store):
    fake_agent.update(
        "tool_call",
        toolCallId="t",
        status="completed",
        rawInput={"_toolName": "task"},
        rawOutput={"isBackground": True},
    )
    asked = ask(fake_agent, "cursor/task", toolCallId="t", agentId="a")
    (call,), counts = calls(silo_store.snapshot), silo_store.snapshot.delegation_counts
    assert (call.subagent_id, call.handed_off) == ("a", True)
    assert (counts.dispatched, counts.outstanding) == (1, None)
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "completed", "agentId": "a"}}


def test_task_gets_its_name_and_prompt_afterwards(fake_agent, silo_store):
    given, later = {"_toolName": "task"}, {"description": "Links", "prompt": "Check the links."}
    fake_agent.update("tool_call", toolCallId="t", title="Task: Subagent task", rawInput=given)
    ask(fake_agent, "cursor/task", toolCallId="t", agentId="a", **later)
    (call,) = calls(silo_store.snapshot)
    assert (call.title, call.raw_input) == ("Task: Links", given | later)


def test_task_that_resumes_a_worker_counts_no_second_one(fake_agent, silo_store):
    for call in ("first", "second"):
        fake_agent.update("tool_call", toolCallId=call, rawInput={"_toolName": "task"})
        ask(fake_agent, "cursor/task", toolCallId=call, agentId="a")
    assert silo_store.snapshot.delegation_counts.dispatched == 1


def test_todos_merge_by_id_or_replace_the_plan(fake_agent, silo_store):
    todos(fake_agent, False, ("a", "pending"), ("b", "pending"))
    asked = todos(fake_agent, True, ("c", "pending"), ("a", "completed"))
    assert plan(silo_store) == [("a", "completed"), ("b", "pending"), ("c", "pending")]
    assert fake_agent.answer_to(asked)["outcome"]["outcome"] == "accepted"
    todos(fake_agent, False, ("d", "pending"))
    assert plan(silo_store) == [("d", "pending")]


@pytest.mark.parametrize("choice", ["accepted", "rejected"])
def test_plan_is_a_permission(fake_agent, silo_store, choice):
    asked = ask(fake_agent, "cursor/create_plan", name="Tidy", plan="# Steps")
    (request,) = silo_store.snapshot.permissions
    assert (request.title, request.description) == ("Tidy", "# Steps")
    assert silo_store.snapshot.plan_text == "# Steps"
    silo_store.answer_permission(request.key, choice)
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": choice}}


def test_question_is_answered_with_option_ids(fake_agent, silo_store):
    asked = ask(fake_agent, "cursor/ask_question", questions=QUESTIONS)
    (question,) = silo_store.snapshot.questions
    assert [field.type for field in question.fields] == ["string", "array"]
    silo_store.answer_question(question.key, {"one": "r", "many": ["r", "g"]})
    assert fake_agent.answer_to(asked)["outcome"] == {
        "outcome": "answered",
        "answers": [
            {"questionId": "one", "selectedOptionIds": ["r"]},
            {"questionId": "many", "selectedOptionIds": ["r", "g"]},
        ],
    }


def test_declined_question_is_skipped(fake_agent, silo_store):
    asked = ask(fake_agent, "cursor/ask_question", questions=QUESTIONS)
    silo_store.answer_question(silo_store.snapshot.questions[0].key, None)
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "skipped"}}


@pytest.mark.parametrize("method", ["cursor/create_plan", "cursor/ask_question"])
def test_cancel_answers_in_cursors_words(fake_agent, silo_store, method):
    asked = ask(fake_agent, method, plan="# Steps", questions=QUESTIONS)
    assert silo_store.snapshot.status == "waiting"
    silo_store.cancel()
    assert fake_agent.answer_to(asked) == {"outcome": {"outcome": "cancelled"}}


def test_request_goes_to_the_session_that_has_its_call(fake_agent, tabs):
    ask(fake_agent, "cursor/create_plan", toolCallId=fake_agent.run_tool("Plan"), plan="# Steps")
    tabs[0].pump()
    assert [len(store.snapshot.permissions) for store in tabs] == [0, 1]


def test_cancel_answers_a_deferred_request_that_names_no_session(fake_agent):
    store = fake_agent.connect(handlers=DEFERRING)
    store.prompt("Go")
    asked = ask(fake_agent, "_vendor/wait")
    assert fake_agent.answer_to(asked) is None
    store.cancel()
    assert fake_agent.answer_to(asked)["code"] == -32800


def test_deferred_request_of_either_session_waits_until_both_cancel(fake_agent):
    with Connection(fake_agent, handlers=DEFERRING) as connection:
        left, right = SessionStore(connection), SessionStore(connection)
        right.ready.result()
        left.prompt("Go")
        right.prompt("Go")
        asked = ask(fake_agent, "_vendor/wait")
        left.pump()
        left.cancel()
        assert fake_agent.answer_to(asked) is None
        right.cancel()
        assert fake_agent.answer_to(asked)["code"] == -32800
