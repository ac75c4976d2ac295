"""Converses into a journal until it is killed, and prints how much it has shown."""

import itertools
import os
import sys

from silo_state.testing import FakeAgent


def show(snapshot):
    last = snapshot.transcript[-1] if snapshot.transcript else None
    os.write(1, b"%d %d\n" % (len(snapshot.transcript), len(getattr(last, "text", ""))))


agent = FakeAgent()
store = agent.connect(journal=sys.argv[1])
store.on_snapshot_changed.subscribe(show)
for turn in itertools.count():
    worker = f"worker-{os.getpid()}-{turn}"
    store.prompt("Go")
    agent.start_worker(worker)
    agent.ask_permission("rm")
    store.answer_permission(store.snapshot.permissions[0].key, "allow")
    for _ in range(3):
        agent.say("text " * 500)
    agent.finish_worker(worker)
    agent.end_turn()
