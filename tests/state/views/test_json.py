"""Values through JSON and back."""

import json
import os
import re
from pathlib import Path

import attrs
import pytest

import silo_state as silo
from silo_state.testing import Playback

FOLDER = os.environ.get("SILO_STATE_RECORDINGS")
RECORDINGS = sorted(Path(FOLDER).rglob("*.jsonl")) if FOLDER else []
CLASSES = [each for name in silo.__all__ if attrs.has(each := getattr(silo, name))]
CLASSES.remove(silo.JournalSummary)  # It tells of a file on this machine, and not of a session.
LIKE_A_TAG = {"$type": "Message", "items": [{"$type": "tuple", "items": []}]}


def relayed(value):
    return silo.from_json(json.loads(json.dumps(silo.to_json(value), allow_nan=False)))


def apply(rows, change):
    """What a client in another language would do, with nothing but the JSON."""
    match change["$type"]:
        case "Reset":
            rows[:] = change["rows"]
        case "RowAdded" | "RowChanged":
            rows[change["index"] : change["index"] + 1] = [change["row"]]
        case "TextAppended":
            blocks = rows[change["index"]]["blocks"]
            if not blocks or blocks[-1]["$type"] != "TextBlock":
                blocks.append({"$type": "TextBlock", "text": ""})
            blocks[-1]["text"] += change["text"]
        case "OutputAppended":
            for item in rows[change["index"]]["content"]:
                if item.get("terminal_id") == change["terminal_id"]:
                    item["output"] += change["text"]


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_snapshots_survive_and_changes_rebuild_the_transcript(path):
    playback, snapshots, sent = Playback(path), [], []
    with playback.connect() as store:
        store.on_snapshot_changed.subscribe(snapshots.append)
        store.watch_transcript().subscribe(sent.extend)
        playback.play()
    rows, polled, seen = [], {}, silo.Snapshot()
    for change in json.loads(json.dumps(silo.to_json(sent))):
        apply(rows, change)
    assert silo.from_json(rows) == store.snapshot.transcript
    for snapshot in snapshots:
        data = silo.to_json(snapshot)
        copy = silo.from_json(json.loads(json.dumps(data, allow_nan=False)))
        assert (copy, silo.to_json(copy)) == (snapshot, data)
        for owner, expected in {None: copy.transcript, **copy.worker_transcripts}.items():
            for change in silo.changes_between(seen, copy, owner):
                apply(polled.setdefault(owner, []), silo.to_json(change))
            assert silo.from_json(polled.get(owner, [])) == expected
        seen = copy


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_every_public_class_survives(cls):
    samples = {"index": 0, "row": silo.Notice(), "rows": [], "env": {"A": "b"}, "cwd": None}
    required = [each for each in attrs.fields(cls) if each.init and each.default is attrs.NOTHING]
    value = cls(**{f.alias: samples.get(f.alias, "a" if f.type is str else ()) for f in required})
    assert relayed(value) == value


def test_what_takes_no_part_in_equality_survives():
    turn = relayed(silo.Turn(meta={"a": [1]}, first_row=1, end_row=2, text="Done"))
    assert (turn.meta, turn.first_row, turn.end_row, turn.text) == ({"a": (1,)}, 1, 2, "Done")


def test_agent_json_that_looks_like_a_tag_comes_back_as_it_was():
    values = silo.ToolCall(raw_input=LIKE_A_TAG), silo.WireMessage(result=LIKE_A_TAG)
    assert relayed(values) == values


@pytest.mark.parametrize("state", [None, [1, (2.5, [])], LIKE_A_TAG, {"a": (silo.Usage(used=1),)}])
def test_an_extensions_state_survives(state):
    snapshot = silo.Snapshot(extensions={"acme": state, "$type": state})
    assert relayed(snapshot) == snapshot


@pytest.mark.parametrize("state", [{1}, {1: 2}, [object()], float("nan"), b""])
def test_a_state_that_is_not_like_json_is_refused_by_name(state):
    with pytest.raises(silo.UsageError, match="acme"):
        silo.to_json(silo.Snapshot(extensions={"acme": state}))


def test_unknown_fields_are_ignored():
    assert silo.from_json({"$type": "Location", "column": 1}) == silo.Location()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"path": "a"}, '"$type"'),
        ({"$type": "SessionStore"}, "unknown type"),
        ({"$type": "Location", "line": True}, "data.line should be int or null"),
        ({"$type": "Snapshot", "transcript": [{"$type": "Usage"}]}, "data.transcript[0]"),
        ({"$type": "Snapshot", "plan": {}}, "data.plan should be a list"),
        ({"$type": "UnknownBlock", "type": {}}, "data.type should be a string"),
        ({"$type": "RowAdded", "index": 0}, "'row'"),
    ],
)
def test_a_wrong_shape_is_refused_with_its_place(data, words):
    with pytest.raises(silo.UsageError, match=re.escape(words)):
        silo.from_json(data)


@pytest.mark.parametrize("value", [0.5, ["a"], {"$type": "Message"}])
def test_option_of_an_unknown_type_keeps_any_value(fake_agent, silo_store, value):
    option = {"id": "heat", "type": "slider", "currentValue": value}
    fake_agent.update("config_option_update", configOptions=[option])
    assert silo_store.snapshot.hidden_config_options
    assert relayed(silo_store.snapshot) == silo_store.snapshot
