"""Work that goes on beside the conversation: workers and background commands."""

from collections.abc import Mapping

from attrs import field, frozen

from silo_state._state.failure import Failure
from silo_state._state.frozen import Json, freezing
from silo_state._state.lazy import joined_on_read
from silo_state._state.value import Value


@frozen(kw_only=True, slots=False, field_transformer=freezing)
class StopCall:
    """The request that stops something, as whoever reported that thing would have it sent."""

    method: str
    params: Mapping[str, Json]


@joined_on_read("task")
@frozen(kw_only=True, slots=False)
class Delegation(Value):
    """The agent has reported this worker, a subagent to which it handed a task."""

    subagent_id: str = ""
    """The worker's id, which stays the same when it is resumed."""
    name: str | None = None
    """The name that the agent gave it, if any."""
    task: str | None = None
    """The first prompt that it was given, if that is known."""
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


@frozen(kw_only=True, slots=False)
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


@frozen(kw_only=True, slots=False)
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
