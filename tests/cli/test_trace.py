"""Asking a journal why the state is as it is."""

import json

import pytest

from silo_state import from_json
from silo_state._cli.main import main
from silo_state.testing import FakeAgent

KEY = "sk-live-4f9Qz81LmX20pTv7"


def update(kind, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    return {"from": "agent", "message": {"method": "session/update", "params": params}}


def chunk(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def usage(used, **fields):
    return update("usage_update", used=used, size=100, **fields)


def cost(amount):
    return usage(5, cost={"amount": amount, "currency": "USD"})


@pytest.fixture
def replay(tmp_path, capsys):
    def run(lines, *options, status=0):
        file = tmp_path / "recording.jsonl"
        file.write_text("".join(f"{x if isinstance(x, str) else json.dumps(x)}\n" for x in lines))
        assert main(["replay", str(file), *options]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_trace_gives_each_line_with_what_it_changed(replay):
    assert replay([chunk("Hel"), chunk("lo"), update("mood")], "--trace").splitlines() == [
        "    1  agent: agent_message_chunk",
        "         session_id = 's'",
        "         transcript.0 = Message(role='agent', text='Hel')",
        "    2  agent: agent_message_chunk",
        "         transcript.0.text += 'lo'",
        "    3  agent: mood",
    ]


def test_watch_keeps_only_the_lines_that_changed_the_field(replay):
    lines = [usage(1), cost(0.5), chunk("Hi"), cost(0.5), cost(0.75)]
    assert replay(lines, "--watch", "usage.cost").splitlines() == [
        "    2  agent: usage_update",
        "         usage.cost = 0.5",
        "    5  agent: usage_update",
        "         usage.cost = 0.75  (was 0.5)",
    ]
    assert "context_percent = 5.0  (was 1.0)" in replay(lines, "--watch", "context_percent")
    assert replay(lines, "--watch", "transcript.4.status").startswith("No line changed")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--watch", "usage.cots"], "Did you mean usage.cost?"),
        (["--watch", "transcript.status"], "give an index"),
        (["--watch", "title.text"], "It has no parts."),
        (["--watch", ""], "It has agent, "),
        (["--trace", "--json"], "does not go with"),
    ],
)
def test_mistake_is_told_with_its_remedy(replay, options, advice):
    assert advice in replay([chunk("Hi")], *options, status=1)


def test_numbers_are_the_files_own_past_blank_and_damaged_lines(replay):
    lines = [chunk("a"), "", cost(1), "{torn", "", cost(2), cost(3)]
    traced = replay(lines, "--trace", "--until", "6").splitlines()
    assert [each.split()[0] for each in traced if each[4] != " "] == ["1", "3", "4", "6"]
    assert from_json(json.loads(replay(lines, "--until", "5", "--json"))).usage.cost == 1


def test_trace_shows_no_control_character(replay):
    lines = [chunk("\x1b[2J\u202e"), update("a\nb\x9b")]
    assert all(each.isprintable() for each in replay(lines, "--trace").split("\n"))
    assert replay(lines, "--trace").endswith("agent: a\\nb\\x9b\n")


def test_trace_hides_a_recordings_key_however_it_is_cut_up(replay):
    signing_in = {"id": 1, "method": "authenticate", "params": {"_meta": {"api-key": KEY}}}
    pieces = [chunk(KEY[at : at + 3]) for at in range(0, len(KEY), 3)]
    traced = replay([{"from": "client", "message": signing_in}, chunk(KEY), *pieces], "--trace")
    added = {each.split(" += ")[1] for each in traced.splitlines() if " += " in each}
    assert KEY not in traced
    assert added == {"'sk-'", "'[key]'"}


def test_checkpoint_is_a_line_that_changes_nothing(replay, tmp_path):
    agent, journal = FakeAgent(), tmp_path / "journal"
    with agent.connect(journal=journal) as store:
        for _ in range(2):
            store.prompt("Go on")
            agent.say("word " * 20_000)
            agent.end_turn()
    lines = journal.read_text().splitlines()
    number = next(n for n, each in enumerate(lines, 1) if '"event":"checkpoint"' in each)
    assert f"{number:>5}  local: checkpoint\n{number + 1:>5}  " in replay(lines, "--trace")


def test_version_is_printed(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == "0.4.0\n"
