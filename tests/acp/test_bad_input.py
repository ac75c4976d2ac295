"""Bad input costs at most the item that it is in, with a diagnostic."""

import json
import pickle

import pytest

from silo_state import Limits
from tests.support.views import calls, rows, seen, text


def line(agent, update, **dumping):
    params = {"sessionId": agent.session_id, "update": update}
    message = {"jsonrpc": "2.0", "method": "session/update", "params": params}
    return json.dumps(message, **dumping).encode()


def chunk(agent, words):
    update = {"sessionUpdate": "agent_message_chunk", "content": text(words)}
    return line(agent, update, ensure_ascii=False)


def call_with_input(agent, raw):
    update = {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "ls", "rawInput": "HERE"}
    return line(agent, update).replace(b'"HERE"', raw)


@pytest.mark.parametrize(
    "data",
    [
        b"Loading...",
        b"\xff\xfe\x00",
        b"42",
        b"[]",
        b"[1]",
        b"null",
        b'{"level": "info", "method": "GET", "id": 3}',
        b'{"jsonrpc": "2.0", "id": [1], "result": {}}',
        b'{"jsonrpc": "2.0", "id": true, "result": {}}',
        b'{"jsonrpc": "2.0", "method": "session/update", "params": []}',
        b'{"jsonrpc": "2.0", "method": "session/update", "params": {"update": {}}}',
        b'{"jsonrpc": "2.0", "method": "session/upd',
        b"[" * 200_000,
        b"9" * 50_000,
    ],
    ids=lambda data: repr(data[:40]),
)
def test_line_that_is_no_message_is_one_diagnostic(fake_agent, silo_store, data):
    diagnostics = seen(silo_store.on_diagnostic)
    fake_agent.say("One ")
    fake_agent.emit(data)
    fake_agent.say("two")
    assert rows(silo_store.snapshot) == ["agent: One two"]
    assert [each.kind for each in diagnostics] == ["skipped"]
    assert len(diagnostics[0].text) < 400


@pytest.mark.parametrize(
    "noise", [b"\x1b]0;title\x07", b"\x1b[2J\x1b[0m", b"\x1b]2;{a}\x1b\\", b"\xef\xbb\xbf", b" \r"]
)
def test_message_behind_terminal_noise_is_read(fake_agent, silo_store, noise):
    fake_agent.emit(noise + chunk(fake_agent, "Hi") + b"\r")
    assert rows(silo_store.snapshot) == ["agent: Hi"]


def test_invalid_utf8_costs_one_character(fake_agent, silo_store):
    fake_agent.emit(chunk(fake_agent, "a?b\u2028c").replace(b"?", b"\xff"))
    assert rows(silo_store.snapshot) == ["agent: a\ufffdb\u2028c"]


def test_batch_is_read_in_order_past_a_bad_member(fake_agent, silo_store):
    fake_agent.emit(b"[%b,7,%b]" % (chunk(fake_agent, "a"), chunk(fake_agent, "b")))
    assert rows(silo_store.snapshot) == ["agent: ab"]


@pytest.mark.parametrize("raw", [b"[" * 500 + b"]" * 500, b"[" + b"9" * 9_000 + b"]"])
def test_deep_nesting_or_a_huge_integer_costs_only_that_part(fake_agent, silo_store, raw):
    diagnostics = seen(silo_store.on_diagnostic)
    fake_agent.emit(call_with_input(fake_agent, raw))
    snapshot = silo_store.snapshot
    assert (calls(snapshot)[0].title, len(diagnostics)) == ("ls", 1)
    assert pickle.loads(pickle.dumps(snapshot)) == snapshot
    assert repr(snapshot)


@pytest.mark.parametrize(("nesting", "is_cut"), [(20, True), (200, False)])
def test_nesting_limit_is_adjustable(fake_agent, nesting, is_cut):
    store = fake_agent.connect(limits=Limits(nesting=nesting))
    fake_agent.emit(call_with_input(fake_agent, b"[" * 190 + b"]" * 190))
    assert ("None" in repr(calls(store.snapshot)[0].raw_input)) == is_cut
    assert pickle.loads(pickle.dumps(store.snapshot)) == store.snapshot


def test_numbers_that_json_lacks_leave_a_snapshot_equal_to_its_copy(fake_agent, silo_store):
    fake_agent.emit(call_with_input(fake_agent, b"[NaN, 1e999]"))
    assert calls(silo_store.snapshot)[0].raw_input == (None, None)


def test_wrong_type_costs_only_its_field(fake_agent, silo_store):
    diagnostics = seen(silo_store.on_diagnostic)
    locations = [7, {"path": "a", "line": "one"}]
    fake_agent.update("tool_call", toolCallId="t", title="ls", status=5, locations=locations)
    (call,) = calls(silo_store.snapshot)
    assert (call.title, call.status, call.locations[0].path) == ("ls", "pending", "a")
    assert len(diagnostics) == 3


def test_unreadable_response_fails_its_reply_and_does_not_hang_it(fake_agent, silo_store):
    reply = silo_store.prompt("Go")
    head = b'{"jsonrpc":"2.0","id":%d,"result":' % fake_agent.sent[-1]["id"]
    fake_agent.emit(head + b"[" * 200_000)
    assert reply.exception(timeout=0).code == -32700


def test_unreadable_request_is_still_answered(fake_agent, silo_store):
    fake_agent.emit(b'{"jsonrpc":"2.0","id":9,"method":"x","params":' + b"[" * 200_000)
    assert fake_agent.answer_to(9)["code"] == -32700


@pytest.mark.parametrize("outcome", [{"result": None}, {"result": 5}, {"error": "no"}, {}])
def test_odd_response_still_ends_the_turn(fake_agent, silo_store, outcome):
    reply = silo_store.prompt("Go")
    fake_agent.emit({"jsonrpc": "2.0", "id": fake_agent.sent[-1]["id"], **outcome})
    assert (reply.done(), silo_store.snapshot.status) == (True, "idle")


def test_updates_for_an_unknown_session_are_kept_within_a_bound(fake_agent):
    store = fake_agent.connect(limits=Limits(inbox_bytes=2_000))
    diagnostics = seen(store.on_diagnostic)
    for _ in range(100):
        fake_agent.say("x", worker="late")
    fake_agent.start_worker("late")
    assert 0 < len(store.snapshot.transcript_of("late")[0].text) < 20
    assert "no room" in diagnostics[-1].text
