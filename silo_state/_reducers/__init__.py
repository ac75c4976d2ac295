"""Pure functions from a snapshot and an event to the next snapshot, one module for each topic.

A reducer that changes nothing returns the snapshot that it was given.
"""

from collections.abc import Callable
from typing import Any

from silo_state import _events as events
from silo_state._reducers import (
    background,
    config,
    dispatches,
    lifecycle,
    messages,
    notices,
    overview,
    requests,
    screening,
    terminals,
    tools,
    turns,
    worker_messages,
    workers,
    writes,
)
from silo_state._reducers.screening.replays import replay_restarts
from silo_state._state.snapshot import Snapshot

_REDUCERS: dict[type[events.Event], Callable[[Snapshot, Any], Snapshot]] = {
    events.Connecting: lifecycle.connecting,
    events.AgentIdentified: lifecycle.agent_identified,
    events.Lost: lifecycle.lost,
    events.Closed: lifecycle.closed,
    events.SessionClosed: lifecycle.session_closed,
    events.SessionNamed: lifecycle.session_named,
    events.SessionAbandoned: lifecycle.session_abandoned,
    events.Opening: lifecycle.opening,
    events.ReplayRestarts: replay_restarts,
    events.Opened: lifecycle.opened,
    events.OpenFailed: lifecycle.open_failed,
    events.SignInNeeded: lifecycle.sign_in_needed,
    events.SignedIn: lifecycle.signed_in,
    events.FieldsReplaced: overview.fields_replaced,
    events.UsageReported: overview.usage_reported,
    events.PlanReported: overview.plan_reported,
    events.PlanStepsReported: overview.plan_steps_reported,
    events.PlanRemoved: overview.plan_removed,
    events.PromptQueued: turns.prompt_queued,
    events.PromptUnqueued: turns.prompt_unqueued,
    events.PromptSent: turns.prompt_sent,
    events.PromptAccepted: turns.prompt_accepted,
    events.PromptEnded: turns.prompt_ended,
    events.CancelSent: turns.cancel_sent,
    events.BackgroundWorkersListed: turns.background_workers_listed,
    events.WorkStarted: turns.work_started,
    events.WorkStopped: turns.work_stopped,
    events.WorkUnknown: turns.work_unknown,
    events.UnpromptedTurnStarted: turns.unprompted_turn_started,
    events.UnpromptedTurnEnded: turns.unprompted_turn_ended,
    events.Chunk: messages.chunk,
    events.UnseenChunk: messages.unseen_chunk,
    events.MessageReplaced: messages.message_replaced,
    events.ToolCallReported: tools.tool_call_reported,
    events.ToolContentAdded: tools.tool_content_added,
    events.TerminalReported: terminals.terminal_reported,
    events.FileWritten: writes.file_written,
    events.NoticeGiven: notices.notice_given,
    events.CompactionReported: notices.compaction_reported,
    events.OptionsListed: config.options_listed,
    events.LegacyOptionsListed: config.legacy_options_listed,
    events.ModeChanged: config.mode_changed,
    events.WriteSent: config.write_sent,
    events.WriteConfirmed: config.write_confirmed,
    events.WriteFailed: config.write_failed,
    events.OptionUnwritable: config.option_unwritable,
    events.WorkerReported: workers.worker_reported,
    events.WorkersGone: lambda state, event: workers.disconnect_all(state),
    events.WorkerRunEnded: workers.worker_run_ended,
    events.UnreportedWorkerEnded: dispatches.unreported_worker_ended,
    events.WorkerMessageReported: worker_messages.message_reported,
    events.TaskReported: background.task_reported,
    events.BackgroundListed: background.background_listed,
    events.PermissionAsked: requests.permission_asked,
    events.QuestionAsked: requests.question_asked,
    events.RequestClosed: requests.request_closed,
}


def reduce(state: Snapshot, event: events.Event) -> Snapshot:
    screened: events.Event | None = event
    if state._ledger.expects_replay:
        state, screened = screening.check_for_replay(state, event)
    if check := screening.CHECKS.get(type(screened)):
        state, screened = check(state, screened)
    return state if screened is None else _REDUCERS[type(screened)](state, screened)


def takes_text_whole(state: Snapshot, chunk: events.Chunk) -> bool:
    """Whether, with `chunk` just reduced, more like it give one result however they are cut."""
    is_text = type(chunk.content) is str and not messages.is_blank(chunk.content)
    return is_text and not screening.may_drop(state, chunk) and messages.is_streaming(state, chunk)
