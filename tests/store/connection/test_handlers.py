import threading
from pathlib import Path

import pytest

from silo_state import AgentError, SessionStore, UsageError
from silo_state.testing import FakeAgent

READ = "fs/read_text_file"
TERMINAL = [f"terminal/{name}" for name in ("create", "output", "wait_for_exit", "kill", "release")]


def advertised(**options):
    agent = FakeAgent()
    agent.connect(**options)
    return agent.sent_params("initialize")[0]["clientCapabilities"]


def answers(agent):
    return [each for each in agent.sent if "method" not in each]


@pytest.fixture
def deferred(fake_agent):
    requests = []

    def later(request):
        request.defer()
        requests.append(request)

    store = fake_agent.connect(handlers={READ: later})
    asked = fake_agent.request(READ, path="/a")
    return store, requests[0], asked


def test_files_and_terminals_are_advertised_only_when_handled():
    assert not {"fs", "terminal"} & set(advertised())
    assert advertised(handlers={READ: print})["fs"] == {
        "readTextFile": True,
        "writeTextFile": False,
    }
    assert "terminal" not in advertised(handlers={TERMINAL[0]: print})
    assert advertised(handlers=dict.fromkeys(TERMINAL, print))["terminal"] is True


def test_app_adds_and_withdraws_capabilities():
    capabilities = advertised(capabilities={"_meta": {"acme": 1}, "subagents": None})
    assert capabilities["_meta"].items() >= {"terminal_output": True, "acme": 1}.items()
    assert "subagents" not in capabilities


def test_no_file_is_touched_by_default(fake_agent, silo_store, tmp_path):
    asked = fake_agent.request("fs/write_text_file", path=str(tmp_path / "a"), content="x")
    assert fake_agent.answer_to(asked)["code"] == -32601
    assert list(tmp_path.iterdir()) == []


def test_return_value_answers(fake_agent):
    fake_agent.connect(handlers={READ: lambda request: {"content": request.params["path"]}})
    assert fake_agent.answer_to(fake_agent.request(READ, path="/a")) == {"content": "/a"}


def test_agent_error_is_the_answer_and_any_other_is_reported_too():
    def missing(request):
        raise AgentError(-32002, "No such file")

    agent, errors = FakeAgent(), []
    handlers = {READ: missing, "_bug": lambda request: 1 / 0, "_odd": lambda request: object()}
    agent.connect(handlers=handlers, on_subscriber_error=errors.append)
    codes = [agent.answer_to(agent.request(method))["code"] for method in handlers]
    assert (codes, len(errors)) == ([-32002, -32603, -32603], 2)


def test_deferred_request_is_answered_once_from_any_thread(fake_agent, deferred):
    store, request, asked = deferred
    assert (request.open, fake_agent.answer_to(asked)) == (True, None)
    thread = threading.Thread(target=request.respond, args=[{"content": "first"}])
    thread.start()
    thread.join()
    store.pump()
    request.fail(1, "second")
    assert answers(fake_agent) == [{"jsonrpc": "2.0", "id": asked, "result": {"content": "first"}}]


def test_cancel_answers_a_deferred_request(fake_agent, deferred):
    store, request, asked = deferred
    store.cancel()
    assert (request.open, fake_agent.answer_to(asked)["code"]) == (False, -32800)


def test_notification_reaches_its_handler_and_gets_no_answer(fake_agent):
    heard = []
    fake_agent.connect(handlers={"_acme/ping": lambda request: heard.append(request.params)})
    fake_agent.emit({"jsonrpc": "2.0", "method": "_acme/ping", "params": {"n": 1}})
    assert heard == [{"n": 1}]
    assert all("method" in each for each in fake_agent.sent)


def test_app_sends_a_vendors_own_request_and_notification(fake_agent, silo_store):
    fake_agent.hold("_acme/ask")
    reply = silo_store.connection.request("_acme/ask", {"n": 1})
    silo_store.connection.notify("_acme/tell")
    fake_agent.answer("_acme/ask", [1, 2])
    assert reply.result() == (1, 2)
    assert fake_agent.sent[-1] == {"jsonrpc": "2.0", "method": "_acme/tell", "params": {}}


@pytest.mark.parametrize(
    ("message", "data", "told"),
    [
        ("Gone", {"path": Path("a")}, {"message": "Gone", "data": {"path": "a"}}),
        ("Gone", [OSError("Why")], {"message": "Gone", "data": ["Why"]}),
        (FileNotFoundError("a"), None, {"message": "a"}),
    ],
)
def test_what_is_not_json_in_an_agent_error_goes_as_its_text(fake_agent, message, data, told):
    def missing(request):
        raise AgentError(-32002, message, data)

    store = fake_agent.connect(handlers={READ: missing})
    fake_agent.request(READ, path="a")
    assert [each["error"] for each in answers(fake_agent)] == [{"code": -32002} | told]
    assert store.snapshot.status == "idle"


@pytest.mark.parametrize(
    ("code", "data"), [("ENOENT", None), (1, float("nan")), (1, {Path("a"): 1})]
)
def test_agent_error_that_cannot_be_sent_is_still_answered_once(fake_agent, code, data):
    def missing(request):
        raise AgentError(code, "Gone", data)

    store = fake_agent.connect(handlers={READ: missing}, on_subscriber_error=lambda error: None)
    fake_agent.request(READ, path="a")
    (answer,) = answers(fake_agent)
    assert (type(answer["error"]["code"]), store.snapshot.status) == (int, "idle")


@pytest.mark.parametrize(
    "overtake",
    [
        lambda store, request: request.respond({"content": "second"}),
        lambda store, request: request.fail(1, "Too slow"),
        lambda store, request: store.cancel(),
    ],
    ids=["respond", "fail", "cancel"],
)
def test_answer_from_another_thread_is_not_overtaken(fake_agent, deferred, overtake):
    store, request, _ = deferred
    thread = threading.Thread(target=request.respond, args=[{"content": "first"}])
    thread.start()
    thread.join()
    assert not request.open
    overtake(store, request)
    store.pump()
    assert [each.get("result") for each in answers(fake_agent)] == [{"content": "first"}]


@pytest.mark.parametrize("method", ["terminal/release", "terminal/kill", "_acme/tidy"])
@pytest.mark.parametrize("stop", [SessionStore.cancel, SessionStore.close])
def test_request_that_came_before_a_stop_still_reaches_its_handler(fake_agent, method, stop):
    tidied = []
    store = SessionStore(fake_agent, handlers={method: tidied.append})
    store.ready.result()
    store.on_permissions_changed.subscribe(lambda requests: requests and stop(store))
    store.prompt("Go")
    asked = fake_agent.request(method, terminalId="t")
    fake_agent.ask_permission("rm")
    store.pump()
    assert (len(tidied), fake_agent.answer_to(asked)) == (1, {})


def test_clean_up_runs_when_the_store_goes_on_in_a_new_session(fake_agent, deferred):
    store, request, _ = deferred
    cleaned = []
    request.add_cleanup(lambda: cleaned.append("done"))
    store.new_session().result()
    request.add_cleanup(lambda: cleaned.append("late"))
    assert cleaned == ["done", "late"]


def test_clean_up_that_closes_the_store_stops_the_new_session(fake_agent, deferred):
    store, request, _ = deferred
    request.add_cleanup(store.close)
    with pytest.raises(UsageError, match="closed"):
        store.new_session()
    assert (store.snapshot.status, len(fake_agent.sent_params("session/new"))) == ("closed", 1)


def test_deferred_answer_is_published_at_once(fake_agent):
    requests = []

    def later(request):
        request.defer()
        requests.append(request)

    extensions = {"sender": lambda state, message: message.sender}
    store = fake_agent.connect(handlers={READ: later}, extensions=extensions)
    fake_agent.request(READ, path="/a")
    requests[0].respond({"content": ""})
    assert store.snapshot.extensions["sender"] == "client"
