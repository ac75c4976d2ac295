"""How the work is going: the turn, the plan and what they have used."""

from attrs import frozen

from silo_state._state.failure import Failure


@frozen(kw_only=True)
class TokenUsage:
    """The tokens that a turn used."""

    total_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


@frozen(kw_only=True, slots=False)
class Turn:
    """A prompt and the agent's work on it. `dispatched` counts workers since the prompt."""

    open: bool = False
    stop_reason: str | None = None
    error: Failure | None = None
    cancel_requested: bool = False
    has_output: bool = False
    dispatched: int = 0
    usage: TokenUsage | None = None


@frozen(kw_only=True)
class PlanEntry:
    """One step of the agent's to-do list."""

    content: str = ""
    priority: str = "medium"
    status: str = "pending"


@frozen(kw_only=True)
class Usage:
    """Tokens `used` of the context's `size`, and the session's `cost` so far."""

    used: int = 0
    size: int = 0
    cost: float | None = None
    currency: str | None = None


@frozen(kw_only=True)
class Command:
    """A slash command; run it by prompting `/name`. `hint` describes its argument."""

    name: str = ""
    description: str = ""
    hint: str | None = None
