"""Chunks that arrive together give the rows that they would give one at a time."""

import json

import pytest

from tests.support.views import rows, text


def chunk(agent, words):
    update = {"sessionUpdate": "agent_message_chunk", "content": text(words)}
    params = {"sessionId": agent.session_id, "update": update}
    return {"jsonrpc": "2.0", "method": "session/update", "params": params}


@pytest.mark.parametrize("blank", ["", " ", "\n"])
def test_blank_chunks_before_a_message_are_no_part_of_it(fake_agent, silo_store, blank):
    fake_agent.emit([chunk(fake_agent, each) for each in (blank, "\n", "Hello", " ", "there")])
    assert rows(silo_store.snapshot) == ["agent: Hello there"]


def test_blank_chunk_starts_no_message_though_it_is_like_the_last_ones(fake_agent, silo_store):
    for words in ("One", " two", " three"):
        fake_agent.update("agent_message_chunk", content=text(words))
    fake_agent.run_tool("Read")
    for words in ("\n", "\n", "Four", " five", " six"):
        fake_agent.update("agent_message_chunk", content=text(words))
    messages = [row for row in rows(silo_store.snapshot) if row.startswith("agent")]
    assert messages == ["agent: One two three", "agent: Four five six"]


@pytest.mark.parametrize(
    ("literal", "shown"),
    [(b"12", ""), (b'"a", "type": "x"', ""), (b'"\xff"', "\ufffd"), (b'"\\u00e9"', "é")],
)
def test_joined_line_reads_as_it_would_alone(fake_agent, silo_store, literal, shown):
    line = json.dumps(chunk(fake_agent, "x")).encode()
    for each in (line, line, line, line.replace(b'"x"', literal)):
        fake_agent.emit(each)
    assert rows(silo_store.snapshot) == [f"agent: xxx{shown}"]
