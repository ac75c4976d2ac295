"""How the work is going: the turn, the plan and what they have used."""

from collections.abc import Mapping

from attrs import field, frozen

from silo_state._state.content import Diff
from silo_state._state.failure import Failure
from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.rope import NO_TEXT, Rope, to_rope
from silo_state._state.value import Value


@frozen(kw_only=True, slots=False)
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


@frozen(kw_only=True, slots=False, field_transformer=freezing)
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


@frozen(kw_only=True, slots=False, field_transformer=freezing)
class FileWrite(Value):
    """The app wrote a file for the agent, and said so with `AgentRequest.report_write`."""

    path: str = ""
    """The file's path, as the agent named it."""
    diffs: tuple[Diff, ...] = ()
    """The parts that changed, from the top down. There are none if the text stayed the same."""
    turn: int | None = None
    """The index in `Snapshot.turns` of the turn that it belongs to, or `None` before the first."""


@frozen(kw_only=True, slots=False)
class PlanEntry(Value):
    """This is one step of the agent's to-do list."""

    content: str = ""
    """What the step is."""
    priority: str = "medium"
    """It is `high`, `medium` or `low`."""
    status: str = "pending"
    """It is `pending`, `in_progress`, `completed` or `cancelled`."""


@frozen(kw_only=True, slots=False)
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


@frozen(kw_only=True, slots=False)
class Command(Value):
    """The agent offers this slash command. Run it with the prompt `/name`."""

    name: str = ""
    """Its name, without the slash."""
    description: str = ""
    """What it does."""
    hint: str | None = None
    """What to type after the name, if it takes an argument."""
