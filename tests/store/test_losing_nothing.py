"""What a close, a crash, Ctrl-C or a deleted journal must not take with it."""

import shutil
import signal

import pytest

from silo_state import Connection, DisconnectedError, SessionStore
from silo_state.testing import FakeAgent
from tests.support.views import end_state, rows, seen, talk


@pytest.fixture
def journal(tmp_path):
    (tmp_path / "history").mkdir()
    return tmp_path / "history" / "talk.jsonl"


def held(store):
    return [each.text for each in store.snapshot.held_prompts]


def prompts_sent(agent):
    return [each["prompt"][0]["text"] for each in agent.sent_params("session/prompt")]


@pytest.mark.parametrize("ending", ["close", "crash", "kill"])
def test_queued_prompt_survives_a_restart_and_is_not_sent(journal, tmp_path, ending):
    agent, copy = FakeAgent(), tmp_path / "copy.jsonl"
    with agent.connect(journal=journal) as store:
        store.prompt("First")
        reply = store.prompt("Second")
        if ending == "crash":
            agent.crash()
        shutil.copy(journal, copy)
    assert isinstance(reply.exception(), DisconnectedError)

    agent = FakeAgent()
    with agent.connect(journal=copy if ending == "kill" else journal) as store:
        store.prompt("Third")
        store.prompt("Fourth")
        agent.end_turn()
        assert (held(store), prompts_sent(agent)) == (["Second"], ["Third", "Fourth"])


def test_held_prompt_can_be_changed_and_withdrawn(fake_agent, journal):
    store = fake_agent.connect(journal=journal)
    store.prompt("First")
    store.prompt("Second")
    store.reconnect().result()
    [prompt] = store.snapshot.held_prompts
    assert store.replace_prompt(prompt.key, "Better")
    assert held(store) == ["Better"] == [each.text for each in end_state(journal).held_prompts]
    assert store.withdraw_prompt(prompt.key)
    assert (held(store), prompts_sent(fake_agent)) == ([], ["First"])


def test_prompt_that_waited_for_a_session_which_was_refused_is_held(fake_agent):
    fake_agent.refuse("session/new", "No room")
    with SessionStore(fake_agent) as store:
        assert store.prompt("Hello").exception(timeout=5)
        assert (held(store), store.snapshot.queued_prompts) == (["Hello"], ())


@pytest.mark.parametrize("ending", ["close", "reconnect", "leave"])
def test_answer_that_has_arrived_is_kept_with_no_pump(fake_agent, journal, ending):
    with Connection(fake_agent) as connection:
        store = SessionStore(connection, journal=journal)
        store.ready.result(timeout=5)
        reply = store.prompt("What is it?")
        store.prompt("And then?")
        fake_agent.say("Forty-two.")
        fake_agent.end_turn()
        {"close": connection.close, "reconnect": store.reconnect, "leave": store.close}[ending]()
    assert (reply.result().text, reply.result().stop_reason) == ("Forty-two.", "end_turn")
    assert end_state(journal).turns[0].text == "Forty-two."
    assert (held(store), prompts_sent(fake_agent)) == (["And then?"], ["What is it?"])


def test_closing_starts_nothing_that_the_agent_had_only_just_asked_for(fake_agent):
    started = []
    with SessionStore(fake_agent, handlers={"terminal/create": started.append}) as store:
        store.ready.result(timeout=5)
        asked = fake_agent.request("terminal/create", command="make")
    assert (started, fake_agent.answer_to(asked)["code"]) == ([], -32800)


def test_ctrl_c_waits_for_the_message_in_hand(fake_agent, journal):
    def interrupt(state, message):
        if "two" in str(message.params):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with SessionStore(fake_agent, journal=journal, extensions={"stop": interrupt}) as store:
            store.ready.result(timeout=5)
            snapshots = seen(store.on_snapshot_changed)
            for word in ("one ", "two ", "three"):
                fake_agent.say(word)
            with pytest.raises(KeyboardInterrupt):
                store.pump()
            assert rows(end_state(journal)) == ["agent: one two "]
            store.pump()
            assert rows(snapshots[-1]) == rows(end_state(journal)) == ["agent: one two three"]
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


def test_subscribers_after_an_interrupted_one_are_told_by_the_next_pump(fake_agent):
    def interrupt(title):
        if title:
            raise KeyboardInterrupt

    with SessionStore(fake_agent) as store:
        store.ready.result(timeout=5)
        store.select(lambda now: now.title).subscribe(interrupt)
        titles = seen(store.select(lambda now: now.title))
        fake_agent.update("session_info_update", title="New")
        with pytest.raises(KeyboardInterrupt):
            store.pump()
        store.pump()
        assert titles == [None, "New"]


posix_only = pytest.mark.skipif("os.name != 'posix'", reason="An open file cannot be deleted.")


@posix_only
def test_deleted_journal_comes_back_whole_when_the_conversation_goes_on(fake_agent, journal):
    store = fake_agent.connect(journal=journal)
    diagnostics = seen(store.on_diagnostic)
    talk(fake_agent, store)
    shutil.rmtree(journal.parent)
    talk(fake_agent, store)
    assert end_state(journal) == store.snapshot
    assert [each.kind for each in diagnostics] == ["journal"]


@posix_only
def test_file_that_took_the_journals_name_is_left_alone(fake_agent, journal):
    store = fake_agent.connect(journal=journal)
    journal.unlink()
    journal.write_text("Mine")
    talk(fake_agent, store)
    assert journal.read_text() == "Mine"
    assert end_state(journal.with_name("talk-2.jsonl")) == store.snapshot


@posix_only
def test_journal_that_is_deleted_just_before_closing_stays_deleted(fake_agent, journal):
    with fake_agent.connect(journal=journal) as store:
        store.prompt("Hello")
        journal.unlink()
    assert not journal.exists()
