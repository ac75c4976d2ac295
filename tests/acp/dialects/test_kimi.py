"""Kimi Code's swarms, and its notes to the model."""

import pytest

from tests.acp.dialects.vendor import ask
from tests.support.views import rows, text

SWARM = {"description": "Lint", "prompt_template": "Lint {{item}}", "items": ["a", "b", "c"]}
REMINDER = "<system-reminder>\nIt is Monday.\n</system-reminder>"
NOTIFICATION = '<notification id="task:one:completed">\nThe linter is done.\n</notification>'


def test_swarm_counts_a_worker_for_each_item(fake_agent, silo_store):
    fake_agent.update("tool_call", toolCallId="a", title="AgentSwarm", kind="other")
    fake_agent.update(
        "tool_call_update", toolCallId="a", title="Launching agent swarm: Lint", rawInput=SWARM
    )
    fake_agent.update("tool_call_update", toolCallId="a", status="completed")
    counts = silo_store.snapshot.delegation_counts
    assert (counts.dispatched, counts.handed_off, counts.outstanding) == (3, 0, None)


@pytest.mark.parametrize(("title", "dispatched"), [("AgentSwarm", 3), ("RenderPrompts", 0)])
def test_template_over_items_is_a_swarm_only_by_name(fake_agent, silo_store, title, dispatched):
    fake_agent.update("tool_call", toolCallId="a", title=title, rawInput=SWARM)
    assert silo_store.snapshot.delegation_counts.dispatched == dispatched


def test_reminder_is_not_added_to_the_users_words(fake_agent, silo_store):
    fake_agent.end_turn()
    for words in ("Lint ", "it.", REMINDER):
        fake_agent.update("user_message_chunk", content=text(words))
    assert rows(silo_store.snapshot)[-1].endswith("Lint it.")


def test_notification_makes_no_row_and_ends_the_agents_message(fake_agent, silo_store):
    fake_agent.say("Started.")
    fake_agent.update("user_message_chunk", content=text(NOTIFICATION))
    fake_agent.say("Finished.")
    assert rows(silo_store.snapshot) == ["user: Go", "agent: Started.", "agent: Finished."]


def test_user_who_quotes_a_reminder_is_shown(fake_agent, silo_store):
    fake_agent.say("Yes?")
    fake_agent.update("user_message_chunk", content=text(f"{REMINDER} What is this?"))
    assert rows(silo_store.snapshot)[-1] == f"user: {REMINDER} What is this?"


def test_agent_that_quotes_a_reminder_is_shown(fake_agent, silo_store):
    fake_agent.say(REMINDER)
    assert rows(silo_store.snapshot)[-1] == f"agent: {REMINDER}"


def test_request_that_cuts_a_command_short_is_shown_with_the_whole_one(fake_agent, silo_store):
    def content(words):
        return [{"type": "content", "content": text(words)}]

    fake_agent.update("tool_call", toolCallId="a", title="Bash", content=content('{"comm'))
    whole = content('{"command": "make all; make clean"}')
    fake_agent.update("tool_call_update", toolCallId="a", content=whole)
    ask(
        fake_agent,
        "session/request_permission",
        sessionId=silo_store.snapshot.session_id,
        toolCall={"toolCallId": "a", "content": content("Run make a…")},
        options=[{"optionId": "yes", "name": "Yes", "kind": "allow_once"}],
    )
    (request,) = silo_store.snapshot.permissions
    shown = [block.text for block in request.tool_call.content]
    assert shown == ["Run make a…", '{"command": "make all; make clean"}']
