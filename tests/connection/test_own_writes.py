"""An app that writes files itself, and reports that."""

import json
import pickle

from silo_state import Diff, from_json, to_json
from silo_state.testing import FakeAgent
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
