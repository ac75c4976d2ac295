"""A turn keeps its files."""

import pickle

import pytest

from silo_state import Diff, changed_files, from_json, to_json
from silo_state.testing import FakeAgent
from tests.support.views import text


def edit(agent, path, **options):
    agent.run_tool("Edit", diff=Diff(path=path, old_text="1\n", new_text="2\n"), **options)


def by_turn(snapshot):
    return [[each.path for each in changed_files(snapshot, turn)] for turn in snapshot.turns]


def test_there_are_no_files_before_the_first_turn(silo_store):
    assert changed_files(silo_store.snapshot, -1) == ()


@pytest.mark.parametrize("answers_first", [False, True])
@pytest.mark.parametrize(("way", "stop_reason"), [("journal", "end_turn"), ("session_id", None)])
def test_turns_keep_their_files_after_a_load(tmp_path, way, stop_reason, answers_first):
    agent, paths = FakeAgent(), ["/a", "/b"]
    with agent.connect(journal=tmp_path / "talk") as store:
        for path in paths:
            store.prompt(f"Edit {path}")
            edit(agent, path)
            agent.end_turn()
        ways = {"journal": tmp_path / "talk", "session_id": store.snapshot.session_id}

    agent = FakeAgent(capabilities={"loadSession": True})
    agent.hold("session/load")
    with agent.connect(**{way: ways[way]}) as store, agent.addressing(ways["session_id"]):
        if answers_first:
            agent.answer("session/load")
        for path in paths:
            agent.update("user_message_chunk", content=text("<context/>Edit "))
            agent.update("user_message_chunk", content=text(path))
            agent.run_tool("Read")
            agent.update("user_message_chunk", content=text("[Function Response: read]"))
            edit(agent, path)
        if not answers_first:
            agent.answer("session/load")
        assert by_turn(store.snapshot) == [["/a"], ["/b"]]
        assert [turn.stop_reason for turn in store.snapshot.turns] == [stop_reason] * 2
        store.prompt("More")
        edit(agent, "/c")
        assert by_turn(store.snapshot) == [["/a"], ["/b"], ["/c"]]


def test_stored_snapshot_keeps_a_resumed_workers_edits_in_their_turns(fake_agent, silo_store):
    for begin, path in ((fake_agent.start_worker, "/a"), (fake_agent.resume_worker, "/b")):
        silo_store.prompt("Go")
        begin("w")
        edit(fake_agent, path, worker="w")
        fake_agent.finish_worker("w")
        fake_agent.end_turn()
    live = silo_store.snapshot
    for stored in (from_json(to_json(live)), pickle.loads(pickle.dumps(live))):
        assert by_turn(stored) == [["/a"], ["/b"]]
        assert changed_files(stored, stored.turn) == changed_files(live, -1)
