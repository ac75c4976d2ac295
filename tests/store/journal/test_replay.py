import json
from pathlib import Path

import pytest

from silo_state import Limits, RecordingError, replay
from tests.support.views import end_state, rows, text

CLEAN = Path(__file__).parent / "cases" / "tool-call-id-reused-next-turn.jsonl"


def saved(tmp_path, data):
    path = tmp_path / "talk.jsonl"
    path.write_bytes(data)
    return path


def line(sender, **message):
    return json.dumps({"t": 0, "from": sender, "message": {"jsonrpc": "2.0", **message}}) + "\n"


def test_there_is_a_snapshot_after_each_line():
    assert len(list(replay(CLEAN))) == len(CLEAN.read_bytes().splitlines())


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n \r\n"),
        bytes.rstrip,
        lambda data: data + b'{"t": 9, "from": "agent", "mess',
        lambda data: data + b'{"from": "later"}\n{"from": "local", "event": "later"}\n{"a": 1}\n',
    ],
    ids=["bom", "crlf", "blank lines", "no last newline", "torn", "unknown kinds"],
)
def test_file_as_users_save_it_reads_like_a_clean_one(tmp_path, resave):
    assert end_state(saved(tmp_path, resave(CLEAN.read_bytes()))) == end_state(CLEAN)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "line 1: .* empty"),
        (b"Dear diary\n", "line 1: this is not JSON"),
        (b"\n\n[1]\n", "line 3: expected a JSON object"),
        (b'{"jsonrpc": "2.0", "id": 1}\n', 'line 1: .* "from" key'),
        (b'{"from": "ada@example.com"}\n', 'line 1: .* "from" key'),
        (b'{"format": "silo-state-journal", "version": "1"}\n', "line 1: .* not a number"),
        ('{"from": "agent"}\n'.encode("utf-16"), "line 1: .* save the file as UTF-8"),
        (b'{"from": "agent"}\nbroken\n{"from": "agent"}\n', "line 2: this is not JSON"),
        (b'{"format": "silo-state-journal", "version": 2}\n', "line 1: .* upgrade"),
    ],
)
def test_file_that_is_no_recording_names_the_line_and_the_cause(tmp_path, data, complaint):
    with pytest.raises(RecordingError, match=complaint):
        end_state(saved(tmp_path, data))


def test_missing_file_is_a_recording_error(tmp_path):
    with pytest.raises(RecordingError, match="No such file"):
        end_state(tmp_path / "missing")


def test_session_id_picks_one_of_several(tmp_path):
    lines = ""
    for number, name in enumerate("ab"):
        update = {"sessionUpdate": "agent_message_chunk", "content": text(name)}
        lines += line("client", id=number, method="session/new", params={})
        lines += line("agent", id=number, result={"sessionId": name})
        lines += line(
            "agent", method="session/update", params={"sessionId": name, "update": update}
        )
    path = saved(tmp_path, lines.encode())
    assert rows(end_state(path)) == ["agent: a"]
    assert rows(end_state(path, session_id="b")) == ["agent: b"]
    with pytest.raises(RecordingError, match="no session 'c'"):
        end_state(path, session_id="c")


def test_new_initialize_ends_the_connection_before_it(tmp_path):
    waiting = CLEAN.with_name("permission-survives-in-progress.jsonl").read_bytes()
    again = line("client", id=0, method="initialize", params={"protocolVersion": 1})
    last = end_state(saved(tmp_path, waiting + again.encode()))
    assert (last.status, last.permissions, last.turn.open) == ("connecting", (), False)


def test_session_id_picks_one_of_the_sessions_that_a_journal_went_through():
    journal = Path(__file__).parent / "journals" / "format-1.jsonl"
    assert rows(end_state(journal, session_id="session-1"))[-1] == "dispatch: test"
    assert rows(end_state(journal, session_id="second"))[0] == "user: Go on"
    with pytest.raises(RecordingError, match="no session"):
        end_state(journal, session_id="third")


def test_list_of_entries_reads_like_its_file():
    entries = [json.loads(each) for each in CLEAN.read_bytes().splitlines()]
    assert list(replay(entries)) == list(replay(CLEAN))


def test_entries_are_copied_and_held_to_the_limits(tmp_path):
    given = {"kept": [1], "deep": json.loads("[" * 30 + "]" * 30)}
    update = {"sessionUpdate": "tool_call", "toolCallId": "c", "title": "ls", "rawInput": given}
    params, limits = {"sessionId": "s", "update": update}, Limits(nesting=16)
    path = saved(tmp_path, line("agent", method="session/update", params=params).encode())
    entry = {"from": "agent", "message": {"method": "session/update", "params": params}}
    last = end_state([entry], limits=limits)
    given["kept"].append(2)
    assert (
        last.transcript == end_state(path, limits=limits).transcript != end_state(path).transcript
    )


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [
        ([], "one or more entries"),
        ({"from": "agent", "message": {}}, "a list of"),
        (["{}"], "line 1: expected an entry"),
        ([{"from": "local"}, {"method": "session/update"}], "line 2: expected an entry"),
        ([{"from": "agent", "method": "session/update"}], "line 1: expected an entry"),
        ([{"from": "agent", "message": {1}}], "line 1: this is not JSON"),
    ],
)
def test_entries_of_the_wrong_shape_are_explained(entries, complaint):
    with pytest.raises(RecordingError, match=complaint):
        end_state(entries)
