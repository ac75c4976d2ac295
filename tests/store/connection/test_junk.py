import json

import pytest

from silo_state import SessionStore
from tests.support.views import rows, seen, text


def update(session_id="session-1", **fields):
    params = {"sessionId": session_id, "update": {"sessionUpdate": "agent_message_chunk"} | fields}
    return {"jsonrpc": "2.0", "method": "session/update", "params": params}


JUNK = {
    "numbers": lambda number: number,
    "log records": lambda number: {"level": number},
    "batches": lambda number: [number],
    "stray responses": lambda number: {"jsonrpc": "2.0", "id": f"{number}", "result": {}},
    "nameless updates": lambda number: {"jsonrpc": "2.0", "method": "session/update"},
    "strangers' updates": lambda number: update(f"stranger-{number}"),
    "wrong fields": lambda number: update(content=number),
}


@pytest.mark.parametrize("kind", JUNK)
def test_batch_of_junk_gives_a_few_diagnostics_and_loses_no_message(fake_agent, silo_store, kind):
    diagnostics = seen(silo_store.on_diagnostic)
    batch = [*map(JUNK[kind], range(1000)), update(content=text("Hi"))]
    fake_agent.emit(json.dumps(batch).encode())
    assert 1 <= len(diagnostics) <= 6
    assert rows(silo_store.snapshot) == ["agent: Hi"]
    fake_agent.emit(b"The next line")
    assert "The next line" in diagnostics[-1].text


def test_junk_that_is_run_together_is_not_read_to_its_end(fake_agent, silo_store):
    diagnostics = seen(silo_store.on_diagnostic)
    fake_agent.emit(b"{}" * 20_000)
    assert ["10,000" in each.text for each in diagnostics] == [True, True]


def test_budget_splits_a_batch_and_keeps_its_order(fake_agent):
    with SessionStore(fake_agent) as store:
        store.ready.result()
        fake_agent.emit(json.dumps([update(content=text(each)) for each in "ab"]).encode())
        fake_agent.say("c")
        assert store.pump(budget=0)
        assert rows(store.snapshot) == ["agent: a"]
        store.pump()
        assert rows(store.snapshot) == ["agent: abc"]
