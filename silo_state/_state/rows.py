"""The rows of a transcript, and the content that they hold."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from attrs import define, field, frozen
from attrs.converters import optional
from typing_extensions import override

from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.persistent import NO_TEXT, Rope, Series, to_rope, to_series
from silo_state._state.value import Value


@frozen(kw_only=True, weakref_slot=False)
class TextBlock(Value):
    """This block holds text."""

    type: ClassVar[Literal["text"]] = "text"
    """It is always `text`."""
    text: str = ""
    """The text, which is often Markdown."""


@frozen(kw_only=True)
class ImageBlock(Value):
    """This block holds an image."""

    type: ClassVar[Literal["image"]] = "image"
    """It is always `image`."""
    data: str = ""
    """The image's bytes, in base64."""
    mime_type: str = ""
    """The image's format, such as `image/png`."""
    uri: str | None = None
    """Where the image came from, if that is known."""


@frozen(kw_only=True)
class AudioBlock(Value):
    """This block holds a sound."""

    type: ClassVar[Literal["audio"]] = "audio"
    """It is always `audio`."""
    data: str = ""
    """The sound's bytes, in base64."""
    mime_type: str = ""
    """The sound's format, such as `audio/wav`."""


@frozen(kw_only=True)
class ResourceLink(Value):
    """This block points to something that the reader may fetch, such as a file."""

    type: ClassVar[Literal["resource_link"]] = "resource_link"
    """It is always `resource_link`."""
    uri: str = ""
    """Where the resource is, such as `file:///project/a.py`."""
    name: str = ""
    """Its short name, such as the file's."""
    title: str | None = None
    """A title to show in place of `name`."""
    description: str | None = None
    """What the resource is."""
    mime_type: str | None = None
    """Its format, if that is known."""
    size: int | None = None
    """Its size in bytes, if that is known."""


@frozen(kw_only=True)
class Resource(Value):
    """This block holds the contents of a resource, such as a file."""

    type: ClassVar[Literal["resource"]] = "resource"
    """It is always `resource`."""
    uri: str = ""
    """Where the contents came from."""
    text: str | None = None
    """The contents, if they are text."""
    blob: str | None = None
    """The contents in base64, if they are not text."""
    mime_type: str | None = None
    """Their format, if that is known."""


@frozen(kw_only=True)
class Diff(Value):
    """A tool call changes one file. The agent gives either the texts or a patch.

    The texts may be the whole file or only a part of it, and nothing says which.
    """

    type: ClassVar[Literal["diff"]] = "diff"
    """It is always `diff`."""
    path: str = ""
    """The file's path on the agent's machine."""
    old_text: str | None = None
    """The text before the change. It is `None` for a new file, and in protocol version 2."""
    new_text: str | None = None
    """The text after the change. It is `None` in protocol version 2."""
    patch: str | None = None
    """A git patch. If it covers several files, only the first of their diffs has it."""
    operation: str = "modify"
    """It is `add`, `modify`, `delete`, `move` or `copy`."""
    old_path: str | None = None
    """Where a file was moved or copied from."""
    from_host: bool = False
    """Whether the app wrote it. If so, `new_text` is whole lines that the file had just once."""


@frozen(kw_only=True)
class Terminal(Value):
    """A tool call runs a command, whose output the store keeps current."""

    type: ClassVar[Literal["terminal"]] = "terminal"
    """It is always `terminal`."""
    terminal_id: str = ""
    """The id to give to `SessionStore.cancel_terminal`."""
    command: str | None = None
    """The command line, if that is known."""
    _output: Rope = field(default=NO_TEXT, converter=to_rope, alias="output")
    exited: bool = False
    """Whether the command is known to have ended."""
    exit_code: int | None = None
    """The code that it ended with, if that is known."""
    signal: str | None = None
    """The signal that ended it, if one did."""
    can_cancel: bool = False
    """Whether `SessionStore.cancel_terminal` can stop it now."""

    @property
    def output(self) -> str:
        """What it has printed so far, with any escape sequences left in."""
        return str(self._output)


@frozen(kw_only=True)
class WorkerLink(Value):
    """A tool call mentions a worker, such as the one that it waits for."""

    type: ClassVar[Literal["session"]] = "session"
    """It is always `session`, which is the protocol's name for it."""
    subagent_id: str = ""
    """The worker's id in `Snapshot.delegations`."""


if TYPE_CHECKING:  # Were its `type` a `str`, `block.type == "diff"` would not rule it out.

    @frozen(kw_only=True)
    class UnknownBlock(Value):
        _type: str = field(default="", alias="type")
        raw: Mapping[str, Json] = NO_JSON

        @property
        def type(self) -> Literal["unknown"]: ...

else:

    @frozen(kw_only=True, field_transformer=freezing)
    class UnknownBlock(Value):
        """This block holds content of a type that this release does not model."""

        type: str = ""
        """The type that was sent. Under a type checker, compare it as `str(block.type)`."""
        raw: Mapping[str, Json] = NO_JSON
        """The whole block, as it was sent."""


Block: TypeAlias = TextBlock | ImageBlock | AudioBlock | ResourceLink | Resource | UnknownBlock
"""A message is made of these. Tell them apart by class, or by their `type`."""
ToolContent: TypeAlias = Block | Diff | Terminal | WorkerLink
"""A tool call's `content` is made of these. Tell them apart by class, or by their `type`."""


def text_of(blocks: Iterable[ToolContent]) -> str:
    return "".join([block.text for block in blocks if isinstance(block, TextBlock)])


# What a tool call's name and input say of whether it starts a worker. They may come in different
# reports, so its reading keeps the latest clue of each sort.


NameClue: TypeAlias = Literal[
    "dispatch",  # It can mean nothing else, as `spawn_agent`.
    "ambiguous",  # As `task`, which is also a program, and a word for a to-do.
    "heading",  # Such a word only begins the title, as in "Task: fix the links".
    "unrelated",  # It is a tool's name, and says nothing of workers.
    "ruled_out",  # As `resume_agent`, or any MCP tool.
]

InputClue: TypeAlias = Literal[
    "dispatch",  # A prompt beside an agent's type.
    "addressed",  # A prompt beside a mere `agent`, who may be its reader or a to-do's owner.
    "prompt",  # Something that a worker could be given, but so could an image generator.
    "unknown",
    "ruled_out",  # As a command line, or the id of a worker that exists.
]

# The statuses of a tool call that is over.
FINISHED = frozenset({"completed", "failed", "cancelled"})


@frozen(kw_only=True, field_transformer=freezing, repr=False)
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


@define(kw_only=True, eq=False, repr=False)
class ToolUse:
    """What a call's name, title, input and result come to. `reading.use_of` gives a call's.

    Only `reading` writes to one, and only before any call has it.
    """

    # Which tool it is.
    namespace: str | None = None
    tool: str | None = None
    is_named: bool = False  # Whether by more than its title.
    is_mcp: bool = False  # Whether it is marked as any server's, the app's or not.
    # What it acts on.
    command: str = ""
    folder: str = ""
    paths: tuple[str, ...] = ()
    query: str = ""
    address: str = ""
    plan: str = ""
    other_input: Json = None  # All but the command, and what `input_diffs` show.
    input_text: str = ""  # A block of its content that only gives the input, as JSON.
    # What it changes, or would: the diffs in its content, or else those in its input.
    diffs: tuple[Diff, ...] = ()
    input_diffs: tuple[Diff, ...] = ()
    replaces_all: bool = False
    is_insertion: bool = False
    file_existed: bool | None = None
    texts_before: tuple[str, ...] = ()
    patches: tuple[str, ...] = ()  # Those in its result.
    # Whether it starts workers.
    name_clue: NameClue | None = None
    input_clue: InputClue | None = None
    tasks_listed: int = 0
    is_dispatch: bool = False
    # How it ended.
    output: tuple[str, ...] = ()
    exit_code: int | None = None
    failed: bool = False


@frozen(kw_only=True, field_transformer=freezing)
class ToolCall(Value):
    """This row is one use of a tool. It merges all of the agent's reports on the call."""

    key: str = ""
    """The row's own name, which never changes."""
    tool_call_id: str = ""
    """The agent's id for the call. It may use the same id again for a later one."""
    title: str = ""
    """What the call does, in a line."""
    name: str | None = None
    """The tool's own name, if that is known. For one of the store's `tools`, it is the function's.
    A command or an edit that is only titled like one never has both that and its `mcp_server`.
    """
    kind: str | None = None
    """It is such as `read`, `edit`, `delete`, `move`, `search`, `execute`, `think` or `fetch`."""
    status: str = "pending"
    """The agent said `pending`, `in_progress`, `paused`, `completed`, `failed` or `cancelled`."""
    running: bool = False
    """Whether to draw a spinner. A pause, a cancel or the turn's end stops it, whatever `status`
    says. Only a call whose background task still runs outlasts its turn.
    """
    _content: Sequence[ToolContent] = field(default=(), alias="content")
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
    """The `_meta` of its reports, merged or, in version 2, patched. It is no part of equality."""
    refused: bool = False
    """Whether the user or the `permission_policy` rejected its last permission request."""
    answered_by_rule: bool = False
    """Whether the store's `permission_policy` answered the last request about it."""
    mcp_server: str | None = None
    """The name of the session's MCP server whose tool this is, if it is known to be one's."""
    _announced: bool = field(default=False, alias="_announced", eq=False, repr=False)
    _use: ToolUse | None = field(default=None, init=False, alias="_use", eq=False, repr=False)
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
    def content(self) -> tuple[ToolContent, ...]:
        """What the call has produced so far."""
        return tuple(self._content)

    @property
    def text(self) -> str:
        """The text blocks and terminal output in `content`, a line apart."""
        return "\n".join(
            item.text if isinstance(item, TextBlock) else item.output
            for item in self.content
            if isinstance(item, TextBlock | Terminal)
        )


@frozen(kw_only=True)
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


@frozen(kw_only=True)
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
    _description: Rope | None = field(
        default=None, converter=optional(to_rope), alias="description"
    )
    status: str | None = None
    """A compaction is `in_progress`, `completed`, `failed` or `cancelled`. A notice has `None`."""
    error: str | None = None
    """Why a compaction failed, if the agent said."""

    @property
    def description(self) -> str | None:
        """More about it. For a compaction, this is the summary so far."""
        return None if self._description is None else str(self._description)


Row: TypeAlias = Message | ToolCall | Dispatch | Notice
"""A transcript is a sequence of these. No two of its rows have the same `key`."""
