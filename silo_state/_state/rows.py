"""The rows of a transcript. A row's `key` never changes, and no other row has it."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from attrs import field, frozen
from typing_extensions import override

from silo_state._state.clues import InputClue, NameClue
from silo_state._state.content import Block, Terminal, TextBlock, ToolContent, text_of
from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.lazy import joined_on_read
from silo_state._state.rope import Rope, to_rope
from silo_state._state.series import Series, to_series
from silo_state._state.value import Value

# The statuses of a tool call that is over.
FINISHED = frozenset({"completed", "failed", "cancelled"})


@frozen(kw_only=True, slots=False, field_transformer=freezing, repr=False)
class Message(Value):
    """This row is something that was said or thought. Build one from `text` or from `blocks`."""

    key: str = ""
    """The row's own name, which never changes."""
    role: str = "agent"
    """It is `user`, `agent`, or `thought` for the agent's reasoning."""
    message_id: str | None = None
    """The agent's id for the message, if it gave one."""
    meta: Mapping[str, Json] = field(default=NO_JSON, eq=False, repr=False)
    """The `_meta` of all its chunks, merged. It takes no part in equality."""
    _blocks: Sequence[Block] = field(default=(), alias="blocks")
    # Text after the last block is a rope, so that a chunk does not copy the message.
    _text: str | Rope = field(default="", alias="text")
    # The first half of a surrogate pair, shown as U+FFFD until the next chunk completes it.
    _half_character: int = field(default=0, alias="_half_character", eq=False, repr=False)
    _takes_chunks: bool = field(default=False, alias="_takes_chunks", eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        blocks, text = self._blocks, self._text
        # `attrs.evolve` passes a series and a rope for what its caller did not name.
        if not isinstance(blocks, Series):
            blocks, text = tuple(blocks), "" if isinstance(text, Rope) else text
        elif isinstance(text, str):
            blocks = [block for block in blocks if not isinstance(block, TextBlock)]
        while blocks and not text and isinstance(last := blocks[-1], TextBlock):
            blocks, text = blocks[:-1], last.text
        object.__setattr__(self, "_blocks", to_series(blocks))
        object.__setattr__(self, "_text", to_rope(text))

    @property
    def text(self) -> str:
        """All of its text. Each read joins it afresh, so a view should follow `TextAppended`."""
        return text_of(self._blocks) + str(self._text)

    @property
    def blocks(self) -> tuple[Block, ...]:
        """Its content in order, with each run of streamed text as one block."""
        last = [TextBlock(text=str(self._text))] if self._text else []
        return (*self._blocks, *last)

    @override
    def __repr__(self) -> str:
        content = f"blocks={self.blocks!r}" if self._blocks else f"text={self.text!r}"
        return f"Message(key={self.key!r}, role={self.role!r}, {content})"


@frozen(kw_only=True, weakref_slot=False)
class Location(Value):
    """A tool call touches this place in a file."""

    path: str = ""
    """The file's path on the agent's machine."""
    line: int | None = None
    """The line's number, if the agent gave one."""


@joined_on_read("content")
@frozen(kw_only=True, slots=False, field_transformer=freezing)
class ToolCall(Value):
    """This row is one use of a tool. It merges all of the agent's reports on the call."""

    key: str = ""
    """The row's own name, which never changes."""
    tool_call_id: str = ""
    """The agent's id for the call. It may use the same id again for a later one."""
    title: str = ""
    """What the call does, in a line."""
    name: str | None = None
    """The tool's own name, if that is known."""
    kind: str | None = None
    """It is such as `read`, `edit`, `delete`, `move`, `search`, `execute`, `think` or `fetch`."""
    status: str = "pending"
    """The agent said `pending`, `in_progress`, `paused`, `completed`, `failed` or `cancelled`."""
    running: bool = False
    """Whether to draw a spinner. It ends with the turn, even if `status` never does."""
    content: tuple[ToolContent, ...] = ()
    """What the call has produced so far."""
    locations: tuple[Location, ...] = ()
    """The places in files that it touches."""
    raw_input: Json = None
    """The tool's arguments, as the agent sent them."""
    raw_output: Json = None
    """The tool's result, as the agent sent it."""
    handed_off: bool = False
    """Whether it says `completed`, but only started a worker whose end is unknown."""
    subagent_id: str | None = None
    """The worker that it started, if any."""
    parent_tool_call_id: str | None = None
    """The call that started the worker which made this one, if the agent says."""
    can_cancel: bool = False
    """Whether `SessionStore.cancel_tool_call` can stop it now."""
    meta: Mapping[str, Json] = field(default=NO_JSON, eq=False, repr=False)
    """The `_meta` of all its reports, merged. It takes no part in equality."""
    refused: bool = False
    """Whether the user answered its last permission request with an option that rejects it."""
    _announced: bool = field(default=False, alias="_announced", eq=False, repr=False)
    _name_clue: NameClue | None = field(default=None, alias="_name_clue", eq=False, repr=False)
    _input_clue: InputClue | None = field(default=None, alias="_input_clue", eq=False, repr=False)
    _tasks_listed: int = field(default=0, alias="_tasks_listed", eq=False, repr=False)
    # Whether a dialect knows that it does, whatever the clues.
    _starts_worker: bool = field(default=False, alias="_starts_worker", eq=False, repr=False)
    _returns_early: bool = field(default=False, alias="_returns_early", eq=False, repr=False)
    _worker_ended: bool = field(default=False, alias="_worker_ended", eq=False, repr=False)
    _worker_names: tuple[str | None, ...] = field(
        default=(), alias="_worker_names", eq=False, repr=False
    )
    _worker_task: str | None = field(default=None, alias="_worker_task", eq=False, repr=False)
    # Its share of `dispatched`.
    _counted: int = field(default=0, alias="_counted", eq=False, repr=False)

    @property
    def text(self) -> str:
        """The text blocks and terminal output in `content`, a line apart."""
        return "\n".join(
            item.text if isinstance(item, TextBlock) else item.output
            for item in self.content
            if isinstance(item, TextBlock | Terminal)
        )


@frozen(kw_only=True, slots=False)
class Dispatch(Value):
    """This row marks where a reported worker was started or resumed."""

    key: str = ""
    """The row's own name, which never changes."""
    subagent_id: str = ""
    """The worker's id in `Snapshot.delegations`."""
    resumed: bool = False
    """Whether the worker had run before."""
    first_row: int = field(default=0, eq=False, repr=False)
    """Where this run begins in the worker's own transcript. It takes no part in equality."""


@joined_on_read("description")
@frozen(kw_only=True, slots=False)
class Notice(Value):
    """This row is a word from the agent's program, and not from its model."""

    key: str = ""
    """The row's own name, which never changes."""
    kind: str = "notice"
    """It is `notice`, or `compaction` when the agent shortens its context."""
    severity: str = "info"
    """It is `info`, `warning` or `error`."""
    title: str = ""
    """What happened, in a line."""
    description: str | None = None
    """More about it. For a compaction, this is the summary so far."""
    status: str | None = None
    """A compaction is `in_progress`, `completed`, `failed` or `cancelled`. A notice has `None`."""
    error: str | None = None
    """Why a compaction failed, if the agent said."""


Row: TypeAlias = Message | ToolCall | Dispatch | Notice
"""A transcript is a sequence of these. No two of its rows have the same `key`."""
