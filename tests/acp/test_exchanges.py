"""Requests and notifications reach the other side whole."""

from pathlib import PurePosixPath

from silo_state import AgentError, SessionStore
from silo_state.testing import FakeAgent
from tests.support.views import end_state, seen


def test_apps_notification_carries_its_parameters(fake_agent, silo_store):
    silo_store.connection.notify("_vendor/ping", {"n": 1})
    assert fake_agent.sent_params("_vendor/ping") == [{"n": 1}]


def test_handler_is_told_the_method(fake_agent):
    fake_agent.connect(handlers={"_vendor/ask": lambda request: {"method": request.method}})
    assert fake_agent.answer_to(fake_agent.request("_vendor/ask")) == {"method": "_vendor/ask"}


def test_question_in_a_session_is_that_sessions_and_is_journalled(fake_agent, tmp_path):
    store = fake_agent.connect(journal=tmp_path / "journal")
    fake_agent.ask_question("Name?", {"name": {"type": "string"}})
    assert len(store.snapshot.questions) == 1
    assert end_state(tmp_path / "journal").questions == store.snapshot.questions


def test_journal_tells_apart_open_requests_that_share_an_id(fake_agent, tmp_path):
    store = fake_agent.connect(journal=tmp_path / "journal")
    for call in "ab":
        params = {
            "sessionId": fake_agent.session_id,
            "toolCall": {"toolCallId": call, "title": call},
            "options": [{"optionId": "allow", "name": "Allow", "kind": "allow_once"}],
        }
        method = "session/request_permission"
        fake_agent.emit({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
    store.answer_permission(store.snapshot.permissions[1].key, "allow")
    assert [each.title for each in end_state(tmp_path / "journal").permissions] == ["a"]


def test_handlers_error_carries_its_data_even_if_that_is_not_json(fake_agent):
    def refuse(request):
        raise AgentError(-32002, "Not found", PurePosixPath("/a"))

    fake_agent.connect(handlers={"_vendor/ask": refuse})
    answer = fake_agent.answer_to(fake_agent.request("_vendor/ask"))
    assert answer == {"code": -32002, "message": "Not found", "data": "/a"}


def test_agents_notification_reaches_only_the_session_that_it_names(fake_agent, silo_store):
    with SessionStore(silo_store.connection) as second:
        second.ready.result()
        others, own = seen(silo_store.on_update), seen(second.on_update)
        params = {"sessionId": second.snapshot.session_id}
        fake_agent.emit({"jsonrpc": "2.0", "method": "_vendor/news", "params": params})
    assert [(each.kind, each.session_id) for each in own] == [("_vendor/news", params["sessionId"])]
    assert others == []


def test_agent_that_cannot_close_sessions_is_not_asked_to():
    agent = FakeAgent(capabilities={})
    with agent.connect() as first, SessionStore(first.connection) as second:
        second.ready.result()
    assert agent.sent_params("session/close") == []


def test_deferred_request_is_no_longer_open_once_the_agent_is_lost(fake_agent):
    asked = []

    def defer(request):
        request.defer()
        asked.append(request)

    fake_agent.connect(handlers={"_vendor/ask": defer})
    fake_agent.request("_vendor/ask")
    assert asked[0].open
    fake_agent.crash()
    assert not asked[0].open
