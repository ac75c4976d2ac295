import threading
from pathlib import Path

import pytest

from silo_state import RecordingError, SessionStore, UsageError
from silo_state.testing import FakeAgent, Playback
from tests.support.views import end_state, rows

CASE = (
    Path(__file__).parents[1] / "store" / "journal" / "cases" / "permission-without-tool-call.jsonl"
)


def played_back(path):
    agent = Playback(path)
    with agent.connect() as store:
        agent.play()
        return store.snapshot


def test_fake_agent_starts_no_thread():
    before = set(threading.enumerate())
    FakeAgent().connect().prompt("Go")
    assert set(threading.enumerate()) <= before


def test_ending_a_turn_that_is_not_open_says_so(fake_agent, silo_store):
    with pytest.raises(UsageError, match="no session/prompt"):
        fake_agent.end_turn()


def test_playback_lets_the_ui_take_the_users_part():
    agent = Playback(CASE)
    store = agent.connect()
    while not store.snapshot.permissions:
        assert agent.step()
    store.answer_permission(store.snapshot.permissions[0].key, "no")
    agent.play()
    assert [each["result"]["outcome"]["optionId"] for each in agent.sent if "result" in each] == [
        "no"
    ]
    assert (rows(store.snapshot)[-1], agent.step()) == ("tool: pytest (completed)", False)


def test_playback_of_a_file_that_is_no_recording_raises():
    with pytest.raises(RecordingError):
        Playback(__file__)


def test_exception_in_a_subscriber_fails_the_test(pytester):
    pytester.makepyfile(
        """
        def test_broken(fake_agent, silo_store):
            silo_store.on_update.subscribe(lambda update: 1 / 0)
            fake_agent.say("Hi")

        def test_sound(fake_agent, silo_store):
            fake_agent.say("Hi")
        """
    )
    outcome = pytester.runpytest_subprocess("-p", "no:pytest-qt", "-p", "no:hypothesispytest")
    outcome.assert_outcomes(failed=1, passed=1)
    outcome.stdout.fnmatch_lines(["*ZeroDivisionError*"])


def test_fake_agent_comes_back_after_a_crash(fake_agent, silo_store):
    silo_store.prompt("One")
    fake_agent.crash()
    silo_store.reconnect(fake_agent).result()
    reply = silo_store.prompt("Two")
    fake_agent.end_turn()
    assert reply.done()


def test_playback_withdraws_a_request_as_a_replay_does(fake_agent, tmp_path):
    path = tmp_path / "talk.jsonl"
    with fake_agent.connect(journal=path):
        params = {"requestId": fake_agent.ask_permission("rm")}
        fake_agent.emit({"jsonrpc": "2.0", "method": "$/cancel_request", "params": params})
        played, replayed = played_back(path), end_state(path)
    assert (played.status, played.permissions) == (replayed.status, ()) == ("idle", ())


def test_playback_falls_back_to_version_1_as_a_replay_does(fake_agent, tmp_path):
    path = tmp_path / "talk.jsonl"
    fake_agent.refuse("initialize")
    with SessionStore(fake_agent, journal=path, protocol_version=2) as store:
        fake_agent.allow("initialize")
        store.ready.result()
        fake_agent.say("Hello.")
        store.pump()
        played, replayed = played_back(path), end_state(path)
    assert played.status == replayed.status == "idle"
    assert rows(played) == rows(replayed) == ["agent: Hello."]


def test_playback_has_the_recordings_folder_unless_given_another(tmp_path):
    journal = tmp_path / "talk.jsonl"
    FakeAgent().connect(journal=journal, cwd="/project").close()
    for options, folder in [({}, "/project"), ({"cwd": "/other"}, "/other")]:
        playback = Playback(journal)
        with playback.connect(**options) as store:
            playback.play()
            assert store.snapshot.cwd == folder


def test_fixture_fails_a_test_whose_script_is_misspelt(pytester):
    pytester.makepyfile("""
        def test_update(fake_agent, silo_store):
            fake_agent.update("sesion_info_update", title="Plans")

        def test_method(fake_agent, silo_store):
            fake_agent.refuse("session/set_config_options")

        def test_right(fake_agent, silo_store):
            fake_agent.refuse("session/set_config_option")
            fake_agent.hold("_acme/ask")
    """)
    pytester.runpytest_subprocess().assert_outcomes(failed=2, passed=1)


def test_new_session_never_gets_the_id_of_one_that_was_loaded(fake_agent):
    store = fake_agent.connect(session_id="session-1")
    store.new_session().result(0)
    assert store.snapshot.session_id == "session-2"
