"""An app that writes files itself, and reports that."""

import json
import pickle

from silo_state import Diff, changed_files, from_json, to_json
from silo_state.testing import FakeAgent
from tests.acp.dialects.vendor import notify
from tests.support.views import end_state

PATH = "/project/a.py"


def report(request):
    sent = request.params
    request.report_write(sent["path"], sent["old"], sent["new"], existed=sent["existed"])


def connect(agent, **options):
    return agent.connect(handlers={"_app/write": report}, **options)


def write(agent, old, new, existed=False):
    agent.request("_app/write", path=PATH, old=old, new=new, existed=existed)


def test_write_is_kept_by_a_journal_and_by_a_stored_snapshot(tmp_path):
    agent = FakeAgent()
    with connect(agent, journal=tmp_path / "talk.jsonl") as store:
        store.prompt("Edit")
        write(agent, "a\n", "b\n")
        live = store.snapshot
    [written] = live.writes
    assert (written.path, written.turn) == (PATH, 0)
    assert written.diffs == (Diff(path=PATH, old_text="a\n", new_text="b\n", from_host=True),)
    stored = from_json(to_json(live)), pickle.loads(pickle.dumps(live))
    for snapshot in (end_state(tmp_path / "talk.jsonl"), *stored):
        assert snapshot.writes == live.writes


def test_small_edits_of_a_large_file_are_kept_small():
    old = "".join(f"line {number}\n" for number in range(50_000))
    new = "import os\n" + old.replace("line 30000\n", "") + "end\n"
    agent = FakeAgent()
    with connect(agent) as store:
        write(agent, old, new)
        assert len(json.dumps(to_json(store.snapshot.writes))) < 2000
        [change] = changed_files(store.snapshot)
    assert (change.added, change.removed) == (2, 1)
    assert change.undo(new.replace("line 9\n", "mine\n")) == old.replace("line 9\n", "mine\n")


def test_write_that_the_agent_reports_too_is_counted_once_with_its_true_text():
    agent = FakeAgent()
    with connect(agent) as store:
        store.prompt("Edit")
        write(agent, "a\n", "b\n")
        agent.run_tool("Write", diff=Diff(path=PATH, new_text="b\n", operation="add"))
        write(agent, "b\n", "c\n")
        agent.run_tool("Edit", diff=Diff(path=PATH, old_text="b", new_text="c"), status="failed")
        [change] = changed_files(store.snapshot, -1)
    assert (change.operation, change.added, change.undo("c\n")) == ("modify", 2, "a\n")


def test_file_whose_old_text_is_unknown_is_not_new():
    agent = FakeAgent()
    with connect(agent) as store:
        write(agent, None, "b\n", existed=True)
        [change] = changed_files(store.snapshot)
    assert (change.operation, change.undo("b\n")) == ("modify", None)


def test_workers_write_belongs_to_the_turn_that_started_it():
    agent = FakeAgent()
    with connect(agent) as store:
        store.prompt("One")
        agent.start_worker("w")
        agent.end_turn()
        store.prompt("Two")
        agent.request("_app/write", worker="w", path=PATH, old=None, new="a\n", existed=False)
        agent.run_tool("Write", diff=Diff(path=PATH, new_text="a\n"), worker="w")
        assert [each.added for each in changed_files(store.snapshot, 0)] == [1]
        assert changed_files(store.snapshot, 1) == ()


def test_write_is_kept_though_its_worker_is_said_to_be_its_own_parent():
    agent = FakeAgent()
    with connect(agent) as store:
        store.prompt("One")
        family = {"rootSessionId": agent.session_id, "parentSessionId": "w", "childSessionId": "w"}
        notify(agent, "opencode/session/child_update", **family)
        agent.request("_app/write", sessionId="w", path=PATH, old=None, new="a\n", existed=False)
        assert store.snapshot.delegations["w"].parent_id == "w"
        assert [(each.path, each.turn) for each in store.snapshot.writes] == [(PATH, 0)]


def test_writes_stay_in_their_turns_through_a_replay():
    agent, edits = FakeAgent(), {"One": ("a\n", "b\n"), "Two": ("b\n", "c\n")}
    with connect(agent) as store:
        for prompt, (old, new) in edits.items():
            store.prompt(prompt)
            write(agent, old, new)
            agent.end_turn()
        agent.hold("session/load")
        store.load_session()
        for prompt, (old, new) in edits.items():
            agent.update("user_message_chunk", content={"type": "text", "text": prompt})
            agent.run_tool("Edit", diff=Diff(path=PATH, old_text=old[0], new_text=new[0]))
        agent.answer("session/load")
        [[whole], [last]] = changed_files(store.snapshot), changed_files(store.snapshot, -1)
    assert (whole.added, whole.undo("c\n"), last.undo("c\n")) == (2, "a\n", "b\n")
