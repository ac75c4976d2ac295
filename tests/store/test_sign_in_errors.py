"""Agents use the sign-in code, -32000, for other errors too."""

import pytest

from silo_state import replay


@pytest.mark.parametrize(
    "message",
    [
        "Rate limit exceeded",
        "Quota exceeded for this API key",
        "Session abc not found",
        "Internal error",
        "Prompt is too long: 200401 tokens",
        "Unknown author",
    ],
)
def test_other_error_fails_only_the_turn(fake_agent, silo_store, message):
    silo_store.prompt("Go")
    fake_agent.fail_turn(message, -32000)
    assert (silo_store.snapshot.status, silo_store.snapshot.turn.error.message) == ("idle", message)
    silo_store.prompt("Again")
    assert len(fake_agent.sent_params("session/prompt")) == 2


@pytest.mark.parametrize(
    "message",
    [
        "Authentication required",
        "Not logged in",
        "Please run /login",
        "Please log in",
        "Sign in to continue",
        "401 Unauthorized",
        "Invalid API key",
        "Your token has expired",
    ],
)
def test_error_about_signing_in_asks_for_it(fake_agent, silo_store, message):
    silo_store.prompt("Go")
    fake_agent.fail_turn(message, -32000)
    assert silo_store.snapshot.status == "needs_auth"


def test_agent_that_advertises_no_method_can_still_ask_for_sign_in(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect()
    fake_agent.answer("initialize", {"protocolVersion": 1, "authMethods": []})
    store.prompt("Go")
    fake_agent.fail_turn("Authentication required", -32000)
    assert store.snapshot.status == "needs_auth"


def test_unclear_error_on_opening_asks_for_sign_in(fake_agent):
    fake_agent.refuse("session/new", "No", -32000)
    assert fake_agent.connect().snapshot.status == "needs_auth"


def fail_internally(agent, method, data):
    call = next(each for each in agent.sent if each.get("method") == method)
    error = {"code": -32603, "message": "Internal error", "data": data}
    agent.emit({"jsonrpc": "2.0", "id": call["id"], "error": error})


@pytest.mark.parametrize(
    ("data", "status"),
    [
        ({"message": "The login has lapsed. Sign in again."}, "needs_auth"),
        ({"message": "The token was revoked.", "kind": "unauthorized"}, "needs_auth"),
        ({"message": "Cannot read login.py"}, "idle"),
        ({"message": "git push: authentication failed (401)"}, "idle"),
        ({"message": "MCP server tracker: sign in again"}, "idle"),
        ({"message": "Usage limit reached. Log in again tomorrow."}, "idle"),
    ],
)
def test_internal_error_gives_its_reason_and_only_a_demand_asks_for_sign_in(
    fake_agent, silo_store, data, status
):
    silo_store.prompt("Go")
    fail_internally(fake_agent, "session/prompt", data)
    snapshot = silo_store.snapshot
    assert (snapshot.status, snapshot.turn.error.detail) == (status, data["message"])


@pytest.mark.parametrize("method", ["session/new", "session/prompt"])
def test_journal_keeps_the_demand_in_an_internal_error(fake_agent, tmp_path, method):
    fake_agent.hold(method)
    with fake_agent.connect(journal=tmp_path / "journal") as store:
        store.prompt("Go")
        fail_internally(fake_agent, method, {"message": "Sign in again."})
        *_, last = replay(tmp_path / "journal")
        assert store.snapshot.status == last.status == "needs_auth"
        assert last.error.detail == ("Sign in again." if method == "session/prompt" else None)
