"""What the agent is waiting for the user to answer."""

from collections.abc import Mapping

from attrs import field, frozen

from silo_state._state.agent import ConfigChoice
from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.rows import ToolCall
from silo_state._state.value import Value


@frozen(kw_only=True, field_transformer=freezing)
class PermissionOption(Value):
    """The user may give this answer to a permission request."""

    option_id: str = ""
    """The id to give to `SessionStore.answer_permission`."""
    name: str = ""
    """The label for its button."""
    kind: str = ""
    """It is `allow_once`, `allow_always`, `reject_once` or `reject_always`."""
    meta: Mapping[str, Json] = field(default=NO_JSON, eq=False, repr=False)
    """The option's `_meta`. It takes no part in equality."""


@frozen(kw_only=True, field_transformer=freezing)
class PermissionRequest(Value):
    """The agent asks whether it may go on. Answer with `SessionStore.answer_permission`."""

    key: str = ""
    """The store's own name for the request, which an answer must give."""
    title: str = ""
    """What the agent wants to do, in a line."""
    description: str | None = None
    """More about it. In protocol version 2, it ends with the command to be run."""
    tool_call: ToolCall | None = None
    """The call that is asked about, if any. It gains details that come after the request."""
    options: tuple[PermissionOption, ...] = ()
    """The answers that the user may give. There is at least one."""
    subagent_id: str | None = None
    """The worker that asks, or `None` if the agent itself does."""
    meta: Mapping[str, Json] = field(default=NO_JSON, eq=False, repr=False)
    """The request's `_meta`. It takes no part in equality."""
    cwd: str | None = None
    """The folder that the command will run in, if the request itself names one."""


@frozen(kw_only=True, field_transformer=freezing)
class QuestionField(Value):
    """A question's form has one of these for each input."""

    name: str = ""
    """The key of its answer in `SessionStore.answer_question`."""
    type: str = "string"
    """It is `string`, `number`, `integer`, `boolean`, or `array` for a list of strings."""
    title: str = ""
    """The label to show, which is `name` if the agent gave none."""
    description: str | None = None
    """Help to show with the input."""
    required: bool = False
    """Whether it must be answered."""
    default: Json = None
    """The value to fill in at first, or `None`."""
    options: tuple[ConfigChoice, ...] = ()
    """The choices for a `string` or an `array`. With none, any text will do."""
    minimum: float | None = None
    """The least that a number's value, a string's length or an array's size may be."""
    maximum: float | None = None
    """The most that a number's value, a string's length or an array's size may be."""
    pattern: str | None = None
    """A regular expression that a string must match."""
    format: str | None = None
    """The form that a string must have: `email`, `uri`, `date` or `date-time`."""
    secret: bool = False
    """Whether to mask what the user types."""


@frozen(kw_only=True, field_transformer=freezing)
class Question(Value):
    """The agent asks the user to fill in a form or to visit a URL.

    Answer with `SessionStore.answer_question`.
    """

    key: str = ""
    """The store's own name for the question, which an answer must give."""
    message: str = ""
    """What the agent asks."""
    mode: str = "form"
    """It is `form` if there are `fields` to fill in, or `url` if there is a `url` to visit."""
    fields: tuple[QuestionField, ...] = ()
    """The form's inputs, in order."""
    url: str | None = None
    """The page to visit. The store never opens it."""
    tool_call_id: str | None = None
    """The tool call that the question belongs to, if any."""
    subagent_id: str | None = None
    """The worker that asks, or `None` if the agent itself does."""
    elicitation_id: str | None = None
    """The id by which the agent will say that a visit to the `url` is complete."""
