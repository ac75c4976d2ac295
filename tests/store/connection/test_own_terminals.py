"""What a handler needs in order to run terminals itself."""

import threading

import pytest

from silo_state import Connection, SessionStore
from silo_state.testing import FakeAgent
from tests.state.shown import shown
from tests.support.views import calls, end_state

SHOWN = [{"type": "terminal", "terminalId": "t"}]


def asked(agent, **options):
    requests = []
    store = agent.connect(handlers={"terminal/create": requests.append}, **options)
    agent.request("terminal/create", command="make")
    return store, requests[0]


def test_reports_from_a_thread_show_in_the_call_and_come_back_from_the_journal(
    fake_agent, tmp_path
):
    store, request = asked(fake_agent, cwd="/project", journal=tmp_path / "journal")
    request.report_terminal("t", "one\n", command="make")
    fake_agent.update("tool_call", toolCallId="c", content=SHOWN)
    thread = threading.Thread(target=lambda: request.report_terminal("t", "two\n", exit_code=2))
    thread.start()
    thread.join()
    store.pump()
    (terminal,) = calls(store.snapshot)[0].content
    assert (terminal.command, terminal.output, terminal.exit_code) == ("make", "one\ntwo\n", 2)
    assert terminal.exited
    assert request.cwd == "/project"
    assert shown(end_state(tmp_path / "journal")) == shown(store.snapshot)


@pytest.mark.parametrize(
    "end",
    [
        lambda agent, store: agent.crash(),
        lambda agent, store: store.close(),
        lambda agent, store: store.close_session().result(),
        lambda agent, store: store.reconnect(agent),
    ],
)
def test_cleanup_runs_once_however_the_session_ends_and_can_still_report(fake_agent, end):
    store, request = asked(fake_agent)
    fake_agent.update("tool_call", toolCallId="c", content=SHOWN)
    request.add_cleanup(lambda: request.report_terminal("t", "x", signal="SIGKILL"))
    end(fake_agent, store)
    store.close()
    (terminal,) = calls(store.snapshot)[0].content
    assert (terminal.output, terminal.signal) == ("x", "SIGKILL")


def test_closing_one_tab_cleans_up_only_after_its_own_requests():
    agent, cleaned = FakeAgent(), []

    def create(request):
        request.add_cleanup(lambda: cleaned.append(request.params["sessionId"]))

    with Connection(agent, handlers={"terminal/create": create}) as connection:
        stores = [SessionStore(connection), SessionStore(connection)]
        for store in stores:
            store.ready.result()
            agent.request("terminal/create", sessionId=store.snapshot.session_id)
        connection.pump()
        stores[1].close()
        assert cleaned == ["session-2"]
    assert cleaned == ["session-2", "session-1"]
