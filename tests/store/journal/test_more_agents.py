"""Real traffic of Qwen Code and Kiro. Each is replayed and played live."""

import os
from itertools import groupby

import pytest

from silo_state import DelegationCounts, replay
from silo_state.testing import Playback
from tests.state.shown import shown
from tests.support.reference import folder
from tests.support.views import Mirror, calls, end_state, rows, seen

RECORDINGS = folder("SILO_STATE_MORE_RECORDINGS")
if RECORDINGS is None:
    pytest.skip("SILO_STATE_MORE_RECORDINGS is not set", allow_module_level=True)

FILES = sorted(path.relative_to(RECORDINGS).as_posix() for path in RECORDINGS.rglob("*.jsonl"))


def history(name):
    return list(replay(RECORDINGS / f"{name}.jsonl"))


def said(transcript):
    return [row.removeprefix("agent: ") for row in rows(transcript) if row.startswith("agent: ")]


def outstanding(snapshots):
    return [count for count, _ in groupby(s.delegation_counts.outstanding for s in snapshots)]


@pytest.mark.parametrize("name", FILES)
def test_live_store_and_its_journal_end_where_the_replay_does(name, tmp_path, strict_subscribers):
    agent = Playback(RECORDINGS / name)
    with agent.connect(journal=tmp_path / "journal.jsonl") as store:
        mirror, diagnostics = Mirror(store.on_transcript_changed), seen(store.on_diagnostic)
        agent.play()
        replayed = shown(end_state(RECORDINGS / name))
        # A live store asks for a session even if the recording is only a handshake.
        assert shown(store.snapshot) == replayed | {"cwd": replayed["cwd"] or os.getcwd()}
        assert shown(store.snapshot) == shown(end_state(tmp_path / "journal.jsonl"))
        assert mirror == list(store.snapshot.transcript)
        assert diagnostics == []


def test_qwen_greeting_has_no_worker():
    last = history("qwen/hello.plain")[-1]
    assert [row.role for row in last.transcript] == ["user", "thought", "agent"]
    assert last.delegation_counts == DelegationCounts(outstanding=None)


def test_qwen_answers_version_2_with_version_1():
    assert history("qwen/handshake.v2")[-1].agent.protocol_version == 1


def test_qwen_rows_take_the_title_in_their_permission_request():
    snapshots = history("qwen/coding-turn.rich")
    asked = {each.tool_call.key: each.title for s in snapshots for each in s.permissions}
    titles = {call.key: call.title for call in calls(snapshots[-1])}
    assert asked
    assert asked.items() <= titles.items()
    assert not {"Edit", "WriteFile", "Shell"} & set(titles.values())


def test_qwen_foreground_worker_keeps_its_words_to_itself():
    last = history("qwen/sub-foreground.subagents")[-1]
    (worker,), (call,) = last.delegations.values(), calls(last)
    assert (worker.state, worker.task) == ("completed", "Read the README and report.")
    assert call.subagent_id == worker.subagent_id
    assert said(last) == ["I will ask a subagent.", "The subagent says the project greets people."]
    assert said(last.transcript_of(worker.subagent_id)) == [
        "I will read the README.",
        "The project greets people.",
    ]


def test_qwen_background_worker_outlives_its_turn():
    snapshots = history("qwen/sub-background.subagents")
    ended, last = next(s for s in snapshots if s.turn and s.turn.stop_reason), snapshots[-1]
    assert outstanding([ended, last]) == [1, 0]
    assert [worker.state for worker in last.delegations.values()] == ["completed"]
    assert calls(last)[0].handed_off
    assert {"The subagent is running.", "The subagent has reported back."} <= set(said(last))


def test_qwen_worker_fails_though_its_call_completes():
    last = history("qwen/sub-failed.subagents")[-1]
    assert [worker.state for worker in last.delegations.values()] == ["failed"]
    assert calls(last)[0].status == "completed"


def test_qwen_cancel_leaves_no_worker_outstanding():
    last = history("qwen/sub-cancel.subagents")[-1]
    (worker,) = last.delegations.values()
    assert worker.state in ("failed", "cancelled")
    assert last.delegation_counts.outstanding == 0
    assert said(last) == ["I will ask a subagent."]


def test_kiro_worker_is_counted_once_and_has_a_transcript():
    snapshots = history("kiro/sub-one")
    last = snapshots[-1]
    (worker,) = last.delegations.values()
    own = last.transcript_of(worker.subagent_id)
    assert (outstanding(snapshots), last.delegation_counts.dispatched) == ([None, 1, 0], 1)
    assert worker.name == "echoer"
    assert worker.task.startswith("Reply with the single word done")
    assert any(row.startswith("tool: ") for row in rows(own))
    assert said(own) == ["done"]
    assert (len(said(last)), len(last.commands)) == (1, 3)
    assert last.context_percent > 0
