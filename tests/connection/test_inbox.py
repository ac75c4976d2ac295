import json
import threading
from itertools import pairwise

from silo_state import Limits, SessionStore
from silo_state.testing import FakeAgent
from tests.support.views import seen, text

SMALL = Limits(inbox_bytes=10_000)


class Tapped(FakeAgent):
    def start(self, receiver):
        super().start(receiver)
        self.receiver = receiver


def open_store():
    agent = Tapped()
    store = SessionStore(agent, limits=SMALL)
    store.ready.result()
    update = {"sessionUpdate": "agent_message_chunk", "content": text("x")}
    params = {"sessionId": agent.session_id, "update": update}
    line = json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": params}).encode()
    return agent.receiver, store, line


def test_reader_is_held_back_so_that_no_pump_finds_more_than_the_limit():
    receiver, store, line = open_store()
    woken = threading.Event()
    store.set_wakeup(woken.set)
    lengths = seen(store.select(lambda now: sum(len(row.text) for row in now.transcript)))
    reader = threading.Thread(target=lambda: [receiver.message(line) for _ in range(2_000)])
    reader.start()
    while lengths[-1] < 2_000:
        assert woken.wait(10)
        woken.clear()
        store.pump()
    reader.join()
    steps = [after - before for before, after in pairwise(lengths)]
    assert max(steps) <= SMALL.inbox_bytes // len(line) + 1


def test_close_releases_a_reader_that_is_held_back():
    receiver, store, line = open_store()
    for _ in range(1_000):  # The store's own thread is never held back.
        receiver.message(line)
    reader = threading.Thread(target=receiver.message, args=[line])
    reader.start()
    store.close()
    reader.join(10)
    assert not reader.is_alive()


def test_flood_of_log_lines_is_dropped_and_counted():
    receiver, store, _ = open_store()
    diagnostics = seen(store.on_diagnostic)
    for _ in range(1_000):
        receiver.log("noise")
    store.pump()
    *kept, summary = diagnostics
    assert f"{1_000 - len(kept)} lines" in summary.text
