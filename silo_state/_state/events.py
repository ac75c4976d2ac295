"""What can happen to a session, in words that belong to no protocol version or vendor.

The protocol layer makes these and the reducers consume them. A `changes` dictionary holds only the
fields that were reported, under the names that they have in the state.
"""

from collections.abc import Hashable, Mapping
from typing import Any

from attrs import define

from silo_state._state.agent import AgentInfo, ConfigOption
from silo_state._state.errors import Failure
from silo_state._state.frozen import NO_JSON, Json
from silo_state._state.ledger import WorkerId
from silo_state._state.progress import PlanEntry, TokenUsage
from silo_state._state.requests import PermissionRequest, Question
from silo_state._state.rows import Block, Diff, ToolContent


class Event:
    __slots__ = ()


# The connection and the session


@define(eq=False, repr=False)
class Connecting(Event):
    pass


@define(eq=False, repr=False)
class AgentIdentified(Event):
    agent: AgentInfo


@define(eq=False, repr=False)
class Lost(Event):
    error: Failure


@define(eq=False, repr=False)
class Closed(Event):
    pass


@define(eq=False, repr=False)
class FellAsleep(Event):
    pass


@define(eq=False, repr=False)
class SessionClosed(Event):
    """The agent has closed or deleted it."""


@define(eq=False, repr=False)
class SessionNamed(Event):
    session_id: str


@define(eq=False, repr=False)
class SessionAbandoned(Event):
    """The transcript stays, and the next session goes on under it."""


@define(eq=False, repr=False)
class Opening(Event):
    way: str  # `new`, `load` or `resume`.
    cwd: str | None
    additional_directories: tuple[str, ...]
    mcp_servers: tuple[str, ...] = ()


@define(eq=False, repr=False)
class ToolsOffered(Event):
    server: str
    names: tuple[str, ...]


@define(eq=False, repr=False)
class ReplayRestarts(Event):
    """The session was asked for twice at once, so its history may come a second time."""


@define(eq=False, repr=False)
class Opened(Event):
    pass


@define(eq=False, repr=False)
class OpenFailed(Event):
    error: Failure


@define(eq=False, repr=False)
class SignInNeeded(Event):
    error: Failure


@define(eq=False, repr=False)
class SignedIn(Event):
    pass


@define(eq=False, repr=False)
class FieldsReplaced(Event):
    """Fields of the snapshot that the agent simply replaces."""

    changes: dict[str, Any]


@define(eq=False, repr=False)
class PlanReported(Event):
    plan_id: str | None
    plan: tuple[PlanEntry, ...] | str | None  # `None` removes it.


@define(eq=False, repr=False)
class PlanStepsReported(Event):
    """The changes to each step, by its id. Steps that it leaves out stay only if it `merges`."""

    steps: dict[str, dict[str, Any]]
    merges: bool


# Turns


@define(eq=False, repr=False)
class PromptQueued(Event):
    key: str
    blocks: tuple[Block, ...]
    is_held: bool = False


@define(eq=False, repr=False)
class PromptUnqueued(Event):
    key: str


@define(eq=False, repr=False)
class PromptSent(Event):
    request: Hashable
    blocks: tuple[Block, ...]
    meta: Mapping[str, Json] = NO_JSON
    context: tuple[Block, ...] = ()  # What went with it for the model alone.


@define(eq=False, repr=False)
class PromptAccepted(Event):
    request: Hashable
    message_id: str | None


@define(eq=False, repr=False)
class Outcome:
    stop_reason: str | None = None
    error: Failure | None = None
    usage: TokenUsage | None = None
    meta: Mapping[str, Json] = NO_JSON


@define(eq=False, repr=False)
class PromptEnded(Event):
    request: Hashable
    outcome: Outcome


@define(eq=False, repr=False)
class CancelSent(Event):
    pass


@define(eq=False, repr=False)
class WorkStarted(Event):
    pass


@define(eq=False, repr=False)
class WorkStopped(Event):
    outcome: Outcome


@define(eq=False, repr=False)
class WorkUnknown(Event):
    """The agent can no longer tell whether it is at work, or is busy in a way that is new to us."""

    is_busy: bool = False


@define(eq=False, repr=False)
class UnpromptedTurnStarted(Event):
    pass


@define(eq=False, repr=False)
class UnpromptedTurnEnded(Event):
    outcome: Outcome


# Rows


@define(eq=False, repr=False)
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


@define(eq=False, repr=False)
class UnseenChunk(Event):
    """Content that is meant only for the model."""

    worker: WorkerId
    role: str


@define(eq=False, repr=False)
class MessageReplaced(Event):
    worker: WorkerId
    role: str
    message_id: str
    blocks: tuple[Block, ...]
    meta: Mapping[str, Json] = NO_JSON


@define(eq=False, repr=False)
class ToolCallReported(Event):
    worker: WorkerId
    tool_call_id: str
    changes: dict[str, Any]
    announced: bool = False
    is_another_call: bool = False  # Whether it takes over the id of a call that has a row.
    more_input: Mapping[str, Json] = NO_JSON  # Arguments to add to those that the row has.
    patches_meta: bool = False  # Whether each key of `meta` is replaced whole, and null removes it.


@define(eq=False, repr=False)
class ToolContentAdded(Event):
    worker: WorkerId
    tool_call_id: str
    content: tuple[ToolContent, ...]


@define(eq=False, repr=False)
class TerminalReported(Event):
    worker: WorkerId
    terminal_id: str
    changes: dict[str, Any]
    output: str | bytes = ""
    replaces_output: bool = False
    tool_call_id: str | None = None
    is_hosted: bool = False  # Whether the app runs it.


@define(eq=False, repr=False)
class FileWritten(Event):
    worker: WorkerId
    path: str
    diffs: tuple[Diff, ...]


@define(eq=False, repr=False)
class NoticeGiven(Event):
    worker: WorkerId
    changes: dict[str, Any]


@define(eq=False, repr=False)
class CompactionReported(Event):
    worker: WorkerId
    compaction_id: str
    changes: dict[str, Any]
    more_summary: str = ""
    replaces_rows: bool = False  # Whether it is known to stand for rows that a replay leaves out.


# Config options


@define(eq=False, repr=False)
class OptionsListed(Event):
    options: tuple[ConfigOption, ...]


@define(eq=False, repr=False)
class LegacyOptionsListed(Event):
    options: tuple[ConfigOption, ...]
    efforts: Mapping[str, ConfigOption]  # The option that goes with each model that has one.


@define(eq=False, repr=False)
class ModeChanged(Event):
    mode: str


@define(eq=False, repr=False)
class WriteSent(Event):
    request: Hashable
    target: str  # An option's id, or a category if the write is a legacy one.
    value: str | bool
    legacy: bool = False
    effort: str | None = None  # The level that a write of the model sets along with it.


@define(eq=False, repr=False)
class WriteConfirmed(Event):
    request: Hashable
    options: tuple[ConfigOption, ...] | None


@define(eq=False, repr=False)
class WriteFailed(Event):
    request: Hashable
    error: Failure
    has_legacy_writes: bool


@define(eq=False, repr=False)
class OptionUnwritable(Event):
    option_id: str


# Workers and background commands


@define(eq=False, repr=False)
class WorkerReported(Event):
    """`state` is a delegation's state, `blocked`, or `idle` for an end that gives no reason.

    It is `unknown` if the agent cannot tell, and `unset` if it takes back what it last said.
    """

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
    cwd: str | None = None  # If empty, it is its parent's again.


@define(eq=False, repr=False)
class WorkerUpdate(Event):
    """An ordinary update inside a vendor's message. The protocol layer decodes it in turn."""

    worker: str
    update: dict[str, Any]


@define(eq=False, repr=False)
class WorkersGone(Event):
    """None is running any more, and the agent has not said how the last ones ended."""


@define(eq=False, repr=False)
class WorkerRunEnded(Event):
    """The end of one run, which counts only if that run was the last announced."""

    worker: str
    wire_id: str
    state: str | None


@define(eq=False, repr=False)
class WorkerResultGiven(Event):
    """A worker's last words, which it may have streamed already."""

    worker: str
    text: str


@define(eq=False, repr=False)
class UnreportedWorkerEnded(Event):
    worker: str


@define(eq=False, repr=False)
class WorkerMessageReported(Event):
    worker: WorkerId
    message_id: str
    sender: str | None = None
    recipient: str | None = None
    blocks: tuple[Block, ...] | None = None
    more: str | Block = ""


@define(eq=False, repr=False)
class TaskReported(Event):
    task_id: str
    changes: dict[str, Any]
    announced: bool = False


@define(eq=False, repr=False)
class BackgroundListed(Event):
    worker: WorkerId
    terminal_ids: tuple[str, ...]
    tool_call_ids: tuple[str, ...]
    other_kinds: tuple[str, ...]
    workers: tuple[str, ...]  # Those that `worker` does not wait for.


# Requests


@define(eq=False, repr=False)
class PermissionAsked(Event):
    request: PermissionRequest
    call: ToolCallReported | None


@define(eq=False, repr=False)
class QuestionAsked(Event):
    question: Question


@define(eq=False, repr=False)
class RequestClosed(Event):
    key: str
    option_id: str | None = None  # What the user chose, if it is a permission and they did.
    by_rule: bool = False  # Whether the app's policy chose for them.


# Usage


@define(eq=False, repr=False)
class UsageReported(FieldsReplaced):
    """Fields of the usage that the agent replaces. `None` clears one."""
