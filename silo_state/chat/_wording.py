"""The state of a session, a call or a worker, in a few words."""

import shlex
from collections.abc import Sequence

from silo_state import AuthMethod, Delegation, Snapshot, ToolCall, Turn
from silo_state.chat._output import harmless, visible
from silo_state.chat._values import Span

PROBLEM = Span("✗", ("red",))
_STATUSES = {
    "connecting": Span("Connecting…", ("dim",)),
    "needs_auth": Span("Sign-in needed", ("yellow",)),
    "idle": Span("Ready", ("dim",)),
    "working": Span("Working…", ("blue",)),
    "waiting": Span("Waiting for you", ("yellow",)),
    "unknown": Span("Activity unknown", ("yellow",)),
    "disconnected": Span("Disconnected", ("red",)),
    "closed": Span("Closed", ("dim",)),
}
_ENDINGS = {
    "cancelled": "Stopped.",
    "max_tokens": "Stopped at the token limit.",
    "max_turn_requests": "Stopped at the request limit.",
    "refusal": "The agent refused to go on.",
}
# Each state's sign and colour. The word always goes with them.
_LOOKS = {
    "running": ("●", "blue"),
    "in progress": ("●", "blue"),
    "needs you": ("●", "yellow"),
    "handed off": ("→", "blue"),
    "completed": ("✓", "green"),
    "refused": ("⊘", "yellow"),
    "failed": ("✗", "red"),
}


def title(snapshot: Snapshot) -> str:
    return one_line(snapshot.title or agent_name(snapshot) or "Chat")


def agent_name(snapshot: Snapshot) -> str:
    agent = snapshot.agent
    return one_line(agent.title or agent.name or "") if agent else ""


def sign_in_line(method: AuthMethod, command: Sequence[str]) -> str:
    """The command as a shell would take it, with the variables that the agent adds."""
    variables = [f"{name}={value}" for name, value in method.env.items()]
    words = ["env", *variables, *command] if variables else command
    return visible(shlex.join(words))


def status(snapshot: Snapshot) -> Span:
    turn = snapshot.turn
    if turn and turn.open and turn.cancel_requested:
        return Span("Stopping…", ("dim",))
    return _STATUSES.get(snapshot.status, Span(snapshot.status))


def badge(snapshot: Snapshot) -> str:
    counts, turn = snapshot.delegation_counts, snapshot.turn
    if counts.outstanding is None:  # The agent does not say, which is not the same as none.
        may_run = counts.handed_off or (turn and turn.open and turn.dispatched)
        return f"{counts.dispatched} dispatched" if may_run else ""
    by_state = {"running": counts.outstanding, "handed off": counts.handed_off}
    parts = [f"{count} {state}" for state, count in by_state.items() if count]
    return ", ".join(parts)


def usage(snapshot: Snapshot) -> str:
    percent, used = snapshot.context_percent, snapshot.usage
    parts = []
    if percent is not None:
        share = "<1" if 0 < percent < 1 else f"{min(percent, 100):.0f}"
        parts.append(f"{share}% of context")
    if used and used.cost is not None:
        amount = "<0.01" if 0 < used.cost < 0.01 else f"{used.cost:.2f}"
        parts.append(f"{amount} {used.currency or ''}".strip())
    return " · ".join(parts)


def ending(turn: Turn) -> str:
    """What to say after a turn that ended with no error; nothing if all went as usual."""
    if turn.cancel_requested or turn.stop_reason in _ENDINGS:
        return _ENDINGS.get(turn.stop_reason or "", _ENDINGS["cancelled"])
    return "" if turn.has_output else "The agent ended its turn with no output."


def call_state(call: ToolCall, worker: Delegation | None) -> str:
    if call.refused:
        return "refused"
    if worker and call.status == "completed":  # The call says so whatever became of its worker.
        return worker_state(worker)
    if call.handed_off:
        return "handed off"
    if call.running:
        return "pending" if call.status == "pending" else "running"
    return "unfinished" if call.status in ("pending", "in_progress") else one_line(call.status, 24)


def worker_state(worker: Delegation) -> str:
    if worker.state == "started":
        return "needs you" if worker.needs_input else "running"
    return worker.state


def worker_name(snapshot: Snapshot, subagent_id: str) -> str:
    worker = snapshot.delegations.get(subagent_id)
    return one_line((worker and worker.name) or subagent_id)


def marked(state: str) -> tuple[Span, Span]:
    """A state as a sign, and as a word."""
    sign, colour = _LOOKS.get(state, ("○", "dim"))
    return Span(sign, (colour,)), Span(state, ("dim" if state == "completed" else colour,))


def one_line(text: str, length: int = 80) -> str:
    words = harmless(" ".join(text[: 4 * length].split()))
    return words if len(words) <= length else words[: length - 1] + "…"
