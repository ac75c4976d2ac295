import json
import sys
import threading
from functools import partial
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


def test_reader_goes_on_though_a_busy_log_never_leaves_the_inbox_empty():
    receiver, store, line = open_store()
    store.on_diagnostic.subscribe(lambda diagnostic: receiver.log("more"))
    receiver.log("noise")
    reader = threading.Thread(target=lambda: [receiver.message(line) for _ in range(500)])
    reader.start()
    with store:
        store.wait_until(lambda now: [row.text for row in now.transcript] == ["x" * 500], 60)
    reader.join()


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


def test_dropped_log_lines_are_counted_though_the_flood_goes_on():
    receiver, store, _ = open_store()
    diagnostics = seen(store.on_diagnostic)
    for _ in range(10):
        for _ in range(10):
            receiver.log("noise")
        store.pump(0)
    assert any("were dropped" in each.text for each in diagnostics)


def test_no_message_or_wake_up_is_lost_between_threads_that_switch_often(request):
    request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-6)
    receiver, store, line = open_store()
    woken, updates = threading.Event(), seen(store.on_update)
    store.set_wakeup(woken.set)
    sent = {name: [f"{name}{number}" for number in range(500)] for name in "abc"}

    def send(texts):
        for each in texts:
            receiver.message(line.replace(b'"x"', json.dumps(each).encode()))

    for texts in sent.values():
        threading.Thread(target=send, args=[texts], daemon=True).start()
    while len(updates) < 1_500:
        assert woken.wait(10)
        woken.clear()
        store.pump(None if len(updates) % 2 else 0.0001)
    received = [update.raw["content"]["text"] for update in updates]
    assert {name: [each for each in received if each[0] == name] for name in sent} == sent
