"""A replay that only leaves rows out does not replace the history, and nothing shows twice."""

import pytest

from silo_state import changed_files, compact
from silo_state.testing import FakeAgent
from tests.state.shown import shown
from tests.support.views import Mirror, calls, end_state, rows, text

LOAD = "session/load"


@pytest.fixture
def agent():
    return FakeAgent(capabilities={"loadSession": True})


@pytest.fixture
def store(agent):
    with agent.connect() as store:
        yield store


def converse(agent, store, *turns):
    for question, answer in turns:
        store.prompt(question)
        agent.say(answer)
        agent.end_turn()


def retell(agent, *turns):
    for question, answer in turns:
        agent.update("user_message_chunk", content=text(question))
        agent.say(answer)


def reconnect(agent, store):
    agent.crash()
    agent.hold(LOAD)
    store.reconnect()
    agent.drive(store)


def numbered(numbers):
    return [(f"Q{number}", f"A{number}") for number in numbers]


def as_rows(turns):
    return [row for question, answer in turns for row in (f"user: {question}", f"agent: {answer}")]


def rows_of_turns(snapshot):
    return [rows(snapshot.transcript[t.first_row : t.end_row]) for t in snapshot.turns]


@pytest.mark.parametrize("replayed", [[3], [2, 3], [0], [0, 3], [1, 2], [0, 1, 2, 3]])
def test_each_turn_shows_once_whichever_are_replayed(agent, store, replayed):
    view = Mirror(store.on_transcript_changed)
    converse(agent, store, *numbered(range(4)))
    whole = numbered(range(4))
    for _ in range(2):
        reconnect(agent, store)
        retell(agent, *numbered(replayed))
        agent.answer(LOAD)
        assert rows(store.snapshot) == rows(view) == as_rows(whole)
        assert rows_of_turns(store.snapshot) == [as_rows([turn]) for turn in whole]
    converse(agent, store, ("Q1", "A1"))
    assert rows(store.snapshot) == as_rows([*whole, ("Q1", "A1")])


@pytest.mark.parametrize("news", [[("Q2", "A2"), ("Q9", "A0")], [("Q2", "A2, and more")]])
def test_replay_with_news_replaces_the_history(agent, store, news):
    converse(agent, store, *numbered(range(3)))
    reconnect(agent, store)
    retell(agent, *news)
    agent.answer(LOAD)
    assert rows(store.snapshot) == as_rows(news)


def test_end_of_a_call_that_a_crash_cut_off_is_news(agent, store):
    store.prompt("Go")
    agent.update("agent_thought_chunk", content=text("Hm"))
    agent.say("I will.")
    agent.update("tool_call", toolCallId="c", title="make", status="in_progress")
    reconnect(agent, store)
    retell(agent, ("Go", "I will."))
    agent.update("tool_call", toolCallId="c", title="make", status="completed")
    agent.answer(LOAD)
    assert [call.status for call in calls(store.snapshot)] == ["completed"]


def test_cancelled_call_stays(agent, store):
    store.prompt("Make a marker.")
    agent.say("I will.")
    agent.run_tool("touch marker", status="pending")
    store.cancel()
    agent.drive(store)
    converse(agent, store, ("Be brief.", "Yes."))
    before = store.snapshot
    reconnect(agent, store)
    retell(agent, ("Make a marker.", "I will."), ("Be brief.", "Yes."))
    agent.answer(LOAD)
    assert rows_of_turns(store.snapshot) == rows_of_turns(before)
    assert calls(store.snapshot) == calls(before)


def test_call_under_another_id_and_joined_messages_are_not_doubled(agent, store):
    store.prompt("Go")
    agent.update("agent_thought_chunk", content=text("Hm"))
    agent.run_tool("rm", status="failed")
    agent.run_tool("ls")
    agent.say("One.", message_id="1")
    agent.say("Two.", message_id="2")
    agent.end_turn()
    reconnect(agent, store)
    agent.update("user_message_chunk", content=text("Go"))
    agent.run_tool("ls")
    agent.say("One. Two.")
    agent.answer(LOAD)
    assert rows(store.snapshot) == [
        *("user: Go", "thought: Hm", "tool: rm (failed)", "tool: ls (completed)"),
        *("agent: One.", "agent: Two."),
    ]


def test_prompts_that_the_agent_queued_are_not_doubled():
    queues = {"loadSession": True, "_meta": {"claudeCode": {"promptQueueing": True}}}
    agent = FakeAgent(capabilities=queues)
    store = agent.connect()
    store.prompt("Q0")
    store.prompt("Q1")
    for answer in ("A0", "A1"):
        agent.say(answer, message_id=answer)
        agent.end_turn()
    reconnect(agent, store)
    retell(agent, *numbered([0, 1]))
    agent.answer(LOAD)
    assert rows(store.snapshot) == as_rows(numbered([0, 1]))


def test_earlier_sessions_rows_stay_though_they_are_alike(agent, store):
    converse(agent, store, ("Hi", "Hello."))
    store.new_session().result()
    converse(agent, store, ("Hi", "Hello."))
    for _ in range(2):
        reconnect(agent, store)
        retell(agent, ("Hi", "Hello."))
        agent.answer(LOAD)
        assert rows(store.snapshot) == as_rows([("Hi", "Hello.")] * 2)


def test_omitted_turn_keeps_its_workers_and_its_edits(agent, store):
    store.prompt("Survey")
    agent.start_worker("w")
    agent.say("Scanned.", worker="w")
    agent.finish_worker("w")
    agent.update("tool_call", toolCallId="t", rawInput={"subagent_type": "x", "prompt": "Look"})
    diff = {"type": "diff", "path": "/a.txt", "oldText": "a", "newText": "b"}
    agent.update("tool_call", toolCallId="e", kind="edit", status="completed", content=[diff])
    agent.end_turn()
    converse(agent, store, *numbered([1]))
    before = store.snapshot
    reconnect(agent, store)
    retell(agent, *numbered([1]))
    agent.answer(LOAD)
    after = store.snapshot
    assert rows(after.transcript_of("w")) == ["agent: Scanned."]
    assert (after.delegations, after.turns) == (before.delegations, before.turns)
    assert after.delegation_counts == before.delegation_counts
    assert after.delegation_counts.dispatched == 2
    assert [each.path for each in changed_files(after)] == ["/a.txt"]


@pytest.mark.parametrize("early", range(1, 6))
def test_replay_that_goes_on_after_the_answer_doubles_nothing(agent, store, early):
    def call(name):
        return lambda: agent.update("tool_call", toolCallId=name, title=name, status="completed")

    def prompt(words):
        return lambda: agent.update("user_message_chunk", content=text(words))

    steps = [prompt("Q0"), call("ls"), lambda: agent.say("A0")]
    steps += [prompt("Q1"), call("rm"), lambda: agent.say("A1")]
    for question, turn in (("Q0", steps[1:3]), ("Q1", steps[4:])):
        store.prompt(question)
        for step in turn:
            step()
        agent.end_turn()
    before = rows(store.snapshot)
    reconnect(agent, store)
    for step in [*steps[:early], lambda: agent.answer(LOAD), *steps[early:]]:
        step()
    assert rows(store.snapshot) == before


def test_compaction_drops_earlier_short_replays_and_keeps_the_rows(agent, tmp_path):
    journal = tmp_path / "journal"
    with agent.connect(journal=journal) as store:
        converse(agent, store, *numbered(range(3)))
        for _ in range(3):
            reconnect(agent, store)
            retell(agent, *numbered([1, 2]))
            agent.answer(LOAD)
    compact(journal)
    assert shown(end_state(journal)) == shown(store.snapshot)
    assert rows(end_state(journal)) == as_rows(numbered(range(3)))
    assert journal.read_text().count('"A2"') == 2
