import pickle

import pytest

from silo_state import Snapshot
from silo_state.testing import FakeAgent

OPTIONS = [
    {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
    {"optionId": "no", "name": "No", "kind": "reject_once"},
]


def ask(agent, store):
    agent.request("session/request_permission", toolCall={"toolCallId": "c"}, options=OPTIONS)
    return store.snapshot.permissions[0].key


@pytest.mark.parametrize(("option", "refused"), [("yes", False), ("no", True)])
def test_call_is_refused_by_an_option_that_rejects(fake_agent, silo_store, option, refused):
    silo_store.answer_permission(ask(fake_agent, silo_store), option)
    fake_agent.update("tool_call_update", toolCallId="c", status="failed")
    (call,) = silo_store.snapshot.transcript
    assert (call.status, call.refused) == ("failed", refused)


def test_dismissal_is_no_refusal(fake_agent, silo_store):
    silo_store.dismiss_permission(ask(fake_agent, silo_store))
    assert not silo_store.snapshot.transcript[0].refused


def test_refusal_and_folder_outlast_a_journal_and_the_agents_replay(tmp_path):
    agent, journal = FakeAgent(), tmp_path / "journal.jsonl"
    with agent.connect(journal=journal, cwd=tmp_path) as store:
        store.prompt("Go")
        store.answer_permission(ask(agent, store), "no")
        agent.end_turn()
    agent = FakeAgent()
    with agent.connect(journal=journal) as store:
        assert store.snapshot.transcript[-1].refused
        agent.hold("session/load")
        store.load_session()
        agent.update("tool_call", toolCallId="c", title="Replayed", status="failed")
        agent.answer("session/load")
        (call,) = store.snapshot.transcript
        assert (call.title, call.refused) == ("Replayed", True)
        assert pickle.loads(pickle.dumps(store.snapshot)).cwd == str(tmp_path)


def test_folder_is_unknown_before_a_session():
    assert Snapshot().cwd is None
