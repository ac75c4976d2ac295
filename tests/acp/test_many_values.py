"""A message of too many values is dropped like an oversize one, wherever it comes from."""

import json

import pytest

from silo_state import Limits, SessionStore, UsageError, replay
from silo_state._acp.jsonrpc import has_more_values
from silo_state.testing import FakeAgent
from tests.support.views import rows, seen

FEW = Limits(values=200)
MANY = [{}] * 200


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("[{}, [], 1.5e3, null]", 5),
        ('{"a,[": "{,}"}', 3),
        (json.dumps(['",{', "\\", 1, '\\",[']), 5),
        ("{}{}{}", 3),
        ('\x1b]0;"\x07[1,2]', 3),
    ],
)
def test_keys_and_values_count_and_punctuation_in_strings_does_not(text, count):
    assert has_more_values(text, count - 1)
    assert not has_more_values(text, count)


@pytest.mark.parametrize("values", [0, 1e6])
def test_limit_is_a_whole_number_above_zero(values):
    with pytest.raises(UsageError, match="values"):
        Limits(values=values)


def test_fed_message_is_dropped_with_a_diagnostic():
    with SessionStore(limits=FEW) as store:
        diagnostics = seen(store.on_diagnostic)
        store.feed("agent", {"jsonrpc": "2.0", "method": "_any", "params": {"all": MANY}})

    assert "Limits.values is 200" in diagnostics[0].text


def test_request_of_the_agent_is_refused():
    class Peer:
        def start(self, receiver):
            self.receiver, self.sent = receiver, []

        def send(self, message):
            self.sent.append(json.loads(message))

        def close(self):
            pass

    with SessionStore(peer := Peer(), limits=FEW) as store:
        request = {"jsonrpc": "2.0", "method": "_any", "params": MANY, "id": "r"}
        peer.receiver.message(json.dumps(request).encode())
        store.pump()

    assert (peer.sent[-1]["id"], peer.sent[-1]["error"]["code"]) == ("r", -32700)


@pytest.fixture
def crowded_journal(tmp_path):
    agent, path = FakeAgent(), tmp_path / "journal"
    with agent.connect(journal=path) as store:
        store.prompt("Hi")
        agent.say("Hello")
    lines = [json.loads(each) for each in path.read_text().splitlines()]
    prompt = next(e["message"] for e in lines if "session/prompt" in json.dumps(e))
    answer = {"jsonrpc": "2.0", "id": prompt["id"], "result": {"_meta": {"all": MANY}}}
    lines = [each for each in lines if each["from"] != "local" or "format" in each]
    last = max(at for at, each in enumerate(lines) if "Hello" in json.dumps(each))
    lines[last + 1 :] = [{"t": 1, "from": "agent", "message": answer}]
    path.write_text("".join(json.dumps(each) + "\n" for each in lines))
    return path


def test_recorded_answer_fails_its_turn(crowded_journal):
    *_, dropped = replay(crowded_journal, limits=FEW)
    *_, whole = replay(crowded_journal)

    assert "too large" in repr(dropped)
    assert "too large" not in repr(whole)


def test_journal_opens_and_keeps_the_line(crowded_journal):
    before = crowded_journal.read_bytes()

    with SessionStore(journal=crowded_journal, limits=FEW) as store:
        assert "agent: Hello" in rows(store.snapshot)

    assert crowded_journal.read_bytes().startswith(before)


def test_torn_line_of_too_many_values_is_skipped(crowded_journal):
    crowded_journal.write_bytes(crowded_journal.read_bytes()[:-5])

    SessionStore(journal=crowded_journal, limits=FEW).close()

    assert rows(list(replay(crowded_journal))[-1])
