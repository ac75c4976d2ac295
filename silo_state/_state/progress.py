"""How the work is going: turns, the plan, usage, workers and background commands."""

from collections.abc import Mapping

from attrs import field, frozen
from attrs.converters import optional

from silo_state._state.errors import Failure
from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.persistent import NO_TEXT, Rope, to_rope
from silo_state._state.rows import Diff
from silo_state._state.value import Value


@frozen(kw_only=True)
class TokenUsage(Value):
    """These count the tokens that a turn used. A count that the agent left out is `None`."""

    total_tokens: int | None = None
    """The tokens of every kind."""
    input_tokens: int | None = None
    """The tokens that the model read."""
    output_tokens: int | None = None
    """The tokens that the model wrote."""
    thought_tokens: int | None = None
    """The tokens that the model spent on reasoning."""
    cached_read_tokens: int | None = None
    """The tokens that were read from the cache."""
    cached_write_tokens: int | None = None
    """The tokens that were written to the cache."""


@frozen(kw_only=True, field_transformer=freezing)
class Turn(Value):
    """A turn is one prompt and the agent's work on it.

    Its rows are `snapshot.transcript[turn.first_row : turn.end_row]`. It has none if the agent's
    replay has left it out. `meta`, `first_row`, `end_row` and `text` take no part in
    equality.
    """

    open: bool = False
    """Whether the turn is still going on."""
    stop_reason: str | None = None
    """Why it ended: `end_turn`, `cancelled`, `refusal`, `max_tokens` or `max_turn_requests`."""
    error: Failure | None = None
    """Why it failed, if it did."""
    cancel_requested: bool = False
    """Whether the app cancelled it. Some agents end such a turn with `end_turn`."""
    has_output: bool = False
    """Whether the agent has produced anything in it."""
    dispatched: int = 0
    """How many workers were started since the prompt."""
    usage: TokenUsage | None = None
    """The tokens that it used, if the agent said."""
    meta: Mapping[str, Json] = field(default=NO_JSON, eq=False, repr=False)
    """The `_meta` of the prompt's result."""
    first_row: int = field(default=0, eq=False, repr=False)
    """The index in the transcript of its first row."""
    end_row: int | None = field(default=None, eq=False, repr=False)
    """The index after its last row, or `None` while it is open or its replay may go on."""
    _text: Rope = field(default=NO_TEXT, converter=to_rope, alias="text", eq=False, repr=False)
    _index: int = field(default=0, alias="_index", eq=False, repr=False)

    @property
    def text(self) -> str:
        """The answer, once the turn has ended: the agent's messages, a blank line apart."""
        return str(self._text)


@frozen(kw_only=True, field_transformer=freezing)
class FileWrite(Value):
    """The app wrote a file for the agent, and said so with `AgentRequest.report_write`."""

    path: str = ""
    """The file's path, as the agent named it."""
    diffs: tuple[Diff, ...] = ()
    """The parts that changed, from the top down. There are none if the text stayed the same."""
    turn: int | None = None
    """The index in `Snapshot.turns` of the turn that it belongs to, or `None` before the first."""


@frozen(kw_only=True)
class PlanEntry(Value):
    """This is one step of the agent's to-do list."""

    content: str = ""
    """What the step is."""
    priority: str = "medium"
    """It is `high`, `medium` or `low`."""
    status: str = "pending"
    """It is `pending`, `in_progress`, `completed` or `cancelled`."""


@frozen(kw_only=True)
class Usage(Value):
    """The agent reports how full its context is, and what the session has cost."""

    used: int = 0
    """How many tokens the context holds now."""
    size: int = 0
    """How many tokens the context can hold. It is 0 unless the agent has said both numbers."""
    cost: float | None = None
    """What the session has cost so far, if the agent says."""
    currency: str | None = None
    """The currency of `cost`, such as `USD`."""


@frozen(kw_only=True)
class Command(Value):
    """The agent offers this slash command. Run it with the prompt `/name`."""

    name: str = ""
    """Its name, without the slash."""
    description: str = ""
    """What it does."""
    hint: str | None = None
    """What to type after the name, if it takes an argument."""


@frozen(kw_only=True, field_transformer=freezing)
class StopCall:
    """The request that stops something, as whoever reported that thing would have it sent."""

    method: str
    params: Mapping[str, Json]


@frozen(kw_only=True)
class Delegation(Value):
    """The agent has reported this worker, a subagent to which it handed a task."""

    subagent_id: str = ""
    """The worker's id, which stays the same when it is resumed."""
    name: str | None = None
    """The name that the agent gave it, if any."""
    _task: Rope | None = field(default=None, converter=optional(to_rope), alias="task")
    state: str = "started"
    """It is `started`, `completed`, `failed`, `cancelled` or `disconnected`."""
    parent_id: str | None = None
    """The worker that started it, or `None` if the agent itself did."""
    needs_input: bool = False
    """Whether it is running, but waits for the user."""
    can_cancel: bool = False
    """Whether `SessionStore.cancel_delegation` can stop it now."""
    error: Failure | None = None
    """Why it failed, if the agent said."""

    @property
    def task(self) -> str | None:
        """The first prompt that it was given, if that is known."""
        return None if self._task is None else str(self._task)


@frozen(kw_only=True)
class DelegationCounts(Value):
    """These count the workers of the whole session, nested ones too."""

    dispatched: int = 0
    """How many workers were started, even those that only a tool call shows."""
    outstanding: int | None = None
    """How many are running. It is `None` until the agent has reported a worker."""
    completed: int = 0
    """How many reported workers have completed."""
    failed: int = 0
    """How many reported workers have failed."""
    cancelled: int = 0
    """How many reported workers were cancelled."""
    disconnected: int = 0
    """How many reported workers were lost with no word of their end."""
    handed_off: int = 0
    """How many workers a call left in the background, whose end nobody has reported."""


@frozen(kw_only=True)
class BackgroundTask(Value):
    """This command goes on after its tool call has ended. It is not a worker."""

    task_id: str = ""
    """The id to give to `SessionStore.stop_background_task`."""
    name: str = ""
    """What to call it, which is often its command line."""
    kind: str | None = None
    """What sort of task it is, such as `shell` or `tool_call`."""
    state: str = "running"
    """It is `running`, then `completed`, `failed`, `stopped`, `ended` or `disconnected`."""
    tool_call_id: str | None = None
    """The tool call that started it, if that is known."""
    can_stop: bool = False
    """Whether `SessionStore.stop_background_task` can stop it now."""
    summary: str | None = None
    """What the agent last said of its progress or its result."""
    output_path: str | None = None
    """The file on the agent's machine that has its output, if any."""
    _stop: StopCall | None = field(default=None, alias="_stop", eq=False, repr=False)
    _worker: str | None = field(default=None, alias="_worker", eq=False, repr=False)
