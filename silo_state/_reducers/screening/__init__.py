"""Have we seen this before? Every event is screened here before it is reduced.

The rule: drop only what provably repeats something that is shown, and in doubt double a row rather
than lose one. An id alone proves nothing, since agents number afresh in each turn or session.

| What comes                            | What happens                                       |
| ------------------------------------- | -------------------------------------------------- |
| The echo of a prompt                  | It is ticked off the prompt, and makes no row      |
| A replay of the history               | It replaces the history, unless it breaks off      |
| A replay that was not asked for       | The same, if it begins with the first prompt       |
| A replay that a prompt has overtaken  | It is dropped while it repeats the rows in order   |
| The id of an earlier call or worker   | It starts a new call or worker                     |
"""

from collections.abc import Callable
from typing import Any

from silo_state import _events as events
from silo_state._reducers.screening import echoes, overtaken, replays, reused_ids
from silo_state._reducers.screening.screened import Screened
from silo_state._state.snapshot import Snapshot


def check_for_replay(state: Snapshot, event: events.Event) -> Screened:
    """While one is expected, this comes before the event's own check."""
    if state._ledger.late_replay:
        return overtaken.drop_repeat(state, event)
    return replays.make_room(state, event), event


def may_drop(state: Snapshot, chunk: events.Chunk) -> bool:
    """Whether it matters how text like this chunk's is cut into chunks."""
    return state._ledger.late_replay is not None or chunk.role == "user"


def _check_prompt(state: Snapshot, prompt: events.PromptSent) -> Screened:
    return echoes.expect_echo(overtaken.overtake_replay(state), prompt), prompt


CHECKS: dict[type, Callable[[Snapshot, Any], Screened]] = {
    events.PromptSent: _check_prompt,
    events.Chunk: echoes.check_chunk,
    events.MessageReplaced: echoes.check_message,
    events.ToolCallReported: reused_ids.check_call,
    events.PermissionAsked: reused_ids.check_permission,
    events.WorkerReported: reused_ids.check_worker,
}
