"""The agent's notifications: updates are reduced, and everything is shown to `on_update`."""

from silo_state._events import WorkerReported, WorkerRunEnded
from silo_state._protocol import updates
from silo_state._protocol.fields import Object
from silo_state._protocol.vendors.air import worker_id
from silo_state._protocol.vendors.claude import parent_of
from silo_state._reducers import reduce
from silo_state._reducers.lanes import find_call, lane_under
from silo_state._state.frozen import encodable, freeze_object
from silo_state._state.reports import Update
from silo_state._state.snapshot import Snapshot
from silo_state._wire.held import HeldUpdates
from silo_state._wire.wire import Wire


class Notifications:
    def __init__(self, wire: Wire, held_bytes: int) -> None:
        self._wire = wire
        self._held = HeldUpdates(held_bytes)

    def update(self, message: Object) -> None:
        wire = self._wire
        unwrapped = updates.unwrap(message, wire.problems)
        if unwrapped is None:
            return
        session_id, kind, update = unwrapped
        owner = wire.directory.claim(session_id)
        if owner is None:
            self._hold(session_id, message)
            return
        conversation, lane = owner
        if conversation.recorder:
            conversation.record("agent", message)
        worker = None
        for event in updates.decode(kind, update, lane, wire.version):
            conversation.state = reduce(conversation.state, event)
            if type(event) is WorkerReported or type(event) is WorkerRunEnded:
                worker = event.subagent_id

        if conversation.updates is not None:
            state = conversation.state
            report = Update(
                kind=kind,
                session_id=session_id,
                subagent_id=lane or _unreported_producer(state, update.raw),
                delegation=state.delegations.get(worker) if worker else None,
                raw=freeze_object(update.raw),
            )
            conversation.updates.append(report)
        if wire.problems:
            for problem in dict.fromkeys(wire.problems):
                conversation.diagnose("skipped", f"In {kind}: {problem}")
            wire.problems.clear()
        if worker and worker in conversation.state.delegations:
            self.release(worker)

    def other(self, message: Object) -> None:
        params = self._wire.params_of(message)
        session_id = params.text("sessionId")
        owner = self._wire.directory.find(session_id)
        for conversation in [owner[0]] if owner else self._wire.directory.conversations:
            if conversation.updates is not None:
                report = Update(
                    kind=encodable(message["method"]),
                    session_id=session_id,
                    subagent_id=owner[1] if owner else None,
                    raw=freeze_object(params.raw),
                )
                conversation.updates.append(report)

    def release(self, session_id: str) -> None:
        for message in self._held.release(session_id):
            self.update(message)

    def end_connection(self) -> None:
        self._held.clear()

    def _hold(self, session_id: str, message: Object) -> None:
        directory, key = self._wire.directory, worker_id(session_id)
        if directory.is_retired(session_id):
            return
        if key not in self._held and not directory.sessions_being_made:
            self._wire.skip("updates for an unknown session until it is announced", session_id)
        if not self._held.hold(key, message):
            self._wire.skip("an update for an unknown session, with no room to keep it", session_id)


def _unreported_producer(state: Snapshot, update: Object) -> str | None:
    """Claude marks the work of an unreported worker, though not on every update to a call."""
    parent = parent_of(update)
    if parent is None and (tool_call_id := updates.tool_call_in(update)):
        call = find_call(state, None, tool_call_id)
        parent = call.parent_tool_call_id if call else None
    return parent and lane_under(state, parent)
