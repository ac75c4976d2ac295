"""A live store in mid-turn, with a panel's subscribers, whose receiver the benchmark feeds."""

from benchmarks.workloads import SESSION
from silo_state import SessionStore
from silo_state.testing import FakeAgent


class Tapped(FakeAgent):
    def start(self, receiver):
        super().start(receiver)
        self.receiver = receiver


def _ignore(value):
    pass


def open_store(idle_selects=0, journal=None):
    agent = Tapped()
    store = SessionStore(agent, session_id=SESSION, journal=journal)
    store.ready.result()
    store.prompt("Go")
    store.on_transcript_changed.subscribe(_ignore)
    store.on_config_options_changed.subscribe(_ignore)
    store.on_delegation_counts_changed.subscribe(_ignore)
    for _ in range(idle_selects):
        store.select(lambda snapshot: snapshot.title).subscribe(_ignore)
    return store, agent.receiver


def feed(store, receiver, lines, pump_every):
    deliver, pump = receiver.message, store.pump
    if pump_every == 1:
        for each in lines:
            deliver(each)
            pump()
    else:
        for start in range(0, len(lines), pump_every):
            for each in lines[start : start + pump_every]:
                deliver(each)
            pump()


def feeding(lines, pump_every, idle_selects=0):
    store, receiver = open_store(idle_selects)
    return lambda: feed(store, receiver, lines, pump_every)
