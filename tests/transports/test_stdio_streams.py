"""What crosses the pipes."""

import pytest

from silo_state import StdioTransport
from tests.support.views import seen
from tests.transports.far_ends import TINY_AGENT, program
from tests.transports.waiting import PATIENCE, failure_to_open, pump_until, said


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("a\u2028b\u2029c\x85d".encode(), "a\u2028b\u2029c\x85d"),
        (b'a",\r"padding":"b', "a"),
        (b"a\xff\xc3b", "a\ufffd\ufffdb"),
    ],
    ids=["unicode line breaks", "CR", "invalid UTF-8"],
)
def test_only_lf_ends_a_message(store_on, data, text):
    store = store_on(StdioTransport(TINY_AGENT))

    store.prompt(f"say_bytes {data.hex()}").result(PATIENCE)

    assert said(store.snapshot) == [text]


def test_crlf_and_blank_lines_are_harmless(store_on):
    store = store_on(
        StdioTransport(["sh", "-c", r'"$@" | sed -u "s/$/\r\n\r\n/"', "sh", *TINY_AGENT])
    )
    diagnostics = seen(store.on_diagnostic)

    store.prompt("Hello").result(PATIENCE)

    assert (said(store.snapshot), diagnostics) == (["Hello"], [])


def test_prompt_larger_than_the_pipe_arrives_whole(store_on):
    store = store_on(StdioTransport(TINY_AGENT))

    store.prompt("p" * 2**20).result(PATIENCE)

    assert said(store.snapshot) == ["p" * 2**20]


def test_commands_return_while_the_pipe_is_full(store_on):
    store = store_on(StdioTransport(TINY_AGENT))
    store.prompt("stall")
    pump_until(store, said)

    replies = [store.connection.request("_fill", {"padding": "x" * 2**20}) for _ in range(4)]
    store.cancel()

    assert store.snapshot.turn.cancel_requested
    assert not any(reply.done() for reply in replies)


def test_stderr_comes_as_diagnostics_line_by_line(store_on):
    stderr = r'b"one\r\ntw\xff\n" + b"<" + b"x" * 100_000 + b">\nunfinished"'
    store = store_on(StdioTransport(program(f"import sys; sys.stderr.buffer.write({stderr})")))
    diagnostics = seen(store.on_diagnostic)

    failure_to_open(store)

    assert {each.kind for each in diagnostics} == {"log"}
    shortened = f"<{'x' * 199} ... {'x' * 199}>"
    assert list(map(str, diagnostics)) == ["one", "tw\ufffd", shortened, "unfinished"]


@pytest.mark.parametrize(("size", "ending"), [(4, "code 1: …6789"), (0, "code 1.")])
def test_stderr_tail_is_adjustable(store_on, size, ending):
    command = program("import os; os.write(2, b'0123456789'); os._exit(1)")

    reason = failure_to_open(store_on(StdioTransport(command, stderr_tail_bytes=size)))

    assert reason.endswith(ending)


def test_message_past_a_tiny_limit_is_dropped_too(store_on):
    store = store_on(StdioTransport(TINY_AGENT, max_message_bytes=100))

    store.prompt("Hello").result(PATIENCE)

    assert said(store.snapshot) == []


def test_answer_past_the_limit_fails_its_reply_and_the_connection_lives(store_on):
    store = store_on(StdioTransport(TINY_AGENT, max_message_bytes=2**20))

    error = store.prompt("answer_mebibytes 1").exception(PATIENCE)

    assert "too large" in str(error)
    assert store.prompt("Hello").result(PATIENCE).stop_reason == "end_turn"
