"""Every turn, its answer, and changing what waits for one."""

from silo_state.testing import FakeAgent
from tests.state.shown import shown
from tests.support.views import end_state, rows, talk, text


def rows_of_turns(snapshot):
    return [rows(snapshot.transcript[t.first_row : t.end_row]) for t in snapshot.turns]


def test_failed_turn_keeps_its_error_and_rows(fake_agent, silo_store):
    silo_store.prompt("One")
    fake_agent.say("Half")
    fake_agent.fail_turn("Overloaded")
    silo_store.prompt("Two")
    fake_agent.say("So far")
    last = silo_store.snapshot
    assert [str(turn.error) for turn in last.turns] == ["Overloaded", "None"]
    assert rows_of_turns(last) == [["user: One", "agent: Half"], ["user: Two", "agent: So far"]]
    assert last.turns[-1] is last.turn


def test_answer_is_the_agents_messages(fake_agent, silo_store):
    talk(fake_agent, silo_store)
    reply = silo_store.prompt("Go")
    fake_agent.update("agent_thought_chunk", content=text("Hm"))
    for piece in ("a" * 500, "b" * 500, "c"):
        fake_agent.say(piece)
    fake_agent.run_tool("Read")
    for piece in ("d" * 500, "e"):
        fake_agent.say(piece)
    fake_agent.end_turn()
    assert reply.result().text == "a" * 500 + "b" * 500 + "c\n\n" + "d" * 500 + "e"


def test_prompts_that_the_agent_queues_each_get_their_own_answer():
    agent = FakeAgent(capabilities={"_meta": {"claudeCode": {"promptQueueing": True}}})
    store = agent.connect()
    replies = [store.prompt("One"), store.prompt("Two")]
    for answer in ("First", "Second"):
        agent.say(answer, message_id=answer)
        agent.end_turn()
    assert [reply.result().text for reply in replies] == ["First", "Second"]


def test_turn_has_no_rows_after_a_replay_and_gets_them_back_if_that_breaks_off(
    fake_agent, silo_store
):
    talk(fake_agent, silo_store)
    fake_agent.hold("session/load")
    silo_store.load_session()
    fake_agent.update("user_message_chunk", content=text("Hi"))
    assert rows_of_turns(silo_store.snapshot) == [[]]
    fake_agent.crash()
    assert rows_of_turns(silo_store.snapshot) == [["user: Hi", "agent: Hello."]]


def test_queued_prompt_can_be_withdrawn_or_replaced_until_it_is_sent(fake_agent, tmp_path):
    store = fake_agent.connect(journal=tmp_path / "journal")
    _, dropped, _, _ = map(store.prompt, ["One", "Two", "Three", "Four"])
    two, three, _ = (each.key for each in store.snapshot.queued_prompts)
    assert store.withdraw_prompt(two)
    assert store.replace_prompt(three, "Drei")
    assert dropped.result().stop_reason == "cancelled"
    assert rows(store.snapshot.queued_prompts) == ["user: Drei", "user: Four"]
    assert shown(end_state(tmp_path / "journal")) == shown(store.snapshot)
    fake_agent.end_turn()
    assert fake_agent.sent_params("session/prompt")[-1]["prompt"] == [text("Drei")]
    assert not store.withdraw_prompt(three)
    assert not store.replace_prompt(three, "Too late")


def test_dismissing_one_permission_leaves_the_other_and_the_turn(fake_agent, silo_store):
    silo_store.prompt("Go")
    first, second = fake_agent.ask_permission("A"), fake_agent.ask_permission("B")
    key = silo_store.snapshot.permissions[0].key
    assert silo_store.dismiss_permission(key)
    assert not silo_store.dismiss_permission(key)
    assert fake_agent.answer_to(first) == {"outcome": {"outcome": "cancelled"}}
    assert fake_agent.answer_to(second) is None
    assert not silo_store.snapshot.turn.cancel_requested
