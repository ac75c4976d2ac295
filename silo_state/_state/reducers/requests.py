"""Permissions and questions. Only an answer, a withdrawal or the connection's end closes one."""

from typing import TypeVar

from silo_state._state.events import PermissionAsked, QuestionAsked, RequestClosed, ToolCallReported
from silo_state._state.queries import (
    find_call,
    has_details,
    is_dispatch,
    is_placeholder,
    open_calls,
    row_asked_about,
    worker_record,
)
from silo_state._state.reading import amended, use_of
from silo_state._state.reducers import workers
from silo_state._state.reducers.rows import call_at, with_history, with_status
from silo_state._state.reducers.tools import tool_call_reported
from silo_state._state.requests import PermissionRequest, Question
from silo_state._state.rows import Diff, TextBlock, ToolCall
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import patch, replace

_Request = TypeVar("_Request", PermissionRequest, Question)
# A request's copy of these may be stale.
_TAKEN_FROM_THE_ROW = ("status", "meta")
# All that a request under an id of its own can add to the call that it is about.
_DETAILS = ("raw_input", "content", "locations")
_NO_KIND = (None, "other")


def permission_asked(state: Snapshot, event: PermissionAsked) -> Snapshot:
    request = event.request
    if event.call:
        state, call = _call_asked_about(state, event.call, request.title)
        parent = call.parent_tool_call_id and find_call(state, None, call.parent_tool_call_id)
        request = replace(
            request,
            title=request.title or call.title,
            tool_call=call,
            subagent_id=event.call.worker or (parent.subagent_id if parent else None),
        )
    state = replace(state, permissions=(*state.permissions, request))
    return with_status(workers.refresh(state, request.subagent_id))


def question_asked(state: Snapshot, event: QuestionAsked) -> Snapshot:
    state = replace(state, questions=(*state.questions, event.question))
    return with_status(workers.refresh(state, event.question.subagent_id))


def request_closed(state: Snapshot, event: RequestClosed) -> Snapshot:
    askers = [r.subagent_id for r in state.permissions + state.questions if r.key == event.key]
    for request in state.permissions:
        if request.key == event.key:
            state = _note_choice(state, request, event)
    state = patch(
        state,
        permissions=tuple(each for each in state.permissions if each.key != event.key),
        questions=tuple(each for each in state.questions if each.key != event.key),
    )
    for worker in askers:
        state = workers.refresh(state, worker)
    return with_status(state)


def adopt(state: Snapshot, session_id: str) -> Snapshot:
    """A request that came before its session was named was taken for an unknown worker's."""

    def adopted(requests: tuple[_Request, ...]) -> tuple[_Request, ...]:
        return tuple(
            replace(each, subagent_id=None) if each.subagent_id == session_id else each
            for each in requests
        )

    return patch(state, permissions=adopted(state.permissions), questions=adopted(state.questions))


def _note_choice(state: Snapshot, request: PermissionRequest, event: RequestClosed) -> Snapshot:
    option = next((each for each in request.options if each.option_id == event.option_id), None)
    if option is None or not (row := row_asked_about(state, request)):
        return state
    worker, call = row
    choice = {"refused": option.kind.startswith("reject"), "answered_by_rule": event.by_rule}
    return tool_call_reported(state, ToolCallReported(worker, call.tool_call_id, choice))


def _call_asked_about(
    state: Snapshot, asked: ToolCallReported, title: str
) -> tuple[Snapshot, ToolCall]:
    """The request's copy of a call may be stale, so in the transcript it only fills gaps.

    The user is shown the request's own details, since those are what the agent asks about.
    """
    worker = asked.worker
    if worker is not None and worker_record(state, worker) is None:
        return state, ToolCall(tool_call_id=asked.tool_call_id, **asked.changes)
    if meant := _call_meant(state, asked, title):
        given = {name: new for name, new in asked.changes.items() if name in _DETAILS}
        ids = state._history.request_ids.with_item(asked.tool_call_id, True)
        state = with_history(state, request_ids=ids)
        asked = ToolCallReported(worker, meant.tool_call_id, given)
    index = rows_of(state, worker).find(asked.tool_call_id)
    if index is None or asked.is_another_call:
        first = replace(asked, changes={"title": title} | asked.changes, announced=True)
        state = tool_call_reported(state, first)
        call = call_at(state, worker, len(rows_of(state, worker)) - 1)
        return _note_asked(state, call, "request"), call
    known = call_at(state, worker, index)
    state = _note_asked(state, known, "report")
    gaps = {name: new for name, new in asked.changes.items() if not getattr(known, name)}
    if "raw_input" in gaps and gaps["raw_input"] and asked.changes.get("title"):
        gaps["title"] = asked.changes["title"]  # A title from before the input is a placeholder.
    diffs = [each for each in asked.changes.get("content") or () if isinstance(each, Diff)]
    if meant and diffs and not use_of(known).diffs:  # No report under its own id will bring them.
        gaps["content"] = (*known.content, *diffs)
    state = tool_call_reported(state, ToolCallReported(worker, asked.tool_call_id, gaps))
    details = {
        name: new for name, new in asked.changes.items() if new and name not in _TAKEN_FROM_THE_ROW
    }
    shown = amended(call_at(state, worker, index), details, state._ledger.servers)
    if not shown.raw_input:
        # The row's text may then be the only whole account, where the request cuts a command short.
        texts = [each for each in known.content if isinstance(each, TextBlock)]
        missing = [each for each in texts if each not in shown.content]
        shown = amended(shown, {"content": (*shown.content, *missing)}) if missing else shown
    return state, shown


def _note_asked(state: Snapshot, call: ToolCall, first: str) -> Snapshot:
    asked = state._history.asked_about
    return with_history(state, asked_about=asked.with_item(call.key, asked.get(call.key) or first))


def _call_meant(state: Snapshot, asked: ToolCallReported, title: str) -> ToolCall | None:
    """The open call that a request is about, though it gives an id that was never announced.

    A wrong match would have the user approve one thing while they read another.
    """
    own = find_call(state, asked.worker, asked.tool_call_id)
    if own and not is_placeholder(state, own):
        return None
    said = amended(ToolCall(), asked.changes)
    calls = [
        call
        for call in open_calls(state, asked.worker)
        if not state._history.asked_about.get(call.key)
        if said.kind in _NO_KIND or call.kind in (said.kind, *_NO_KIND)
    ]
    if has_details(said):
        return next((call for call in calls if _is_the_same(said, call)), None)
    if titled := [call for call in calls if title and call.title == title]:
        return titled[0] if len(titled) == 1 else None
    # A mere "May I go on?" is about the only call that waits. But a bare id, or a kind, is that of
    # some call that we have not seen, and so may anything be while a worker is at large.
    is_about_all = title and said.kind in _NO_KIND and not _may_have_workers(state)
    return calls[0] if is_about_all and len(calls) == 1 and has_details(calls[0]) else None


def _may_have_workers(state: Snapshot) -> bool:
    counts = state.delegation_counts
    return bool(counts.outstanding or counts.handed_off) or any(
        is_dispatch(call) and state._history.asked_about.get(call.key)
        for call in open_calls(state, None)
    )


def _is_the_same(said: ToolCall, call: ToolCall) -> bool:
    """The two may spell their arguments differently, and the call may have had only a title."""
    asked, known = use_of(said), use_of(call)
    if asked.command and known.command:
        return asked.command == known.command
    if asked.diffs and known.diffs:
        return len(asked.diffs) == len(known.diffs) and all(
            map(_is_the_same_edit, asked.diffs, known.diffs)
        )
    if said.raw_input and call.raw_input:
        is_another_tool = asked.tool and known.tool and asked.tool != known.tool
        return said.raw_input == call.raw_input and not is_another_tool
    if asked.command:
        return asked.command in (call.title, call.title.partition(": ")[2])
    if asked.diffs and call.kind == "edit" and call.locations:
        return {each.path for each in asked.diffs} == {each.path for each in call.locations}
    return bool(said.title) and said.title == call.title


def _is_the_same_edit(one: Diff, other: Diff) -> bool:
    """One may have the whole file, and the other only the part that is replaced."""
    part, whole = sorted((each.new_text or each.patch or "" for each in (one, other)), key=len)
    return one.path == other.path and part in whole
