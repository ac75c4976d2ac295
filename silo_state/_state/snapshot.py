"""The whole state of one session at one moment."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from attrs import field, frozen
from typing_extensions import override

from silo_state._state.agent import AgentInfo, ConfigOption
from silo_state._state.errors import Failure
from silo_state._state.frozen import NO_JSON, FrozenDict, freezing
from silo_state._state.ledger import FilesLedger, History, Ledger, WorkerId
from silo_state._state.persistent import NO_ITEMS, NO_KEYS, Catalog, Series, to_catalog, to_series
from silo_state._state.progress import (
    BackgroundTask,
    Command,
    Delegation,
    DelegationCounts,
    FileWrite,
    PlanEntry,
    Turn,
    Usage,
)
from silo_state._state.requests import PermissionRequest, Question
from silo_state._state.rows import Message, Row
from silo_state._state.value import Value


def _extensions(states: Mapping[str, Any]) -> Mapping[str, Any]:
    return FrozenDict(states)


def _transcripts(transcripts: Mapping[str, Sequence[Row]]) -> Catalog[Series[Row]]:
    if isinstance(transcripts, Catalog):
        return transcripts
    return to_catalog({worker: to_series(rows) for worker, rows in transcripts.items()})


@frozen(kw_only=True, field_transformer=freezing)
class Snapshot(Value):
    """A snapshot is the whole state of one session at one moment.

    A part that did not change is the same object as in the snapshot before.
    """

    session_id: str | None = None
    """The agent's id for the session, or `None` until there is one."""
    title: str | None = None
    """The session's title, if the agent has given it one."""
    agent: AgentInfo | None = None
    """What the agent says about itself, once the handshake is done."""
    status: str = "idle"
    """What the session is doing.

    - `connecting`: the handshake is going on, or the session is being opened.
    - `needs_auth`: the agent has asked for sign-in.
    - `idle`: no turn is open.
    - `working`: a turn is open.
    - `waiting`: a permission request or a question is open.
    - `unknown`: the agent cannot tell whether it is at work, in protocol version 2 only.
    - `asleep`: the store has no agent for now, and starts one when a command needs it.
    - `disconnected`: the agent is lost, or the session could not be opened.
    - `closed`: the store or the session was closed.
    """
    error: Failure | None = None
    """Why the status is `needs_auth` or `disconnected`."""
    config_options: tuple[ConfigOption, ...] = ()
    """The controls to draw, in the agent's order."""
    hidden_config_options: tuple[ConfigOption, ...] = ()
    """The options not to draw, because their type is unknown or a write was refused."""
    delegations: Mapping[str, Delegation] = NO_KEYS
    """Each reported worker by its id, in order of appearance."""
    delegation_counts: DelegationCounts = DelegationCounts()
    """How many workers there are in each state."""
    transcript: Sequence[Row] = NO_ITEMS
    """The rows of the conversation, oldest first. Workers have their own."""
    _worker_transcripts: Catalog[Series[Row]] = field(
        default=NO_KEYS, converter=_transcripts, alias="worker_transcripts"
    )
    permissions: tuple[PermissionRequest, ...] = ()
    """The permission requests that are open, oldest first."""
    questions: tuple[Question, ...] = ()
    """The questions that are open, oldest first."""
    turn: Turn | None = None
    """The open turn, or else the last one. It is `None` before the first."""
    queued_prompts: tuple[Message, ...] = ()
    """The prompts that have not been sent yet, in order."""
    plan: tuple[PlanEntry, ...] = ()
    """The agent's to-do list."""
    plan_text: str | None = None
    """The agent's plan in Markdown, if it gave one."""
    commands: tuple[Command, ...] = ()
    """The slash commands that the agent offers."""
    usage: Usage | None = None
    """The context and the cost, as the agent last reported them."""
    background_tasks: Sequence[BackgroundTask] = NO_ITEMS
    """The commands that have outlived their tool calls, ended ones too."""
    turns: Sequence[Turn] = NO_ITEMS
    """Every turn, oldest first."""
    extensions: Mapping[str, Any] = field(default=NO_JSON, converter=_extensions)
    """The state of each of the store's `extensions` by name, which is `None` at first."""
    cwd: str | None = field(default=None, eq=False)
    """The session's folder on the agent's machine, or `None`. It takes no part in equality."""
    held_prompts: tuple[Message, ...] = ()
    """The prompts left queued when a turn failed or the session ended. The store sends none."""
    writes: Sequence[FileWrite] = NO_ITEMS
    """What the app has written to files for the agent, oldest first."""
    _context_percent: float | None = field(default=None, alias="context_percent")
    _ledger: Ledger = field(default=Ledger(), alias="_ledger", eq=False, repr=False)
    _history: History = field(default=History(), alias="_history", eq=False, repr=False)
    # Only the reducers set it, so that a copy with other rows does not inherit it.
    _files: FilesLedger | None = field(
        default=None, alias="_files", init=False, eq=False, repr=False
    )

    @property
    def context_percent(self) -> float | None:
        """How full the context is, or `None`. Some agents give only this, and no `usage`."""
        if self.usage and self.usage.size:
            return 100 * self.usage.used / self.usage.size
        return self._context_percent

    @property
    def worker_transcripts(self) -> Mapping[str, Sequence[Row]]:
        """Each worker's own rows, by its id."""
        return self._worker_transcripts

    def config_option(self, id: str) -> ConfigOption | None:
        """Return the option with this id, drawn or hidden, or `None` if there is none."""
        options = self.config_options + self.hidden_config_options
        return next((option for option in options if option.id == id), None)

    def transcript_of(self, subagent_id: str) -> Sequence[Row]:
        """Return a worker's own rows. They are empty if there is no such worker."""
        return rows_of(self, subagent_id)

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return Value.__reduce__(without_secrets(self))

    def __copy__(self) -> Self:
        """By default a copy is made as a pickle is, which would change its text."""
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def without_secrets(snapshot: Snapshot) -> Snapshot:
    secrets = snapshot._ledger.secrets
    if secrets is None or not secrets.known:
        return snapshot
    hidden: Snapshot = secrets.hide_in_value(snapshot)
    return hidden


def rows_of(snapshot: Snapshot, worker: WorkerId) -> Series[Row]:
    if worker is None:
        return snapshot.transcript  # type: ignore[return-value]
    rows: Series[Row] = snapshot._worker_transcripts.get(worker, NO_ITEMS)
    return rows
