"""An app's own reducers."""

import pytest

from silo_state import Connection, SessionStore, UsageError
from silo_state.testing import FakeAgent
from tests.state.shown import shown
from tests.support.views import end_state, seen, talk


def log(state, message):
    return (*(state or ()), message)


def notify(agent, method, **params):
    agent.emit({"jsonrpc": "2.0", "method": method, "params": params})


def methods(snapshot):
    return [(each.sender, each.method) for each in snapshot.extensions["log"]]


@pytest.fixture
def logged(fake_agent, tmp_path):
    """Whatever the test does, the journal must bring the extension's state back."""
    journal, extensions = tmp_path / "journal", {"log": log}
    handlers = {"_acme/ask": lambda _: {"a": 1}, "fs/read_text_file": lambda _: {"content": "Hid"}}
    store = fake_agent.connect(extensions=extensions, journal=journal, handlers=handlers)
    yield store
    assert shown(end_state(journal, extensions=extensions)) == shown(store.snapshot)
    store.close()
    with SessionStore(journal=journal, extensions=extensions) as reopened:
        assert reopened.snapshot.extensions == store.snapshot.extensions


def test_extension_gets_both_sides_and_a_response_names_its_request(fake_agent, logged):
    talk(fake_agent, logged)
    assert methods(logged.snapshot)[-3:] == [
        ("client", "session/prompt"),
        ("agent", "session/update"),
        ("agent", "session/prompt"),
    ]
    answer = logged.snapshot.extensions["log"][-1]
    assert answer.params["prompt"][0]["text"] == "Hi"
    assert (answer.result, answer.error) == ({"stopReason": "end_turn"}, None)


def test_extension_gets_a_vendors_messages_whole(fake_agent, logged):
    notify(fake_agent, "_acme/quota", left=3)
    notify(fake_agent, "_acme/hint", sessionId="session-1", hint="h")
    notify(fake_agent, "_acme/hint", sessionId="a stranger")
    fake_agent.request("_acme/ask", q=1)
    fake_agent.request("_acme/unknown")
    logged.connection.request("_acme/tell", {"sessionId": "session-1", "x": 2}).result()
    quota, hint, _, answer, _, refusal, _, told = logged.snapshot.extensions["log"][4:]
    assert (quota.params["left"], hint.params["hint"]) == (3, "h")
    assert (answer.sender, answer.params["q"], answer.result) == ("client", 1, {"a": 1})
    assert refusal.error.code == -32601
    assert (told.sender, told.params["x"]) == ("agent", 2)


def test_extension_hears_of_a_file_read_but_not_of_its_content(fake_agent, logged, tmp_path):
    fake_agent.request("fs/read_text_file", path="/a")
    assert methods(logged.snapshot)[-1] == ("client", "fs/read_text_file")
    assert "Hid" not in (tmp_path / "journal").read_text()


def test_state_starts_as_none_and_is_published_when_it_changes(fake_agent):
    def quota(state, message):
        return message.params["left"] if message.method == "_acme/quota" else state

    store = fake_agent.connect(extensions={"quota": quota})
    left = seen(store.select(lambda snapshot: snapshot.extensions["quota"]))
    for each in (3, 3, 2):
        notify(fake_agent, "_acme/quota", left=each)
    assert left == [None, 3, 2]


def test_reducer_that_raises_keeps_its_state_and_harms_no_other():
    def fussy(state, message):
        return 1 / message.params.get("n", 1)

    agent, errors = FakeAgent(), []
    store = agent.connect(
        extensions={"fussy": fussy, "log": log}, on_subscriber_error=errors.append
    )
    notify(agent, "_acme/n", n=2)
    notify(agent, "_acme/n", n=0)
    assert store.snapshot.extensions["fussy"] == 0.5
    assert methods(store.snapshot).count(("agent", "_acme/n")) == 2
    assert [type(each) for each in errors] == [ZeroDivisionError]


def test_extension_does_not_get_another_sessions_messages():
    agent = FakeAgent()
    with Connection(agent) as connection:
        store, other = SessionStore(connection, extensions={"log": log}), SessionStore(connection)
        other.ready.result()
        before = store.snapshot
        other.prompt("Hi")
        agent.say("Hello.")
        connection.pump()
        assert store.snapshot.extensions == before.extensions


def test_extension_that_is_no_function_is_refused():
    with pytest.raises(UsageError, match="function"):
        SessionStore(extensions={"acme": {}})


def test_state_that_refuses_to_be_compared_is_published(fake_agent):
    class Array:
        def __eq__(self, other):
            raise ValueError("The truth value of an array is ambiguous.")

    with fake_agent.connect(extensions={"samples": lambda state, message: Array()}) as store:
        before = store.snapshot.extensions["samples"]
        notify(fake_agent, "_vendor/sample", sessionId=fake_agent.session_id)
        assert store.snapshot.extensions["samples"] is not before
    assert store.snapshot.status == "closed"
