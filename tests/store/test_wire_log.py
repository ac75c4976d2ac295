"""The logger that gives each message."""

import json
import logging

import pytest

from silo_state.testing import FakeAgent
from tests.store.test_signing_in import KEY, key_method, needing_sign_in


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.DEBUG, "silo_state.wire")
    return caplog


def parts(log):
    return [each.split(" ", 2) for each in log.messages]


def signed_in():
    agent, store = needing_sign_in(key_method("openai"))
    agent.allow("session/new")
    store.authenticate("key", key=KEY).result()
    store.ready.result(5)
    return agent, store


def test_each_message_is_logged_in_order_with_its_direction(log):
    agent = FakeAgent()
    with agent.connect() as store:
        log.clear()
        store.prompt("Hello")
        agent.say("Hi\n\x1b[2J")
        agent.end_turn()
    logged = [(way, json.loads(text).get("method")) for _, way, text in parts(log)]
    assert logged[:3] == [("->", "session/prompt"), ("<-", "session/update"), ("<-", None)]
    assert all(each.isprintable() for each in log.messages)


def test_key_is_hidden_on_its_way_out_and_wherever_it_comes_back(log):
    agent, store = signed_in()
    agent.say(f"It is {KEY}.")
    agent.emit(f"not JSON, {KEY}".encode())
    assert KEY not in log.text
    for hidden in ('"apiKey":"[key]"', "It is [key].", "not JSON, [key]"):
        assert hidden in log.text
    assert KEY in store.snapshot.transcript[-1].text


def test_key_that_comes_a_letter_at_a_time_shows_only_its_first_three(log):
    agent, _ = signed_in()
    log.clear()
    for letter in f"{KEY} ok":
        agent.say(letter)
    said = [json.loads(text)["params"]["update"]["content"]["text"] for *_, text in parts(log)]
    assert "".join(said).replace("[key]", "") == f"{KEY[:3]} ok"


def test_servers_header_and_a_commands_variable_are_hidden(log):
    agent = FakeAgent()
    header = {"name": "Authorization", "value": "Bearer opensesame"}
    server = {"type": "http", "name": "docs", "url": "https://example.com", "headers": [header]}
    with agent.connect(mcp_servers=[server]):
        agent.request("terminal/create", command="ls", env=[{"name": "TOKEN", "value": "hunter22"}])
    assert "Authorization" in log.text
    assert "TOKEN" in log.text
    assert "opensesame" not in log.text
    assert "hunter22" not in log.text


def test_each_line_says_which_connection_it_is_of(log):
    one, other = FakeAgent(), FakeAgent()
    with one.connect(), other.connect():
        log.clear()
        for agent in (one, other, one):
            agent.say("Hi")
        first, second, third = (number for number, *_ in parts(log))
    assert first == third != second
