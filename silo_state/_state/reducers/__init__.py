"""Pure functions from a snapshot and an event to the next snapshot, one module for each topic.

A reducer that changes nothing returns the snapshot that it was given.
"""

from collections.abc import Callable
from typing import Any

from silo_state._state import events
from silo_state._state.reducers import (
    background,
    config,
    dispatches,
    messages,
    requests,
    screening,
    session,
    tools,
    turns,
    workers,
    writes,
)
from silo_state._state.reducers.replays import replay_restarts
from silo_state._state.snapshot import Snapshot

_REDUCERS: dict[type[events.Event], Callable[[Snapshot, Any], Snapshot]] = {
    events.Connecting: session.connecting,
    events.AgentIdentified: session.agent_identified,
    events.Lost: session.lost,
    events.Closed: session.closed,
    events.SessionClosed: session.session_closed,
    events.SessionNamed: session.session_named,
    events.SessionAbandoned: session.session_abandoned,
    events.Opening: session.opening,
    events.ReplayRestarts: replay_restarts,
    events.Opened: session.opened,
    events.OpenFailed: session.open_failed,
    events.SignInNeeded: session.sign_in_needed,
    events.SignedIn: session.signed_in,
    events.FieldsReplaced: session.fields_replaced,
    events.UsageReported: session.usage_reported,
    events.PlanReported: session.plan_reported,
    events.PlanStepsReported: session.plan_steps_reported,
    events.PlanRemoved: session.plan_removed,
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
    events.TerminalReported: tools.terminal_reported,
    events.FileWritten: writes.file_written,
    events.NoticeGiven: messages.notice_given,
    events.CompactionReported: messages.compaction_reported,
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
    events.WorkerMessageReported: workers.message_reported,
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
