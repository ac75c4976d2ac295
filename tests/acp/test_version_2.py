from base64 import b64encode

import pytest

from silo_state import SessionStore, UsageError
from silo_state.chat import ChatModel
from tests.support.views import calls, end_state, rows, text, values

HELLO = {"protocolVersion": 2, "info": {"name": "a"}, "capabilities": {"session": {}}}


@pytest.fixture
def store(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect(protocol_version=2)
    fake_agent.answer("initialize", HELLO)
    return store


def accept(agent):
    agent.answer("session/prompt", {"messageId": "u1"})


def test_offer_falls_back_when_the_agent_answers_1(fake_agent):
    store = fake_agent.connect(protocol_version=2)
    reply = store.prompt("Go")
    fake_agent.end_turn()
    assert (store.snapshot.agent.protocol_version, reply.done()) == (1, True)


def test_refused_offer_is_followed_by_one_of_version_1(fake_agent):
    fake_agent.hold("initialize")
    store = fake_agent.connect(protocol_version=2)
    fake_agent.hold("session/new")
    fake_agent.emit({"jsonrpc": "2.0", "id": 0, "error": {"code": -32602, "message": "No"}})
    fake_agent.emit({"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": 1}})
    fake_agent.answer("session/new")
    assert [each["protocolVersion"] for each in fake_agent.sent_params("initialize")] == [2, 1]
    assert store.snapshot.status == "idle"


def test_turn_ends_with_idle_and_not_with_the_response(fake_agent, store):
    reply = store.prompt("Go")
    fake_agent.update("user_message", messageId="u1", content=[text("Go")])
    accept(fake_agent)
    fake_agent.update("state_update", state="idle")
    assert (reply.done(), store.snapshot.status) == (False, "working")
    fake_agent.update("state_update", state="running")
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    fake_agent.update("state_update", state="idle", background=[])
    assert reply.result() == store.snapshot.turn
    assert (reply.result().stop_reason, rows(store.snapshot)) == ("end_turn", ["user: Go"])


def test_turn_that_ends_in_an_error_fails_its_reply(fake_agent, store):
    reply = store.prompt("Go")
    accept(fake_agent)
    error = {"code": -32000, "message": "Sign in"}
    fake_agent.update("state_update", state="idle", stopReason="error", error=error)
    assert (reply.exception().code, store.snapshot.status) == (-32000, "needs_auth")


def test_agent_may_work_unprompted(fake_agent, store):
    fake_agent.update("state_update", state="running")
    assert store.snapshot.status == "working"
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    assert store.snapshot.status == "idle"


def test_messages_are_upserts(fake_agent, store):
    fake_agent.say("Draft", message_id="m")
    fake_agent.update("tool_call_update", toolCallId="t", title="ls")
    fake_agent.update("agent_message", messageId="m", content=[text("Final")])
    fake_agent.say(".", message_id="m")
    assert rows(store.snapshot) == ["agent: Final.", "tool: ls (pending)"]


def test_null_clears_a_tool_calls_field(fake_agent, store):
    fake_agent.update("tool_call_update", toolCallId="t", title="ls", rawInput={"a": 1})
    fake_agent.update("tool_call_update", toolCallId="t", rawInput=None)
    (call,) = calls(store.snapshot)
    assert (call.title, call.raw_input) == ("ls", None)


def test_terminal_output_is_base64_and_may_split_a_character(fake_agent, store):
    shown = [{"type": "terminal", "terminalId": "x"}]
    fake_agent.update("tool_call_update", toolCallId="t", content=shown)
    fake_agent.update("terminal_output_chunk", terminalId="x", data=b64encode(b"old").decode())
    fake_agent.update("terminal_update", terminalId="x", output={"data": "Y2Fmww=="})
    fake_agent.update("terminal_output_chunk", terminalId="x", data=b64encode(b"\xa9").decode())
    assert calls(store.snapshot)[0].text == "café"


def test_options_are_keyed_by_config_id_and_never_fall_back(fake_agent, store):
    choices = [{"value": "a"}, {"value": "b"}]
    mode = {"configId": "mode", "category": "mode", "currentValue": "a", "options": choices}
    fake_agent.update("config_option_update", configOptions=[mode | {"type": "select"}])
    assert values(store.snapshot) == {"mode": "a"}
    fake_agent.lack("session/set_config_option")
    assert store.set_config_option("mode", "b").exception()
    assert fake_agent.sent[-1]["params"]["type"] == "id"


def test_load_is_a_resume_with_replay(fake_agent, store):
    store.load_session().result()
    assert fake_agent.sent_params("session/resume")[0]["replayFrom"] == {"type": "start"}


def test_turn_with_no_running_ends_unless_its_idle_may_be_a_repeat(fake_agent, store):
    ends = []
    for _ in range(2):
        reply = store.prompt("Go")
        accept(fake_agent)
        fake_agent.update("state_update", state="idle", stopReason="refusal")
        ends.append(reply.done())
    assert ends == [True, False]


def test_work_that_ends_before_any_sign_of_the_prompt_is_not_its_answer(fake_agent, store):
    def work(words):
        fake_agent.update("state_update", state="running")
        fake_agent.say(words, message_id=words)
        fake_agent.update("state_update", state="idle", stopReason="end_turn")

    reply = store.prompt("2+2?")
    work("Built.")
    accept(fake_agent)
    fake_agent.update("user_message", messageId="u1", content=[text("2+2?")])
    assert not reply.done()
    work("4")
    assert reply.result().text == "4"


def test_turn_may_end_before_its_prompt_is_answered(fake_agent, store):
    reply = store.prompt("Go")
    fake_agent.update("state_update", state="running")
    fake_agent.update("user_message", messageId="u1", content=[text("Reworded")])
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    accept(fake_agent)
    assert (reply.done(), rows(store.snapshot)) == (True, ["user: Go"])


@pytest.mark.parametrize(
    ("status", "state"),
    [({}, "ended"), ({"exitCode": 0}, "completed"), ({"signal": "SIGKILL"}, "stopped")],
)
def test_background_command_ends_as_the_agent_says(fake_agent, store, status, state):
    running = [{"type": "terminal", "terminalId": "t"}]
    fake_agent.update("state_update", state="idle", background=running)
    fake_agent.update("terminal_update", terminalId="t", exitStatus=status)
    fake_agent.update("state_update", state="idle", background=[])
    assert store.snapshot.background_tasks[0].state == state


def test_journal_of_a_fed_store_keeps_its_version(tmp_path):
    update = {"sessionUpdate": "agent_message", "messageId": "m", "content": [text("Hi")]}
    with SessionStore(protocol_version=2, journal=tmp_path / "journal") as fed:
        fed.dispatch({"sessionId": "s", "update": update})
    assert rows(end_state(tmp_path / "journal")) == ["agent: Hi"]


def test_tool_content_chunks_add_to_the_call(fake_agent, store):
    for words in ("one", "two"):
        more = {"type": "content", "content": text(words)}
        fake_agent.update("tool_call_content_chunk", toolCallId="t", content=more)
    assert calls(store.snapshot)[0].text == "one\ntwo"


@pytest.mark.parametrize("worker", [None, "w"])
def test_background_task_is_stopped_on_the_session_that_runs_it(fake_agent, store, worker):
    fake_agent.start_worker("w")
    fake_agent.update("terminal_update", worker=worker, terminalId="t", capabilities={"cancel": {}})
    running = [{"type": "terminal", "terminalId": "t"}]
    fake_agent.update("state_update", worker=worker, state="idle", background=running)
    store.stop_background_task("t").result()
    assert fake_agent.sent_params("terminal/cancel") == [
        {"sessionId": worker or fake_agent.session_id, "terminalId": "t"}
    ]


def test_background_tasks_name_their_calls(fake_agent, store):
    shell = {"type": "terminal", "terminalId": "x"}
    fake_agent.update("tool_call_update", toolCallId="a", content=[shell])
    fake_agent.update("tool_call_update", toolCallId="b", title="Watch")
    fake_agent.update("terminal_update", terminalId="x", capabilities={"cancel": {}})
    fake_agent.update("terminal_update", terminalId="x", command="make")
    running = [shell, {"type": "tool_call", "toolCallId": "b"}]
    fake_agent.update("state_update", state="idle", background=running)
    tasks = store.snapshot.background_tasks
    assert [(each.name, each.kind, each.tool_call_id, each.can_stop) for each in tasks] == [
        ("make", "shell", "a", True),
        ("Watch", "tool_call", "b", False),
    ]


def test_unprompted_work_is_an_open_turn(fake_agent, store):
    fake_agent.update("state_update", state="running")
    assert store.snapshot.turn.open


def test_users_message_that_echoes_no_prompt_is_shown(fake_agent, store):
    fake_agent.update("user_message", messageId="u", content=[text("From elsewhere")])
    assert rows(store.snapshot) == ["user: From elsewhere"]


def test_replaced_message_keeps_its_key(fake_agent, store):
    fake_agent.update("agent_message", messageId="m", content=[text("Draft")])
    (draft,) = store.snapshot.transcript
    fake_agent.update("agent_message", messageId="m", content=[text("Final")])
    assert [(row.key, row.text) for row in store.snapshot.transcript] == [(draft.key, "Final")]


@pytest.mark.parametrize(("status", "state"), [("failed", "failed"), ("cancelled", "stopped")])
def test_background_call_ends_as_its_call_did(fake_agent, store, status, state):
    running = [{"type": "tool_call", "toolCallId": "t"}]
    fake_agent.update("state_update", state="idle", background=running)
    fake_agent.update("tool_call_update", toolCallId="t", status=status)
    fake_agent.update("state_update", state="idle", background=[])
    assert store.snapshot.background_tasks[0].state == state


def test_terminal_added_to_a_call_shows_output_that_is_not_utf_8(fake_agent, store):
    fake_agent.update("tool_call_update", toolCallId="t")
    shell = {"type": "terminal", "terminalId": "x"}
    fake_agent.update("tool_call_content_chunk", toolCallId="t", content=shell)
    fake_agent.update("terminal_output_chunk", terminalId="x", data=b64encode(b"a\xffb").decode())
    assert calls(store.snapshot)[0].text == "a\ufffdb"


@pytest.mark.parametrize("worker", [None, "w"])
def test_tool_call_is_cancelled_on_its_own_session_while_it_runs(fake_agent, store, worker):
    store.prompt("Go")
    fake_agent.start_worker("w")
    call = {"worker": worker, "toolCallId": "c"}
    fake_agent.update("tool_call_update", status="in_progress", **call)
    with pytest.raises(UsageError):
        store.cancel_tool_call("c", worker)
    fake_agent.update("tool_call_update", capabilities={"cancel": {}}, **call)
    store.cancel_tool_call("c", worker).result()
    assert fake_agent.sent_params("tool_call/cancel") == [
        {"sessionId": worker or fake_agent.session_id, "toolCallId": "c"}
    ]
    fake_agent.update("tool_call_update", status="completed", **call)
    with pytest.raises(UsageError):
        store.cancel_tool_call("c", worker)


@pytest.mark.parametrize("worker", [None, "w"])
def test_terminal_is_cancelled_on_its_own_session_until_it_exits(fake_agent, store, worker):
    fake_agent.start_worker("w")
    terminal = {"worker": worker, "terminalId": "t"}
    with pytest.raises(UsageError):
        store.cancel_terminal("t", worker)
    fake_agent.update("terminal_update", capabilities={"cancel": {}}, **terminal)
    store.cancel_terminal("t", worker).result()
    assert fake_agent.sent_params("terminal/cancel") == [
        {"sessionId": worker or fake_agent.session_id, "terminalId": "t"}
    ]
    fake_agent.update("terminal_update", exitStatus={"exitCode": 1}, **terminal)
    with pytest.raises(UsageError):
        store.cancel_terminal("t", worker)


def test_unknown_state_shows_no_work_and_leaves_the_turn_open(fake_agent, store):
    reply = store.prompt("Go")
    accept(fake_agent)
    fake_agent.update("state_update", state="running")
    working = store.snapshot.status
    fake_agent.update("tool_call_update", toolCallId="c", status="in_progress")
    fake_agent.update("state_update", state="unknown")
    assert (store.snapshot.status, reply.done()) == ("unknown", False)
    assert not calls(store.snapshot)[0].running
    fake_agent.update("state_update", state="running")
    assert store.snapshot.status == working
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    assert (store.snapshot.status, reply.result().stop_reason) == ("idle", "end_turn")


def test_unknown_state_between_turns_blocks_no_prompt(fake_agent, store):
    fake_agent.update("state_update", state="unknown")
    assert store.snapshot.status == "unknown"
    store.prompt("Go")
    assert len(fake_agent.sent_params("session/prompt")) == 1


def test_workers_may_give_their_background_tasks_the_same_id(fake_agent, store):
    running = [{"type": "terminal", "terminalId": "t"}]
    for worker in ("a", "b"):
        fake_agent.start_worker(worker)
        offer = {"cancel": {}}
        fake_agent.update("terminal_update", worker=worker, terminalId="t", capabilities=offer)
        fake_agent.update("state_update", worker=worker, state="idle", background=running)
    store.stop_background_task(store.snapshot.background_tasks[0])
    fake_agent.update("state_update", worker="b", state="idle", background=[])
    assert [each.state for each in store.snapshot.background_tasks] == ["running", "ended"]
    store.stop_background_task("t")
    assert fake_agent.sent_params("terminal/cancel") == [{"sessionId": "a", "terminalId": "t"}] * 2


def test_meta_of_a_replaced_message_adds_up(fake_agent, store):
    for meta in ({"acme": {"a": 1}}, {"acme": {"b": 2}}, {}):
        fake_agent.update("agent_message", messageId="m", content=[text("Hi")], _meta=meta)
    assert store.snapshot.transcript[0].meta == {"acme": {"a": 1, "b": 2}}


@pytest.mark.parametrize("others", [[], ["From afar"]])
def test_work_that_ends_before_a_prompt_is_taken_is_not_its_answer(fake_agent, store, others):
    reply = store.prompt("2+2?")
    for said in others:
        fake_agent.update("user_message", messageId="other", content=[text(said)])
    fake_agent.update("state_update", state="running")
    fake_agent.say("Built.", message_id="a")
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    accept(fake_agent)
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    assert not reply.done()
    fake_agent.update("state_update", state="running")
    fake_agent.say("4", message_id="b")
    fake_agent.update("state_update", state="idle", stopReason="end_turn")
    assert reply.result().text == "4"


@pytest.mark.parametrize("said", ["From afar", "Mine"])
@pytest.mark.parametrize("is_first", [True, False])
def test_message_with_another_id_is_no_echo(fake_agent, store, said, is_first):
    store.prompt("Mine")
    if not is_first:
        accept(fake_agent)
    fake_agent.update("user_message", messageId="other", content=[text(said)])
    fake_agent.update("user_message", messageId="u1", content=[text("Mine")])
    if is_first:
        accept(fake_agent)
    assert rows(store.snapshot) == ["user: Mine", f"user: {said}"]


def test_rejected_prompt_does_not_end_the_agents_work(fake_agent, store):
    store.prompt("Go")
    fake_agent.update("state_update", state="running")
    fake_agent.fail_turn("A hook refused it", -32603)
    assert store.snapshot.status == "working"
    fake_agent.update("state_update", state="idle")
    assert store.snapshot.status == "idle"


def test_state_of_a_new_kind_is_busy_until_a_known_one_comes(fake_agent, store):
    fake_agent.update("state_update", state="_indexing")
    assert store.snapshot.status == "working"
    fake_agent.update("state_update", state="idle")
    assert (store.snapshot.status, len(store.snapshot.turns)) == ("idle", 0)


@pytest.mark.parametrize("start", [{}, {"content": []}, {"content": None}])
def test_empty_start_fixes_a_messages_place(fake_agent, store, start):
    store.prompt("Go")
    fake_agent.update("agent_message", messageId="m", **start)
    assert not store.snapshot.turn.has_output
    fake_agent.say("Later", message_id="n")
    fake_agent.say("  ", message_id="m")
    fake_agent.say("First", message_id="m")
    assert [row.text for row in store.snapshot.transcript] == ["Go", "  First", "Later"]


@pytest.mark.parametrize("kind", ["agent_message", "agent_thought"])
def test_message_is_not_drawn_until_it_says_something(fake_agent, store, kind):
    model = ChatModel(store)
    store.prompt("Go")
    fake_agent.update(kind, messageId="m", content=[text("\n")])
    assert [each.text for each in model.paragraphs] == ["Go"]
    fake_agent.update(f"{kind}_chunk", messageId="m", content=text("Well"))
    assert (len(model.paragraphs), store.snapshot.turn.has_output) == (2, True)


def test_lists_that_a_resume_leaves_out_are_empty(fake_agent, store):
    option = {"configId": "fast", "name": "Fast", "type": "boolean", "currentValue": True}
    fake_agent.update("config_option_update", configOptions=[option])
    fake_agent.update("available_commands_update", availableCommands=[{"name": "plan"}])
    assert all((store.snapshot.config_options, store.snapshot.commands))
    fake_agent.hold("session/resume")
    store.resume_session()
    fake_agent.answer("session/resume", {})
    assert (store.snapshot.config_options, store.snapshot.commands) == ((), ())
