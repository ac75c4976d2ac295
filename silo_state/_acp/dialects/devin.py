"""Devin: workers speak in their parent's stream, and a mock tool call marks each start and end."""

from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.events import Event, WorkerReported, WorkerRunEnded
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import WorkerId

_STARTED = "cognition.ai/subagent_started"
_COMPLETED = "cognition.ai/subagent_completed"
_CONTEXT = "cognition.ai/subagent_context"


def _sender(meta: object) -> str | None:
    worker = dig_text(meta, _CONTEXT, "parentAgentId")  # It is the sender's own id.
    return None if worker == "root" else worker


def _read_update(update: Object, sender: WorkerId) -> list[Event] | None:
    started, completed = dig(update, "_meta", _STARTED), dig(update, "_meta", _COMPLETED)
    found: list[Event] = []
    if worker := dig_text(started, "agentId"):
        report = WorkerReported(
            None if sender == worker else sender,
            worker,
            worker,
            "started",
            name=dig_text(started, "title"),
            task=dig_text(started, "task"),
            finds_its_dispatch=True,
        )
        found.append(report)
    if worker := dig_text(completed, "agentId"):
        has_failed = dig(completed, "success") is False
        found.append(WorkerRunEnded(worker, worker, "failed" if has_failed else "completed"))
    return found or None


DIALECT = Dialect(
    marks={_STARTED, _COMPLETED, _CONTEXT},
    advertises={"cognition.ai/subagentSupport": True},
    read_update=_read_update,
    sender=_sender,
)
