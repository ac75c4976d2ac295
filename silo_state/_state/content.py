"""What a message or a tool call can hold. Each kind has a `type`, for code that compares names."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from attrs import field, frozen

from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.rope import NO_TEXT, Rope, to_rope
from silo_state._state.value import Value


@frozen(kw_only=True, weakref_slot=False)
class TextBlock(Value):
    """This block holds text."""

    type: ClassVar[Literal["text"]] = "text"
    """It is always `text`."""
    text: str = ""
    """The text, which is often Markdown."""


@frozen(kw_only=True, slots=False)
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


@frozen(kw_only=True, slots=False)
class AudioBlock(Value):
    """This block holds a sound."""

    type: ClassVar[Literal["audio"]] = "audio"
    """It is always `audio`."""
    data: str = ""
    """The sound's bytes, in base64."""
    mime_type: str = ""
    """The sound's format, such as `audio/wav`."""


@frozen(kw_only=True, slots=False)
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


@frozen(kw_only=True, slots=False)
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


@frozen(kw_only=True, slots=False)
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


@frozen(kw_only=True, slots=False)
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


@frozen(kw_only=True, slots=False)
class WorkerLink(Value):
    """A tool call mentions a worker, such as the one that it waits for."""

    type: ClassVar[Literal["session"]] = "session"
    """It is always `session`, which is the protocol's name for it."""
    subagent_id: str = ""
    """The worker's id in `Snapshot.delegations`."""


if TYPE_CHECKING:  # Were its `type` a `str`, `block.type == "diff"` would not rule it out.

    @frozen(kw_only=True, slots=False)
    class UnknownBlock(Value):
        _type: str = field(default="", alias="type")
        raw: Mapping[str, Json] = NO_JSON

        @property
        def type(self) -> Literal["unknown"]: ...

else:

    @frozen(kw_only=True, slots=False, field_transformer=freezing)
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
