"""What a panel draws. All text in these is plain, and must be shown as it is."""

import re
import time
from collections.abc import Callable, Mapping

from attrs import field, frozen

from silo_state import QuestionField

TICK = "✓"


def nothing(*args: object) -> None:
    pass


@frozen
class Action:
    """This is what a button or a piece of text does when it is clicked."""

    label: str
    """The words on the button."""
    run: Callable[[], object] = field(default=nothing, eq=False, repr=False)
    """The view calls this on a click, on the store's thread."""
    hint: str = ""
    """What to show before the click, such as a link's target."""
    copies: str | None = None
    """Text that the view puts on the clipboard, if any."""
    is_primary: bool = False
    """Whether it should stand out among its neighbours."""

    @property
    def address(self) -> str:
        """The `hint` if it is a URL, which a view offers to copy. Otherwise it is empty."""
        return self.hint if re.match(r"(?i)\w+://|mailto:", self.hint) else ""


@frozen
class Span:
    """This is a run of text in one style."""

    text: str
    """The text, which may hold line breaks."""
    styles: tuple[str, ...] = ()
    """Any of `bold`, `italic`, `strike`, `code`, `link` and `dim`, and the colours `red`, `green`,
    `yellow`, `blue`, `magenta` and `cyan`. The match that `ChatModel.find` shows is `found`."""
    action: Action | None = None
    """What a click on it does, if anything."""


GOES_ON = Span("↪", ("yellow",))


@frozen
class Paragraph:
    """This is one block of a transcript. Its `kind` is one of these:

    - `text` and `heading`
    - `user`, for a prompt
    - `row`, the one line of a tool call, thought or worker
    - `code_header`, above a run of code, and `code`, `added` or `removed` for each line of that
    - `image`, whose `spans` describe it
    - `table`, `rule`, `note` and `error`
    """

    kind: str = "text"
    """How to draw it."""
    spans: tuple[Span, ...] = ()
    """Its text."""
    gap: bool = False
    """Whether it has space above it."""
    indent: int = 0
    """How many steps it is indented."""
    marker: str = ""
    """A list's bullet or number, or the sign that shows whether a row is open."""
    quote: int = 0
    """How many quotations it is inside."""
    level: int = 0
    """A heading's level, from 1."""
    cells: tuple[tuple[tuple[Span, ...], ...], ...] = ()
    """A table's rows of cells of spans. The first row is its heading."""
    image: bytes = field(default=b"", repr=False)
    """An image file's bytes."""
    found: int = 0
    """Above 0 if it has the match that `ChatModel.find` shows. It rises with each one, and a view
    scrolls to the paragraph that brings a new number."""

    @property
    def text(self) -> str:
        """The text of its spans."""
        return "".join(span.text for span in self.spans)

    @property
    def continues(self) -> bool:
        """Whether it is the rest of a line that was too long for the paragraph before."""
        return self.spans[:1] == (GOES_ON,)


@frozen
class Splice:
    """A view must replace a run of its paragraphs with others."""

    start: int
    """The index of the first paragraph to replace."""
    removed: int
    """How many to take out."""
    paragraphs: tuple[Paragraph, ...]
    """What to put in their place."""


@frozen(kw_only=True)
class Card:
    """This is a request, a worker, a step of the plan or another item of a list."""

    key: str
    """It stays the same while the item changes."""
    title: str
    """The first line."""
    mark: Span = Span("")
    """A sign to put before the title."""
    status: Span = Span("")
    """A word to put after the title."""
    text: str = ""
    """What to put under the title."""
    detail: tuple[Paragraph, ...] = ()
    """What the user should read before answering, such as a command or a diff; or, for an
    attached image, that image."""
    fields: tuple[QuestionField, ...] = ()
    """The inputs, if the card is a form."""
    submit: Callable[[Mapping[str, object]], object] = field(default=nothing, eq=False, repr=False)
    """The view calls this with each field's text, flag or list, by name."""
    actions: tuple[Action, ...] = ()
    """The buttons."""

    @property
    def depth(self) -> int:
        """How many steps a worker's card is indented. Its `mark` begins with as many spaces."""
        return len(self.mark.text) - len(self.mark.text.lstrip())

    @property
    def brief_status(self) -> Span:
        """The `status`, unless the `mark` is a tick, which needs no word."""
        return Span("") if self.mark.text.endswith(TICK) else self.status

    @staticmethod
    def label_of(field: QuestionField) -> str:
        """What to put beside one of the `fields`. It has a star if the user must fill it in."""
        title = field.title or field.name
        return f"{title} *" if field.required and field.type != "boolean" else title

    @staticmethod
    def defaults_of(field: QuestionField) -> list[str]:
        """The text that one of the `fields` starts with, or the values that start chosen."""
        given = field.default if isinstance(field.default, tuple) else (field.default,)
        return [str(each) for each in given if each is not None]


@frozen(kw_only=True)
class Control:
    """This is a config option, as a menu or a switch."""

    key: str
    """The option's id."""
    name: str
    """The label."""
    hint: str
    """More about it, as for a tooltip."""
    choices: tuple[str, ...]
    """The label of each choice."""
    values: tuple[str | bool, ...]
    """The value of each choice, which identifies it when the list changes."""
    selected: int
    """The index of the choice to show."""
    is_switch: bool
    """Whether it is a switch, which is off at index 0 and on at 1."""
    is_enabled: bool
    """Whether the user can change it now."""
    pick: Callable[[int], object] = field(eq=False, repr=False)
    """The view calls this with the index that the user has picked."""


@frozen(kw_only=True)
class ChatState:
    """This is all of a panel but its transcript. What is empty is not drawn."""

    title: str
    """The session's title, or the name of the worker that is shown."""
    back: Action | None
    """The way back, while the transcript is a worker's."""
    status: Span
    """What the agent is doing."""
    badge: str
    """The count of workers, in words."""
    usage: str
    """How full the context is, and the cost."""
    controls: tuple[Control, ...]
    """The config options."""
    plan: tuple[Card, ...]
    """The steps of the plan."""
    workers: tuple[Card, ...]
    """The workers and background commands."""
    requests: tuple[Card, ...]
    """Permissions, questions, sign-in, a lost agent, and the last thing that went wrong."""
    queued: tuple[Card, ...]
    """The prompts that a session's end left unsent, and then those that wait to be sent."""
    attachments: tuple[Card, ...]
    """What will go with the next prompt."""
    placeholder: str
    """What the empty prompt box says."""
    can_send: bool
    """Whether the session can take a prompt."""
    can_stop: bool
    """Whether there is anything for `ChatModel.cancel` to stop."""
    draft: str = ""
    """The text in the prompt box; see `ChatModel.draft`."""
    subagent_id: str | None = None
    """The worker whose transcript is shown, or `None` for the session's own."""
    sent_count: int = 0
    """How many times `ChatModel.send` has worked. A view scrolls to the end when it rises."""
    needs_attention: bool = False
    """Whether the agent has ended a turn, asked, stalled or worked unbidden since `acknowledge`."""
    working_since: float | None = None
    """When the model first saw the open turn, by `time.time()`. It is `None` between turns."""
    changes: str = ""
    """The changed files in sum, such as "2 files changed"; see `ChatModel.paced_changes`."""
    matches: str = ""
    """Which match `ChatModel.find` has shown, in words, such as "2 of 7"."""

    def timed_status(self) -> Span:
        """The `status`, and after a turn's first second its time so far, as on a stopwatch."""
        if self.working_since is None or (elapsed := int(time.time() - self.working_since)) < 1:
            return self.status
        minutes, seconds = divmod(elapsed, 60)
        hours, minutes = divmod(minutes, 60)
        clock = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
        return Span(f"{self.status.text} {clock}", self.status.styles)
