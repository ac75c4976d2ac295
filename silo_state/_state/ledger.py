"""What the reducers must remember and an app has no use for. It takes no part in equality."""

from collections.abc import Hashable
from typing import Any, TypeAlias

from attrs import Factory, frozen

from silo_state._state.agent import ConfigOption
from silo_state._state.errors import Failure
from silo_state._state.persistent import NO_ENTRIES, NO_ITEMS, NO_KEYS, Catalog, Series, Table
from silo_state._state.progress import PlanEntry, Turn
from silo_state._state.rows import Block, Message, Terminal
from silo_state._state.secrets import Secrets

# `None` stands for the agent itself. Public names call this a `subagent_id`, as Silo does.
WorkerId: TypeAlias = str | None
# A row's index, after those of the dispatches that lead to it from the session's own transcript.
Place: TypeAlias = tuple[int, ...]


@frozen(kw_only=True, eq=False, repr=False)
class OpenTurn:
    index: int  # In `Snapshot.turns`.
    request: Hashable  # `None` if nobody prompted it.
    accepted: bool = False
    answer_row: int = 0  # The rows above it are of work that ended before the prompt was taken.


@frozen(kw_only=True, eq=False, repr=False)
class Echo:
    """The part of a prompt that the agent has not sent back."""

    request: Hashable
    text: bytes
    blocks: tuple[Block, ...]
    message_id: str | None = None
    is_answered: bool = False


@frozen(kw_only=True, eq=False, repr=False)
class Unclaimed:
    """A user's message that came before the answer which says whether it is a prompt's echo."""

    message: Message
    is_alike: bool = False  # Whether it has a prompt's words.
    ending: Turn | None = None  # How the work that followed it ended.


@frozen(kw_only=True, eq=False, repr=False)
class LateReplay:
    """How far a replay that a prompt has overtaken has got through the rows above `end`."""

    end: int
    row: int = 0
    held: Message | None = None  # As much of the next message as has come.
    has_begun: bool = False
    is_compacted: bool = False  # Whether it may leave out any row.


@frozen(kw_only=True, eq=False, repr=False)
class ReplayedTurns:
    """How far a replay has got through the turns."""

    awaited: tuple[tuple[int, str], ...]  # The index and the prompt of each that is yet to come.
    current: int | None = None
    prompt_row: int = -1  # The last of the user's rows that has been placed.


@frozen(kw_only=True, eq=False, repr=False)
class Write:
    request: Hashable
    option_id: str
    value: str | bool
    legacy: bool


@frozen(kw_only=True, eq=False, repr=False)
class ConfigLedger:
    listed: tuple[ConfigOption, ...] = ()
    legacy: tuple[ConfigOption, ...] = ()
    # The legacy option for effort that goes with each model, and whose is now among `legacy`.
    efforts: tuple[tuple[str, ConfigOption], ...] = ()
    effort_model: str | bool | None = None
    modes_option_id: str | None = None  # The option whose choices the legacy modes only repeat.
    refused: frozenset[str] = frozenset()
    writes: tuple[Write, ...] = ()
    lacks_generic_write: bool = False
    # What the app has set, and the agent has not moved since.
    chosen: tuple[tuple[str, str | bool], ...] = ()


@frozen(kw_only=True, eq=False, repr=False)
class WorkerLedger:
    wire_id: str
    cancellable: bool = False
    blocked: bool = False
    is_unknown: bool = False  # Whether the agent has lost sight of it, though it may still run.
    cwd: str | None = None
    is_final: bool = False
    settled_rows: int = 0
    # The first message to it as each side saw it; only these can hold its task.
    first_messages: tuple[tuple[WorkerId, str], ...] = ()


@frozen(kw_only=True, eq=False, repr=False)
class WorkerMessage:
    """A message between sessions, whose parties may be named after its content."""

    sender: str | None = None
    recipient: str | None = None
    message: Message = Message()


@frozen(kw_only=True, eq=False, repr=False)
class TerminalLedger:
    terminal: Terminal
    rows: tuple[int, ...] = ()
    undecoded: bytes = b""
    is_unnamed: bool = False  # Whether its row has it only because that call ran its command.


@frozen(kw_only=True, eq=False, repr=False)
class Edit:
    """Where to find one diff of a call, how to complete it, and what it counts."""

    worker: WorkerId = None
    place: Place
    number: int = 0  # Among the call's diffs.
    overwrites: bool = False
    above: str = ""
    below: str = ""
    moved_from: str | None = None
    added: int = 0
    removed: int = 0
    write: int | None = None  # The one in `Snapshot.writes` that takes its place.


@frozen(kw_only=True, eq=False, repr=False)
class FileLedger:
    calls: Series[tuple[Place, WorkerId]] = NO_ITEMS  # Those that read or edited it, in order.
    edits: Series[Edit] = NO_ITEMS
    writes: Series[tuple[int, int, int]] = NO_ITEMS  # An index, and the lines added and removed.
    # If it is known to be there: its text, the edit that gave that, or the call that read it.
    seen: str | Edit | tuple[WorkerId, int] | None = None
    added: int = 0
    removed: int = 0
    count: int = 0  # Of diffs.
    # Agents often add to a call that has just completed, which is then counted again from here.
    before_last_call: "FileLedger | None" = None


@frozen(kw_only=True, eq=False, repr=False)
class Revision:
    """It stands for one state of the edits, so that a view can tell that none has changed."""


@frozen(kw_only=True, eq=False, repr=False)
class FilesLedger:
    """What `changed_files` is made from."""

    revision: Revision = Factory(Revision)
    by_path: Catalog[FileLedger] = NO_KEYS
    paths_of_calls: Table[tuple[str, ...]] = NO_ENTRIES  # By worker and row, if the call counts.
    moved: tuple[str, ...] = ()  # The paths at both ends of each move.
    # Each run of a worker: its first row, and the worker (or "") and the row that began it.
    runs: Table[tuple[tuple[int, str, int], ...]] = NO_ENTRIES


@frozen(kw_only=True, eq=False, repr=False)
class History:
    """Facts about the transcript, which a replay replaces along with it.

    It is held apart from the ledger, since it changes far more often and makes no command due.
    """

    first_row: int = 0  # Rows above it are from an earlier session.
    settled_rows: int = 0  # Tool calls above this row have stopped running.
    last_user_row: int = 0
    replayed_turns: ReplayedTurns | None = None
    workers: Table[WorkerLedger] = NO_ENTRIES
    worker_messages: Table[WorkerMessage] = NO_ENTRIES
    terminals: Table[TerminalLedger] = NO_ENTRIES
    # By the key of a call that needed permission: whether a `report` or the `request` came first.
    asked_about: Table[str] = NO_ENTRIES
    request_ids: Table[bool] = NO_ENTRIES  # Those that stood for a call with another id.
    dispatch_rows: Table[tuple[tuple[WorkerId, int], ...]] = NO_ENTRIES
    background: Table[tuple[str, ...]] = NO_ENTRIES
    background_workers: Table[tuple[str, ...]] = NO_ENTRIES  # By parent, if that lists them.


@frozen(kw_only=True, eq=False, repr=False)
class Servers:
    """A session's MCP servers, and each tool that is known to be one's, with that server."""

    names: tuple[str, ...] = ()
    tools: tuple[tuple[str, str], ...] = ()


@frozen(kw_only=True, eq=False, repr=False)
class Ledger:
    secrets: Secrets | None = None  # The connection's, which an export hides.
    phase: str = "open"  # Or `connecting`, `asleep`, `disconnected` or `closed`.
    opening: bool = False
    sign_in: Failure | None = None
    additional_directories: tuple[str, ...] = ()
    servers: Servers = Servers()
    is_unused: bool = False  # Whether we made the session, and have not prompted it.
    expects_replay: bool = False
    # If no replay was asked for, how one would begin.
    first_prompt: str | None = None
    rows_before_replay: int = 0
    late_replay: LateReplay | None = None
    replays: int = 0
    # The fields that a replay in progress has replaced, in case it breaks off.
    replaced: tuple[tuple[str, object], ...] = ()
    replaced_prompts: tuple[tuple[int, str], ...] = ()  # By turn, for the next replay to match.
    turns: tuple[OpenTurn, ...] = ()
    ended_turns: tuple[tuple[Hashable, Turn], ...] = ()
    echoes: tuple[Echo, ...] = ()
    unclaimed: tuple[Unclaimed, ...] = ()
    agent_running: bool = False
    is_work_unknown: bool = False
    last_stop_reason: str | None = None
    usage: tuple[tuple[str, Any], ...] = ()  # The fields that partial reports have given.
    plans: tuple[tuple[str | None, tuple[PlanEntry, ...] | str], ...] = ()  # By id, newest last.
    plan_step_ids: tuple[str, ...] = ()
    config: ConfigLedger = ConfigLedger()
    # By its digest, each way that a prompt with context may come back, and the user's words in
    # that. It is `True` if all of it is theirs.
    sent_context: Table[str | bool] | None = None
