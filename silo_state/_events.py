"""What can happen to a session, in words that belong to no protocol version or vendor.

The protocol layer makes these and the reducers consume them. A `changes` dictionary holds only the
fields that were reported, under the names that they have in the state.
"""

from collections.abc import Hashable, Mapping
from typing import Any

from attrs import frozen

from silo_state._state.agent import AgentInfo
from silo_state._state.config import ConfigOption
from silo_state._state.content import Block, ToolContent
from silo_state._state.failure import Failure
from silo_state._state.frozen import NO_JSON, Json
from silo_state._state.ledger import WorkerId
from silo_state._state.progress import PlanEntry, TokenUsage
from silo_state._state.requests import PermissionRequest, Question


class Event:
    pass


# The connection and the session


@frozen
class Connecting(Event):
    pass


@frozen
class AgentIdentified(Event):
    agent: AgentInfo


@frozen
class Lost(Event):
    error: Failure


@frozen
class Closed(Event):
    pass


@frozen
class SessionClosed(Event):
    """The agent has closed or deleted it."""


@frozen
class SessionNamed(Event):
    session_id: str


@frozen
class SessionAbandoned(Event):
    """The transcript stays, and the next session goes on under it."""


@frozen
class Opening(Event):
    way: str  # `new`, `load` or `resume`.
    cwd: str | None
    additional_directories: tuple[str, ...]


@frozen
class ReplayRestarts(Event):
    """The session was asked for twice at once, so its history may come a second time."""


@frozen
class Opened(Event):
    pass


@frozen
class OpenFailed(Event):
    error: Failure


@frozen
class SignInNeeded(Event):
    error: Failure


@frozen
class SignedIn(Event):
    pass


@frozen
class FieldsReplaced(Event):
    """Fields of the snapshot that the agent simply replaces."""

    changes: dict[str, Any]


@frozen
class PlanReported(Event):
    plan_id: str | None
    plan: tuple[PlanEntry, ...] | str


@frozen
class PlanStepsReported(Event):
    """The changes to each step, by its id. Steps that it leaves out stay only if it `merges`."""

    steps: dict[str, dict[str, Any]]
    merges: bool


@frozen
class PlanRemoved(Event):
    plan_id: str


# Turns


@frozen
class PromptQueued(Event):
    key: str
    blocks: tuple[Block, ...]


@frozen
class PromptUnqueued(Event):
    key: str


@frozen
class PromptSent(Event):
    request: Hashable
    blocks: tuple[Block, ...]
    meta: Mapping[str, Json] = NO_JSON


@frozen
class PromptAccepted(Event):
    request: Hashable
    message_id: str | None


@frozen
class Outcome:
    stop_reason: str | None = None
    error: Failure | None = None
    usage: TokenUsage | None = None
    meta: Mapping[str, Json] = NO_JSON


@frozen
class PromptEnded(Event):
    request: Hashable
    outcome: Outcome


@frozen
class CancelSent(Event):
    pass


@frozen
class WorkStarted(Event):
    pass


@frozen
class WorkStopped(Event):
    outcome: Outcome


@frozen
class WorkUnknown(Event):
    """The agent can no longer tell whether it is at work."""


@frozen
class UnpromptedTurnStarted(Event):
    pass


@frozen
class UnpromptedTurnEnded(Event):
    outcome: Outcome


# Rows


@frozen(slots=False)
class Chunk(Event):
    """More of a message. Text is as it was sent, so it may begin or end with half a character."""

    worker: WorkerId
    role: str
    message_id: str | None
    content: str | Block
    by_id: bool = False  # Whether it joins its message even when other rows have followed.
    parent_tool_call_id: str | None = None
    stands_alone: bool = False  # Whether it is a whole message.
    meta: Mapping[str, Any] = NO_JSON


@frozen
class UnseenChunk(Event):
    """Content that is meant only for the model."""

    worker: WorkerId
    role: str


@frozen
class MessageReplaced(Event):
    worker: WorkerId
    role: str
    message_id: str
    blocks: tuple[Block, ...]
    meta: Mapping[str, Json] = NO_JSON


@frozen
class ToolCallReported(Event):
    worker: WorkerId
    tool_call_id: str
    changes: dict[str, Any]
    announced: bool = False
    is_another_call: bool = False  # Whether it takes over the id of a call that has a row.


@frozen
class ToolContentAdded(Event):
    worker: WorkerId
    tool_call_id: str
    content: tuple[ToolContent, ...]


@frozen
class TerminalReported(Event):
    worker: WorkerId
    terminal_id: str
    changes: dict[str, Any]
    output: str | bytes = ""
    replaces_output: bool = False
    tool_call_id: str | None = None


@frozen
class NoticeGiven(Event):
    worker: WorkerId
    changes: dict[str, Any]


@frozen
class CompactionReported(Event):
    worker: WorkerId
    compaction_id: str
    changes: dict[str, Any]
    more_summary: str = ""


# Config options


@frozen
class OptionsListed(Event):
    options: tuple[ConfigOption, ...]


@frozen
class LegacyOptionsListed(Event):
    options: tuple[ConfigOption, ...]


@frozen
class ModeChanged(Event):
    mode: str


@frozen
class WriteSent(Event):
    request: Hashable
    target: str  # An option's id, or a category if the write is a legacy one.
    value: str | bool
    legacy: bool = False


@frozen
class WriteConfirmed(Event):
    request: Hashable
    options: tuple[ConfigOption, ...] | None


@frozen
class WriteFailed(Event):
    request: Hashable
    error: Failure
    has_legacy_writes: bool


@frozen
class OptionUnwritable(Event):
    option_id: str


# Workers and background commands


@frozen
class WorkerReported(Event):
    """`state` is a delegation's state, `blocked`, or `idle` for an end that gives no reason."""

    parent: WorkerId
    worker: str
    wire_id: str
    state: str | None = None
    name: str | None = None
    task: str | None = None
    cancellable: bool | None = None
    error: Failure | None = None
    is_final: bool = False  # Whether any later report on it is stale.
    is_if_known: bool = False  # Whether to ignore it unless the worker has been reported.
    finds_its_dispatch: bool = False  # Whether its tool call is running, and cannot yet name it.


@frozen
class WorkerUpdate(Event):
    """An ordinary update inside a vendor's message. The protocol layer decodes it in turn."""

    worker: str
    update: dict[str, Any]


@frozen
class WorkersGone(Event):
    """None is running any more, and the agent has not said how the last ones ended."""


@frozen
class WorkerRunEnded(Event):
    """The end of one run, which counts only if that run was the last announced."""

    worker: str
    wire_id: str
    state: str | None


@frozen
class UnreportedWorkerEnded(Event):
    worker: str


@frozen
class WorkerMessageReported(Event):
    worker: WorkerId
    message_id: str
    sender: str | None = None
    recipient: str | None = None
    blocks: tuple[Block, ...] | None = None
    more: str | Block = ""


@frozen
class TaskReported(Event):
    task_id: str
    changes: dict[str, Any]
    announced: bool = False


@frozen
class BackgroundListed(Event):
    worker: WorkerId
    terminal_ids: tuple[str, ...]
    tool_call_ids: tuple[str, ...]


# Requests


@frozen
class PermissionAsked(Event):
    request: PermissionRequest
    call: ToolCallReported | None


@frozen
class QuestionAsked(Event):
    question: Question


@frozen
class RequestClosed(Event):
    key: str
