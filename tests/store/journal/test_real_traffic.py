"""Recordings of real agents, each against its row in the `EXPECTED.tsv` beside them."""

import csv
import json
import pickle

import attrs
import pytest

from silo_state import SessionStore, replay
from silo_state.testing import Playback
from tests.state.shown import shown
from tests.support.reference import folder
from tests.support.views import Mirror, calls, end_state, rows, seen, values

RECORDINGS = folder("SILO_STATE_RECORDINGS")
if RECORDINGS is None:
    pytest.skip("SILO_STATE_RECORDINGS is not set", allow_module_level=True)

with open(RECORDINGS / "EXPECTED.tsv", encoding="utf-8", newline="") as table:
    EXPECTED = {
        row.pop("recording"): row
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
    }


def path_of(name):
    return RECORDINGS / f"{name}.jsonl"


def lines_of(name):
    return [json.loads(line) for line in path_of(name).read_bytes().splitlines()]


def each_recording(*scenarios):
    names = [name for name in EXPECTED if name.split("/")[1].startswith(scenarios or "")]
    assert names
    return pytest.mark.parametrize("name", names)


def test_every_recording_has_a_row():
    assert set(RECORDINGS.glob("*/*.jsonl")) == set(map(path_of, EXPECTED))


@each_recording()
def test_recording_replays_to_its_row(name):
    last = end_state(path_of(name))
    found = attrs.asdict(last.delegation_counts)
    found["stop_reason"] = last.turn and last.turn.stop_reason
    for column, expected in EXPECTED[name].items():
        if expected != "any" and column == "config":
            # The table leaves out the option that Gemini's legacy `models` becomes.
            assert values(last) | json.loads(expected) == values(last)
            assert set(values(last)) - set(json.loads(expected)) <= {"model"}
        elif expected != "any":
            assert str(found[column]) == expected, column
    assert pickle.loads(pickle.dumps(last)) == last


@each_recording()
def test_feeding_gives_the_replay_and_skips_nothing(name, strict_subscribers):
    store = SessionStore()
    mirror, diagnostics = Mirror(store.on_transcript_changed), seen(store.on_diagnostic)
    for line in lines_of(name):
        if "message" in line:
            store.feed(line["from"], line["message"])
    assert shown(store.snapshot) == shown(end_state(path_of(name)))
    assert mirror == list(store.snapshot.transcript)
    assert diagnostics == []


@each_recording("sub-", "hello", "question", "shell-", "cancel", "plan", "tools")
def test_live_store_and_its_journal_end_where_the_replay_does(name, tmp_path, strict_subscribers):
    agent = Playback(path_of(name))
    with agent.connect(journal=tmp_path / "journal.jsonl") as store:
        agent.play()
        assert shown(store.snapshot) == shown(end_state(path_of(name)))
        assert shown(store.snapshot) == shown(end_state(tmp_path / "journal.jsonl"))


@each_recording("session-load", "sub-load")
def test_load_shows_the_earlier_conversation_at_rest(name):
    loaded = next(
        each for each in replay(path_of(name)) if each.transcript and each.status == "idle"
    )
    assert rows(loaded)[0].startswith("user: ")
    assert any(row.startswith("agent: ") for row in rows(loaded))
    assert not any(call.running for call in calls(loaded))
    assert loaded.turn is None or not loaded.turn.open


@each_recording("session-resume")
def test_resume_replays_nothing_and_goes_on(name):
    last = end_state(path_of(name))
    prompts = [each for each in lines_of(name) if each["message"].get("method") == "session/prompt"]
    assert 1 <= sum(row.startswith("user: ") for row in rows(last)) <= len(prompts)
    if last.agent.capabilities.resume_session:
        assert any(row.startswith("agent: ") for row in rows(last))
    else:
        assert last.error.code == -32601


@each_recording("auth-required")
def test_demand_for_sign_in_shows_with_its_message(name):
    is_demanded = b'"code": -32000' in path_of(name).read_bytes().replace(b'":-', b'": -')
    refused = [each for each in replay(path_of(name)) if each.status == "needs_auth"]
    assert bool(refused) == is_demanded
    assert all(each.error.code == -32000 and each.error.message for each in refused)


@each_recording("question")
def test_question_has_typed_fields_until_it_is_answered(name):
    is_asked = b"elicitation/create" in path_of(name).read_bytes()
    snapshots = list(replay(path_of(name)))
    questions = [each.questions[0] for each in snapshots if each.questions]
    assert bool(questions) == is_asked
    assert all(any(field.options for field in each.fields) for each in questions)
    assert snapshots[-1].questions == ()


@each_recording("shell-")
def test_background_commands_are_tasks_and_not_workers(name):
    traffic, last = path_of(name).read_bytes(), end_state(path_of(name))
    is_reported = b'"shell"' in traffic and b"async_task_spawned" in traffic
    if name.endswith(".v2"):
        is_reported = b'"background"' in traffic
    assert bool(last.background_tasks) == is_reported
    assert all(task.name and task.state != "running" for task in last.background_tasks)
    assert last.delegation_counts.dispatched == 0


@each_recording("hello.plain")
def test_quota_on_a_prompts_result_reaches_the_turn_and_an_extension(name):
    def quota(state, message):
        return (message.result or {}).get("_meta", {}).get("quota", state)

    last = end_state(path_of(name), extensions={"quota": quota})
    assert last.extensions["quota"] == last.turn.meta.get("quota")
    assert (last.extensions["quota"] is None) == name.startswith("opencode")
