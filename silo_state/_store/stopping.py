"""Asking the agent to stop one thing: a worker, a background command or the session."""

from silo_state._connection.checks import unadvertised
from silo_state._connection.reply import Reply
from silo_state._errors import UsageError
from silo_state._protocol import commands
from silo_state._store.session import Session


def cancel_worker(session: Session, subagent_id: str) -> None:
    state = session.state
    worker = state._ledger.history.workers.get(subagent_id)
    if worker is None:
        raise UsageError(f"There is no worker {subagent_id!r}; see snapshot.delegations.")
    if state.delegations[subagent_id].state != "started":
        return
    if not worker.cancellable:
        raise UsageError(f"The agent does not offer to cancel the worker {subagent_id!r}.")
    session.link.notify(commands.cancel(worker.wire_id))
    session.link.router.requests.cancel(session.conversation, [subagent_id])


def stop_task(session: Session, task_id: str) -> Reply[None]:
    state = session.state
    task = next((each for each in state.background_tasks if each.task_id == task_id), None)
    if task is None or (task.state == "running" and not task.can_stop):
        raise UsageError(f"There is no background task {task_id!r} that can be stopped.")
    if not task.can_stop:
        return session.replies.already(None)
    # A worker's terminal is stopped on the worker's session.
    lists = state._ledger.history.background
    owner = next((each for each in state.delegations if task_id in (lists.get(each) or ())), None)
    reply: Reply[None] = session.replies.issue()
    session.call_for(
        reply, commands.stop_task(owner or session.id, task_id, session.link.wire.version)
    )
    return reply


def close_session(session: Session) -> Reply[None]:
    reply: Reply[None] = session.replies.issue()

    def send() -> None:
        if error := unadvertised(session.state.agent, "close_session"):
            raise error
        session.call_for(reply, commands.close_session(session.id))

    session.when_ready(reply, send)
    return reply
