"""Cursor: requests that name a tool call but no session, for tasks, to-dos, plans and questions."""

from silo_state._acp.dialects.dialect import (
    Dialect,
    UserRequest,
    VendorMessage,
    choice_field,
    choice_form,
    plan_approval,
)
from silo_state._acp.fields import Fields, Object, given
from silo_state._state.events import Event, PlanReported, PlanStepsReported, ToolCallReported
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import WorkerId


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    if dig(call, "rawInput", "_toolName") == "task":
        report.changes["_starts_worker"] = True


def _task(params: Fields, worker: WorkerId) -> list[Event]:
    """It names the worker after the call has returned, and says nothing of how the worker ended."""
    call, name = params.text("toolCallId"), params.text("description")
    changes = given(
        subagent_id=params.text("agentId"),
        title=f"Task: {name}" if name else None,
        _starts_worker=True,
    )
    more_input = given(description=name, prompt=params.text("prompt"))
    return [ToolCallReported(worker, call, changes, more_input=more_input)] if call else []


def _task_noted(params: Object) -> Object:
    known = {key: params[key] for key in ("agentId", "durationMs") if key in params}
    return {"outcome": {"outcome": "completed"} | known}


def _todos(params: Fields, worker: WorkerId) -> list[Event]:
    listed = params.children("todos")
    steps = {
        each.text("id") or str(position): given(
            content=each.text("content"), status=each.text("status")
        )
        for position, each in enumerate(listed or ())
    }
    return [] if listed is None else [PlanStepsReported(steps, merges=params.has("merge"))]


def _todos_noted(params: Object) -> Object:
    return {"outcome": {"outcome": "accepted", "todos": params.get("todos", [])}}


def _plan(params: Fields, worker: WorkerId) -> list[Event]:
    text = params.text("plan")
    return _todos(params, worker) + ([PlanReported(None, text)] if text else [])


def _plan_permission(params: Object) -> Object:
    plan = dig_text(params, "plan") or dig_text(params, "overview")
    return plan_approval(dig_text(params, "name"), plan)


def _plan_answer(result: Object) -> Object:
    return {"outcome": {"outcome": result["outcome"].get("optionId", "cancelled")}}


def _form(params: Object) -> Object:
    questions = Fields(params, []).children("questions") or []
    fields = {each.text("id") or "": _field(each) for each in questions}
    return choice_form(params, dig_text(params, "title"), fields)


def _field(question: Fields) -> Object:
    choices = [
        {"const": each.text("id"), "title": each.text("label")}
        for each in question.children("options") or ()
    ]
    title = question.text("prompt") or ""
    return choice_field(title, choices, takes_several=question.has("allowMultiple"))


def _form_answer(result: Object) -> Object:
    if result["action"] != "accept":
        return {"outcome": {"outcome": "skipped" if result["action"] == "decline" else "cancelled"}}
    answers = [
        {"questionId": name, "selectedOptionIds": chosen if type(chosen) is list else [chosen]}
        for name, chosen in result["content"].items()
    ]
    return {"outcome": {"outcome": "answered", "answers": answers}}


DIALECT = Dialect(
    marks={"_toolName"},
    messages={
        "cursor/task": VendorMessage(_task, acknowledge=_task_noted),
        "cursor/update_todos": VendorMessage(_todos, acknowledge=_todos_noted),
    },
    user_requests={
        "cursor/create_plan": UserRequest(
            "session/request_permission", _plan_permission, _plan_answer, _plan
        ),
        "cursor/ask_question": UserRequest("elicitation/create", _form, _form_answer),
    },
    read_tool_call=_read_tool_call,
)
