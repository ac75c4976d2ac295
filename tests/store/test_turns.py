import pytest

from silo_state import (
    AgentError,
    DisconnectedError,
    ImageBlock,
    ResourceLink,
    TextBlock,
    UsageError,
)
from silo_state.testing import FakeAgent
from tests.support.views import calls, rows, seen, text

QUEUEING = {"_meta": {"claudeCode": {"promptQueueing": True}}}


def prompts_sent(agent):
    return [each["prompt"][0]["text"] for each in agent.sent_params("session/prompt")]


def test_status_follows_a_turn(fake_agent, silo_store):
    statuses = seen(silo_store.on_status_changed)
    reply = silo_store.prompt("Go")
    fake_agent.ask_permission("rm")
    silo_store.answer_permission(silo_store.snapshot.permissions[0].key, "allow")
    fake_agent.end_turn()
    assert statuses == ["idle", "working", "waiting", "working", "idle"]
    assert reply.result() == silo_store.snapshot.turn


def test_turn_carries_its_token_usage(fake_agent, silo_store):
    reply = silo_store.prompt("Go")
    fake_agent.answer("session/prompt", {"stopReason": "refusal", "usage": {"totalTokens": 7}})
    assert (reply.result().stop_reason, reply.result().usage.total_tokens) == ("refusal", 7)


def test_prompt_takes_content_blocks(silo_store):
    blocks = (
        TextBlock(text="Look"),
        ImageBlock(data="AAAA", mime_type="image/png"),
        ResourceLink(uri="file:///a", name="a"),
    )
    silo_store.prompt(blocks)
    assert silo_store.snapshot.transcript[0].blocks == blocks


@pytest.mark.parametrize("prompt", [[], 3, [None], [{"text": "no type"}]])
def test_prompt_that_is_no_content_raises(silo_store, prompt):
    with pytest.raises(UsageError):
        silo_store.prompt(prompt)


def test_block_that_the_agent_does_not_take_raises():
    store = FakeAgent(capabilities={}).connect()
    with pytest.raises(UsageError, match="image"):
        store.prompt([ImageBlock(data="AAAA", mime_type="image/png")])


def test_prompt_before_ready_waits_for_it(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect()
    store.prompt("Early")
    assert (store.snapshot.status, rows(store.snapshot.queued_prompts)) == (
        "connecting",
        ["user: Early"],
    )
    fake_agent.answer("initialize")
    assert (prompts_sent(fake_agent), store.snapshot.queued_prompts) == (["Early"], ())


def test_prompt_during_a_turn_waits_its_turn(fake_agent, silo_store):
    first, second = silo_store.prompt("One"), silo_store.prompt("Two")
    assert prompts_sent(fake_agent) == ["One"]
    fake_agent.end_turn("max_tokens")
    assert prompts_sent(fake_agent) == ["One", "Two"]
    assert (first.result().stop_reason, second.done()) == ("max_tokens", False)


def test_prompt_goes_out_at_once_to_an_agent_that_queues():
    agent = FakeAgent(capabilities=QUEUEING)
    store = agent.connect()
    first, second = store.prompt("One"), store.prompt("Two")
    assert prompts_sent(agent) == ["One", "Two"]
    agent.end_turn()
    assert (first.done(), second.done(), store.snapshot.status) == (True, False, "working")
    agent.end_turn()
    assert (second.done(), store.snapshot.status) == (True, "idle")


def test_cancel_empties_the_queue_and_answers_every_request(fake_agent, silo_store):
    first, second = silo_store.prompt("One"), silo_store.prompt("Two")
    permission, question = fake_agent.ask_permission("rm"), fake_agent.ask_question("Why?", {})
    silo_store.cancel()
    assert (first.result().stop_reason, second.result().stop_reason) == ("cancelled", "cancelled")
    assert prompts_sent(fake_agent) == ["One"]
    assert fake_agent.answer_to(permission) == {"outcome": {"outcome": "cancelled"}}
    assert fake_agent.answer_to(question) == {"action": "cancel"}
    assert silo_store.snapshot.status == "idle"


def test_failed_turn_fails_its_reply_and_the_session_goes_on(fake_agent, silo_store):
    reply = silo_store.prompt("Go")
    fake_agent.fail_turn("Overloaded", code=400)
    with pytest.raises(AgentError, match="Overloaded"):
        reply.result()
    assert (silo_store.snapshot.status, silo_store.snapshot.turn.error.code) == ("idle", 400)


def test_late_update_lands_on_a_call_that_has_stopped_running(fake_agent, silo_store):
    silo_store.prompt("Go")
    call = fake_agent.run_tool("make", status="in_progress")
    assert calls(silo_store.snapshot)[0].running
    fake_agent.end_turn()
    fake_agent.finish_tool(call, "in_progress")
    assert not calls(silo_store.snapshot)[0].running
    fake_agent.finish_tool(call)
    assert rows(silo_store.snapshot) == ["user: Go", "tool: make (completed)"]


def test_crash_in_mid_turn_ends_all_that_was_open(fake_agent, silo_store):
    replies = [silo_store.prompt("One"), silo_store.prompt("Two")]
    fake_agent.run_tool("make", status="in_progress")
    fake_agent.start_worker("a")
    fake_agent.ask_permission("rm")
    key = silo_store.snapshot.permissions[0].key
    fake_agent.crash("Out of memory")

    snapshot = silo_store.snapshot
    assert all(isinstance(each.exception(), DisconnectedError) for each in replies)
    assert (snapshot.status, str(snapshot.error)) == ("disconnected", "Out of memory")
    assert (snapshot.permissions, snapshot.queued_prompts, snapshot.turn.open) == ((), (), False)
    assert snapshot.delegations["a"].state == "disconnected"
    assert not any(call.running for call in calls(snapshot))
    assert silo_store.answer_permission(key, "allow") is False
    with pytest.raises(DisconnectedError, match="Out of memory"):
        silo_store.prompt("Anyone?").result()


def test_response_is_not_handled_ahead_of_the_updates_before_it(fake_agent, silo_store):
    reply = silo_store.prompt("Go")
    shown = []
    reply.add_done_callback(lambda _: shown.extend(rows(silo_store.snapshot)))
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Hi"}}
    params = {"sessionId": fake_agent.session_id, "update": update}
    fake_agent.emit(
        [
            {"jsonrpc": "2.0", "method": "session/update", "params": params},
            {"jsonrpc": "2.0", "id": fake_agent.sent[-1]["id"], "result": {"stopReason": "x"}},
        ]
    )
    assert shown == ["user: Go", "agent: Hi"]


@pytest.mark.parametrize(
    "echo",
    [
        ["See \U0001f600"],
        [" See", "\ud83d", "\ude00\n"],
        ["See \U0001f600", "[@a](file:///a)"],
    ],
)
@pytest.mark.parametrize("is_late", [False, True])
def test_echoed_prompt_shows_once(fake_agent, silo_store, echo, is_late):
    silo_store.prompt(["See \U0001f600", ResourceLink(uri="file:///a", name="a")])
    if is_late:
        fake_agent.end_turn()
    for words in [*echo, "Something else"]:
        fake_agent.update("user_message_chunk", content=text(words))
    assert rows(silo_store.snapshot) == ["user: See \U0001f600", "user: Something else"]


def test_signing_in_does_not_send_what_followed_the_refused_prompt(fake_agent, silo_store):
    silo_store.prompt("One")
    silo_store.prompt("Two")
    fake_agent.fail_turn("Sign in", code=-32000)
    assert silo_store.snapshot.status == "needs_auth"
    assert len(fake_agent.sent_params("session/prompt")) == 1
    silo_store.authenticate("sign-in").result()
    assert prompts_sent(fake_agent) == ["One"]
    assert [each.text for each in silo_store.snapshot.held_prompts] == ["Two"]


def test_each_queued_prompt_is_shown_until_it_is_sent(fake_agent, silo_store):
    for words in ("One", "Two", "Three"):
        silo_store.prompt(words)
    assert rows(silo_store.snapshot.queued_prompts) == ["user: Two", "user: Three"]
    fake_agent.end_turn()
    assert rows(silo_store.snapshot.queued_prompts) == ["user: Three"]


def test_call_stops_running_when_it_finishes_in_mid_turn(fake_agent, silo_store):
    silo_store.prompt("Go")
    call = fake_agent.run_tool("make", status="in_progress")
    assert silo_store.snapshot.transcript[-1].running
    fake_agent.finish_tool(call)
    assert not silo_store.snapshot.transcript[-1].running


def test_turn_is_open_from_its_prompt_to_its_end(fake_agent, silo_store):
    silo_store.prompt("Go")
    assert silo_store.snapshot.turn.open
    fake_agent.end_turn()
    assert not silo_store.snapshot.turn.open


def test_call_announced_twice_in_a_turn_has_one_row(fake_agent, silo_store):
    silo_store.prompt("Go")
    for _ in range(2):
        fake_agent.update("tool_call", toolCallId="t", title="ls", status="completed")
    assert rows(silo_store.snapshot) == ["user: Go", "tool: ls (completed)"]


@pytest.mark.parametrize(("is_stopped", "reason"), [(True, "cancelled"), (False, None)])
def test_cancelled_request_is_a_stop_only_if_the_app_asked(fake_agent, is_stopped, reason):
    fake_agent.hold("session/cancel")
    store = fake_agent.connect()
    store.prompt("Go")
    if is_stopped:
        store.cancel()
    fake_agent.fail_turn("Request cancelled", -32800)
    turn = store.snapshot.turn
    assert (turn.stop_reason, turn.error is None) == (reason, is_stopped)
