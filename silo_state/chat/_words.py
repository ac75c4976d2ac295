"""The state of a session, a call or a worker, and of what is out of view, in a few words."""

import shlex
from collections.abc import Sequence

from silo_state import AuthMethod, Delegation, Snapshot, ToolCall, Turn
from silo_state._state.queries import open_calls
from silo_state._state.reading import outcome_of
from silo_state._state.views.phrases import Translator, phrase
from silo_state._store.journal.listing import title_of
from silo_state.chat._text.legible import harmless, visible
from silo_state.chat._values import TICK, Span

PROBLEM = Span("✗", ("red",))
STATUSES = {
    "connecting": Span(phrase("Connecting…"), ("dim",)),
    "needs_auth": Span(phrase("Sign-in needed"), ("yellow",)),
    "idle": Span(phrase("Ready"), ("dim",)),
    "working": Span(phrase("Working…"), ("blue",)),
    "waiting": Span(phrase("Waiting for you"), ("yellow",)),
    "unknown": Span(phrase("Activity unknown"), ("yellow",)),
    "asleep": Span(phrase("Asleep"), ("dim",)),
    "disconnected": Span(phrase("Disconnected"), ("red",)),
    "closed": Span(phrase("Closed"), ("dim",)),
}
_ENDINGS = {
    "cancelled": phrase("Stopped."),
    "max_tokens": phrase("Stopped at the token limit."),
    "max_turn_requests": phrase("Stopped at the request limit."),
    "refusal": phrase("The agent refused to go on."),
}
# Each state's sign and colour. The word always goes with them.
_LOOKS = {
    phrase("running"): ("●", "blue"),
    phrase("in progress"): ("●", "blue"),
    phrase("needs you"): ("●", "yellow"),
    phrase("handed off"): ("→", "blue"),
    phrase("completed"): (TICK, "green"),
    phrase("refused"): ("⊘", "yellow"),
    phrase("failed"): ("✗", "red"),
    phrase("pending"): ("○", "dim"),
    phrase("paused"): ("○", "dim"),
    phrase("unfinished"): ("○", "dim"),
    phrase("cancelled"): ("○", "dim"),
    phrase("disconnected"): ("○", "dim"),
    phrase("unknown"): ("○", "dim"),
}


def title(snapshot: Snapshot, say: Translator) -> str:
    return harmless(title_of(snapshot) or "") or agent_name(snapshot) or say("Chat")


def agent_name(snapshot: Snapshot) -> str:
    agent = snapshot.agent
    return one_line(agent.title or agent.name or "") if agent else ""


def sign_in_line(method: AuthMethod, command: Sequence[str]) -> str:
    """The command as a shell would take it, with the variables that the agent adds."""
    variables = [f"{name}={value}" for name, value in method.env.items()]
    words = ["env", *variables, *command] if variables else command
    return visible(shlex.join(words))


def status(snapshot: Snapshot, has_agent: bool, say: Translator) -> Span:
    turn = snapshot.turn
    if snapshot.status == "idle" and not has_agent:
        return Span(say("Read only"), ("dim",))
    if turn and turn.open and turn.cancel_requested:
        return Span(say("Stopping…"), ("dim",))
    in_background = (each.tool_call_id for each in snapshot.background_tasks)
    running = {call.tool_call_id for call in calls_between_turns(snapshot) if call.running}
    is_working = running and running.difference(in_background)
    known = STATUSES.get("working" if is_working else snapshot.status)
    return Span(say(known.text), known.styles) if known else Span(snapshot.status)


def calls_between_turns(snapshot: Snapshot) -> list[ToolCall]:
    """Version 1 cannot announce work between turns, but its open calls show it."""
    return open_calls(snapshot, None) if snapshot.status == "idle" else []


def placeholder(snapshot: Snapshot, has_agent: bool, say: Translator) -> str:
    if not has_agent:
        return say("There is no agent to message")
    if snapshot.commands:
        return say("Message the agent, or type / for commands")
    return say("Message the agent")


def badge(snapshot: Snapshot, say: Translator) -> str:
    counts, turn = snapshot.delegation_counts, snapshot.turn
    if counts.outstanding is None:  # The agent does not say, which is not the same as none.
        may_run = counts.handed_off or (turn and turn.open and turn.dispatched)
        if not may_run:
            return ""
        return say.counted("{count} dispatched", "{count} dispatched", counts.dispatched)
    running, handed_off = counts.outstanding, counts.handed_off
    parts = (
        running and say.counted("{count} running", "{count} running", running),
        handed_off and say.counted("{count} handed off", "{count} handed off", handed_off),
    )
    return ", ".join(each for each in parts if each)


def usage(snapshot: Snapshot, say: Translator) -> str:
    percent, used = snapshot.context_percent, snapshot.usage
    parts = []
    if percent is not None:
        share = "<1%" if 0 < percent < 1 else f"{min(percent, 100):.0f}%"
        parts.append(say("{percent} of context", percent=share))
    if used and used.cost is not None:
        amount = "<0.01" if 0 < used.cost < 0.01 else f"{used.cost:.2f}"
        parts.append(f"{amount} {used.currency or ''}".strip())
    return " · ".join(parts)


def ending(turn: Turn, say: Translator) -> str:
    """What to say after a turn that ended with no error; nothing if all went as usual."""
    if turn.cancel_requested or turn.stop_reason in _ENDINGS:
        return say(_ENDINGS.get(turn.stop_reason or "", _ENDINGS["cancelled"]))
    if turn.stop_reason not in (None, "", "end_turn"):
        return say("The agent stopped: {reason}", reason=one_line(turn.stop_reason or ""))
    return "" if turn.has_output else say("The agent ended its turn with no output.")


def call_state(call: ToolCall, snapshot: Snapshot) -> str:
    is_open = call.running or call.status == "paused"
    if is_open and any(each.key == call.key for each in calls_asked_about(snapshot)):
        return "needs you"
    worker = snapshot.delegations.get(call.subagent_id or "")
    if (outcome := outcome_of(call)) in ("refused", "failed"):
        return outcome
    if worker and call.status == "completed":  # The call says so whatever became of its worker.
        return worker_state(worker)
    if call.handed_off:
        return "handed off"
    if call.running:
        return "pending" if call.status == "pending" else "running"
    return "unfinished" if call.status in ("pending", "in_progress") else one_line(call.status, 24)


def calls_asked_about(snapshot: Snapshot) -> list[ToolCall]:
    return [each.tool_call for each in snapshot.permissions if each.tool_call]


def worker_state(worker: Delegation) -> str:
    if worker.state == "started":
        return "needs you" if worker.needs_input else "running"
    return worker.state


def worker_name(snapshot: Snapshot, subagent_id: str) -> str:
    worker = snapshot.delegations.get(subagent_id)
    return one_line((worker and worker.name) or subagent_id)


def marked(state: str, say: Translator) -> tuple[Span, Span]:
    """A state as a sign, and as a word."""
    sign, colour = _LOOKS.get(state, ("○", "dim"))
    word = say(state) if state in _LOOKS else state  # An agent may have a state of its own.
    return Span(sign, (colour,)), Span(word, ("dim" if state == "completed" else colour,))


def one_line(text: str, length: int = 80) -> str:
    words = harmless(" ".join(text[: 4 * length].split()))
    return words if len(words) <= length else words[: length - 1] + "…"


def lines_out_of_view(above: int, below: int, say: Translator) -> str:
    parts = (
        above and say.counted("1 more line above", "{count} more lines above", above),
        below and say.counted("1 more line below", "{count} more lines below", below),
    )
    return ", ".join(each for each in parts if each)


def requests_out_of_view(above: int, below: int, say: Translator) -> str:
    parts = (
        above and say.counted("1 more request above", "{count} more requests above", above),
        below and say.counted("1 more request below", "{count} more requests below", below),
    )
    return ", ".join(each for each in parts if each)
