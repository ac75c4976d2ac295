import os
import re
from itertools import count
from random import Random

import pytest

from silo_state import RecordingError, SessionStore, compact
from silo_state._cli.main import main
from silo_state.testing import FakeAgent
from tests.state.shown import shown
from tests.support.views import end_state, rows, seen, text

WORD = re.compile(r"w\d+x")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return tmp_path / "talk.jsonl"


def converse(path, way="load"):
    """Three runs of two turns, in which no word comes twice but in the agent's replays."""
    words, history = (f"w{number}x " for number in count()), []
    for _ in range(3):
        agent = FakeAgent() if way == "resume" else FakeAgent(capabilities={"loadSession": True})
        agent.hold("session/load")
        with agent.connect(journal=path) as store:
            if history and way != "resume":
                agent.session_id = "session-1"
                if way == "late load":
                    agent.answer("session/load")
                for kind, word in history:
                    agent.update(kind, content=text(word))
                if way == "load":
                    agent.answer("session/load")
            for _ in range(2):
                history.append(("user_message_chunk", next(words)))
                store.prompt(history[-1][1])
                for _ in range(2):
                    history.append(("agent_message_chunk", next(words)))
                    agent.say(history[-1][1])
                agent.end_turn()
    return path.read_bytes()


def words_in(data):
    whole_lines = data.rpartition(b"\n")[0].decode()
    return list(dict.fromkeys(WORD.findall(whole_lines)))


def words_shown(snapshot):
    return WORD.findall(" ".join(rows(snapshot)))


@pytest.mark.parametrize("way", ["resume", "load", "late load"])
@pytest.mark.parametrize(
    ("size", "fill"), [(300, bytes), (1024, Random(0).randbytes), (4096, bytes)]
)
def test_any_damaged_block_keeps_all_before_it_and_doubles_nothing(path, way, size, fill):
    whole = converse(path, way)
    last_turn = whole.rindex(b"\n", 0, whole.index(b"w15x"))
    for start in range(0, len(whole), size):
        damaged = whole[:start] + fill(size) + whole[start + size :]
        path.write_bytes(damaged)
        with SessionStore(journal=path) as store:
            words = words_shown(store.snapshot)
            answers = WORD.findall(" ".join(turn.text for turn in store.snapshot.turns))
            (report,) = seen(store.on_diagnostic)
        before = words_in(whole[:start])
        assert words[: len(before)] == before, start
        assert (len(words), len(answers)) == (len(set(words)), len(set(answers))), start
        if start + size < last_turn:
            assert words[-3:] == ["w15x", "w16x", "w17x"], start
        assert (report.kind, "damaged" in report.text) == ("journal", True)
        assert path.read_bytes().startswith(damaged)
        assert words_shown(end_state(path)) == words


def test_any_damaged_line_costs_only_its_own_words(path):
    lines = converse(path, "resume").splitlines(keepends=True)
    for number in range(len(lines)):
        before, after = b"".join(lines[:number]), b"".join(lines[number + 1 :])
        path.write_bytes(before + b"broken\n" + after)
        with FakeAgent().connect(journal=path) as store:
            assert (store.snapshot.status, store.snapshot.error) == ("idle", None)
            assert words_shown(store.snapshot) == words_in(before + after), number


def test_whole_lines_on_either_side_of_zeros_are_read(path):
    whole = converse(path, "resume")
    path.write_bytes(whole.replace(b'w1x "}}}}}\n', b'w1x "}}}}}\0'))
    assert b"\0" in path.read_bytes()
    assert words_shown(end_state(path)) == words_in(whole)


def test_change_of_session_that_was_lost_is_still_followed(path):
    agent = FakeAgent()
    with agent.connect(journal=path) as store:
        store.new_session().result()
        store.prompt("Again")
    path.write_bytes(path.read_bytes().replace(b"session_abandoned", b"\0"))
    last = end_state(path)
    assert (last.session_id, rows(last)) == ("session-2", ["user: Again"])


def test_compacting_keeps_every_damaged_byte(path):
    damage = b' {"t":\xff\0\0\0 \r\n'
    first, rest = converse(path).split(b'"w4x', 1)
    path.write_bytes(first + damage + rest + b'{"torn')
    before = end_state(path)
    assert compact(path) > 0
    assert shown(end_state(path)) == shown(before)
    assert first.rpartition(b"\n")[2] + damage in path.read_bytes()
    assert path.read_bytes().endswith(b'\n{"torn')


def test_replay_prints_the_rest_and_names_the_first_damaged_line(path, capsys, caplog):
    first, rest = converse(path).split(b"\n", 1)
    path.write_bytes(first + b"\nbroken\n\0\n" + rest)
    assert main(["replay", str(path)]) == 0
    assert "w17x" in capsys.readouterr().out
    (warning,) = caplog.messages
    assert re.match("Skipped 2 damaged lines.*line 2: this is not JSON", warning)


@pytest.mark.parametrize(
    "data",
    [
        bytes(4096),
        Random(0).randbytes(100_000),
        b'{"a": 1}\nbroken\n{"a": 2}\n',
        b'My notes\nA line looks like this:\n{"from": "local", "event": "closed"}\n',
    ],
    ids=["zeros", "binary", "other lines", "notes that quote a line"],
)
def test_file_that_is_not_a_journal_is_not_taken_for_a_damaged_one(path, data):
    path.write_bytes(data)
    with pytest.raises(RecordingError, match="line"):
        SessionStore(journal=path)
    assert path.read_bytes() == data
