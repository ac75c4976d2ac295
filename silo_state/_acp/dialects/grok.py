"""Grok: notifications for workers and commands, requests for the user, and each model's efforts."""

import re

from silo_state._acp.dialects.dialect import (
    Dialect,
    Efforts,
    UserRequest,
    VendorMessage,
    choice_field,
    choice_form,
    plan_approval,
)
from silo_state._acp.fields import Fields, Object, given
from silo_state._state import events
from silo_state._state.agent import ConfigChoice
from silo_state._state.errors import Failure
from silo_state._state.events import Chunk, Event, ToolCallReported
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import WorkerId
from silo_state._state.progress import TokenUsage
from silo_state._state.value import replace

_WORKER_ENDS = {"completed": "completed", "cancelled": "cancelled", "killed": "cancelled"}


def _read_chunk(chunk: Chunk) -> list[Event] | None:
    """It sends reminders to the model as the user's words."""
    is_hidden = dig(chunk.meta, "hideFromScrollback") is True
    return [events.UnseenChunk(chunk.worker, chunk.role)] if is_hidden else None


def _read_tool_call(call: Object, report: ToolCallReported) -> None:
    """A dispatch's result names its worker, which may not have been announced while it ran."""
    report.changes.update(given(_worker_task=dig_text(call, "rawInput", "prompt")))
    output = call.get("rawOutput")
    said = re.match(r"Subagent started.*\nsubagent_id: (\S+)", dig_text(output, "text") or "")
    if dig(output, "type") == "SubagentCompleted":
        report.changes.update(given(subagent_id=dig_text(output, "subagent_id")))
    elif said:
        report.changes["subagent_id"] = said[1]


def _read_response(result: Object, event: Event) -> Event:
    counts = dig(result, "_meta", "usage")
    if not isinstance(event, events.PromptEnded) or event.outcome.usage or type(counts) is not dict:
        return event
    tokens = Fields(counts, [])
    usage = TokenUsage(
        total_tokens=tokens.integer("totalTokens"),
        input_tokens=tokens.integer("inputTokens"),
        output_tokens=tokens.integer("outputTokens"),
        thought_tokens=tokens.integer("reasoningTokens"),
        cached_read_tokens=tokens.integer("cachedReadTokens"),
        cached_write_tokens=tokens.integer("cacheCreationTokens"),
    )
    if usage == TokenUsage():
        return event
    return replace(event, outcome=replace(event.outcome, usage=usage))


def _notification(params: Fields, worker: WorkerId) -> list[Event]:
    update = params.child("update")
    match update.text("sessionUpdate"):
        case "subagent_spawned" | "subagent_finished" as kind:
            return _worker(update, worker, has_ended=kind == "subagent_finished")
        case "task_backgrounded":
            return _task_started(update)
        case "task_completed":
            return _task_ended(update.child("task_snapshot"))
    return []


def _worker(update: Fields, parent: WorkerId, *, has_ended: bool) -> list[Event]:
    worker = update.required_text("subagent_id")
    if worker is None:
        return []
    if has_ended:
        state = _WORKER_ENDS.get(update.text("status") or "completed", "failed")
        reason = dig_text(update.raw, "error")
        error = Failure(message=reason) if reason else None
        return [events.WorkerReported(parent, worker, worker, state, error=error, is_if_known=True)]
    name = update.text("description") or update.text("subagent_type")
    return [events.WorkerReported(parent, worker, worker, "started", name, finds_its_dispatch=True)]


def _task_started(task: Fields) -> list[Event]:
    changes = given(
        name=task.text("command") or task.text("description"),
        kind="shell",
        tool_call_id=task.text("tool_call_id"),
        output_path=task.text("output_file"),
    )
    task_id = task.required_text("task_id")
    return [events.TaskReported(task_id, changes, announced=True)] if task_id else []


def _task_ended(task: Fields) -> list[Event]:
    code = task.integer("exit_code")
    if task.has("explicitly_killed") or task.has("signal"):
        state = "stopped"
    elif code is None:
        state = "ended"
    else:
        state = "failed" if code else "completed"
    task_id = task.required_text("task_id")
    return [events.TaskReported(task_id, {"state": state})] if task_id else []


def _plan(params: Fields, worker: WorkerId) -> list[Event]:
    text = params.text("planContent")
    return [events.PlanReported(None, text)] if text and worker is None else []


def _plan_permission(params: Object) -> Object:
    return plan_approval(None, dig_text(params, "planContent"))


def _plan_answer(result: Object) -> Object:
    is_approved = dig(result, "outcome", "optionId") == "accepted"
    return {"outcome": "approved" if is_approved else "cancelled"}


def _form(params: Object) -> Object:
    """A question has no id, so its answer goes under its text."""
    fields = {}
    for question in Fields(params, []).children("questions") or ():
        choices = [
            {"const": each.text("label"), "description": each.text("description")}
            for each in question.children("options") or ()
        ]
        text = question.text("question") or ""
        fields[text] = choice_field(text, choices, takes_several=question.has("multiSelect"))
    return choice_form(params, None, fields)


def _form_answer(result: Object) -> Object:
    if result["action"] != "accept":
        return {"outcome": "cancelled"}
    answers = {
        question: chosen if type(chosen) is list else [chosen]
        for question, chosen in result["content"].items()
    }
    return {"outcome": "accepted", "answers": answers}


def _effort_levels(meta: Fields) -> tuple[ConfigChoice, ...]:
    return tuple(
        ConfigChoice(
            value=value, name=each.text("label") or value, description=each.text("description")
        )
        for each in meta.children("reasoningEfforts") or ()
        if (value := each.text("value") or each.text("id"))
    )


_NOTIFICATIONS = ("session_notification", "session/update", "task_backgrounded", "task_completed")
_REQUESTS = {
    "exit_plan_mode": UserRequest(
        "session/request_permission", _plan_permission, _plan_answer, _plan
    ),
    "ask_user_question": UserRequest("elicitation/create", _form, _form_answer),
}
_PREFIXES = ("_x.ai/", "x.ai/")

DIALECT = Dialect(
    marks={"hideFromScrollback", "x.ai/tool", "subagent_id", "text"},
    messages={
        prefix + name: VendorMessage(_notification)
        for prefix in _PREFIXES
        for name in _NOTIFICATIONS
    },
    user_requests={
        prefix + name: request for prefix in _PREFIXES for name, request in _REQUESTS.items()
    },
    efforts=Efforts("reasoningEffort", _effort_levels),
    read_chunk=_read_chunk,
    read_tool_call=_read_tool_call,
    read_response=_read_response,
)
