"""A store with no transport, and through it every kind of update."""

import json
import pickle

import attrs
import pytest

from silo_state import (
    AudioBlock,
    Command,
    Diff,
    ImageBlock,
    Location,
    PlanEntry,
    Resource,
    ResourceLink,
    SessionStore,
    TextBlock,
    UnknownBlock,
    Usage,
    UsageError,
)
from tests.support.views import calls, rows, seen, text


@pytest.fixture
def store(strict_subscribers):
    return SessionStore()


@pytest.fixture
def send(store):
    def send(kind, /, **fields):
        store.dispatch({"sessionId": "s1", "update": {"sessionUpdate": kind, **fields}})
        return store.snapshot

    return send


def test_it_starts_idle_adopts_the_first_session_and_publishes_at_once(store, send):
    assert (store.snapshot.status, store.ready.done()) == ("idle", True)
    ids = seen(store.select(lambda now: now.session_id))
    send("agent_message_chunk", content=text("Mine"))
    update = {"sessionUpdate": "agent_message_chunk", "content": text("Not mine")}
    store.dispatch({"sessionId": "s2", "update": update})
    assert (ids, rows(store.snapshot)) == ([None, "s1"], ["agent: Mine"])


def test_commands_raise(store):
    for command in (lambda: store.prompt("Go"), store.cancel, lambda: store.authenticate("x")):
        with pytest.raises(UsageError, match="no transport"):
            command()


def test_live_store_cannot_be_fed(silo_store):
    with pytest.raises(UsageError, match="no transport"):
        silo_store.feed("agent", {})


def test_feed_follows_both_sides(store):
    params = {"sessionId": "s1", "prompt": [text("Go")]}
    store.feed("client", {"jsonrpc": "2.0", "id": 5, "method": "session/prompt", "params": params})
    assert store.snapshot.status == "working"
    store.feed("agent", {"jsonrpc": "2.0", "id": 5, "result": {"stopReason": "end_turn"}})
    assert (store.snapshot.status, rows(store.snapshot)) == ("idle", ["user: Go"])


def test_snapshot_is_deeply_immutable_and_apart_from_what_was_fed(send):
    raw = {"paths": ["a"], "nested": {"b": 1}}
    snapshot = send("tool_call", toolCallId="t", rawInput=raw)
    raw["paths"].append("changed")
    (call,) = snapshot.transcript
    assert json.loads(json.dumps(call.raw_input)) == {"paths": ["a"], "nested": {"b": 1}}
    with pytest.raises(TypeError):
        call.raw_input["nested"]["b"] = 2
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        call.title = "x"
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        snapshot.status = "x"
    assert pickle.loads(pickle.dumps(snapshot)) == snapshot


def test_parts_that_did_not_change_are_the_same_objects(send):
    send("plan", entries=[{"content": "Step"}])
    before = send("tool_call", toolCallId="t", title="ls")
    after = send("agent_message_chunk", content=text("Hi"))
    assert after.transcript[0] is before.transcript[0]
    assert after.plan is before.plan


def test_message_holds_typed_blocks_in_order(send):
    for content in (
        text("See"),
        {"type": "image", "data": "AA", "mimeType": "image/png"},
        {"type": "audio", "data": "BB", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "file:///a", "name": "a"},
        {"type": "resource", "resource": {"uri": "file:///b", "text": "b"}},
        {"type": "hologram", "depth": 3},
        text(" this"),
    ):
        (message,) = send("agent_message_chunk", content=content).transcript
    assert message.text == "See this"
    assert message.blocks == (
        TextBlock(text="See"),
        ImageBlock(data="AA", mime_type="image/png"),
        AudioBlock(data="BB", mime_type="audio/wav"),
        ResourceLink(uri="file:///a", name="a"),
        Resource(uri="file:///b", text="b"),
        UnknownBlock(type="hologram", raw={"type": "hologram", "depth": 3}),
        TextBlock(text=" this"),
    )


def test_new_id_or_role_starts_a_row(send):
    send("agent_thought_chunk", messageId="1", content=text("Hm"))
    send("agent_message_chunk", messageId="1", content=text("One"))
    send("agent_message_chunk", messageId="2", content=text("Two"))
    last = send("user_message_chunk", messageId="2", content=text("Three"))
    assert rows(last) == ["thought: Hm", "agent: One", "agent: Two", "user: Three"]


def test_emoji_split_across_chunks_comes_out_whole(send):
    assert rows(send("agent_message_chunk", content=text("a\ud83d"))) == ["agent: a\ufffd"]
    assert rows(send("agent_message_chunk", content=text("\ude00b"))) == ["agent: a\U0001f600b"]


def test_tool_fields_merge_null_is_unchanged_and_content_replaces(send):
    diff = {"type": "diff", "path": "a", "oldText": "1", "newText": "2"}
    old = {"type": "content", "content": text("old")}
    send("tool_call", toolCallId="t", title="Edit", content=[old], locations=[{"path": "a"}])
    (call,) = calls(send("tool_call_update", toolCallId="t", title=None, content=[diff]))
    assert (call.title, call.locations) == ("Edit", (Location(path="a"),))
    assert call.content == (Diff(path="a", old_text="1", new_text="2"),)


def test_terminal_output_gathers_in_its_call(send):
    send("tool_call", toolCallId="t", content=[{"type": "terminal", "terminalId": "t"}])
    for data in ("one\n", "two\n"):
        output = {"terminal_id": "t", "data": data}
        send("tool_call_update", toolCallId="t", _meta={"terminal_output": output})
    ending = {"terminal_id": "t", "exit_code": 2}
    (call,) = calls(send("tool_call_update", toolCallId="t", _meta={"terminal_exit": ending}))
    assert (call.content[0].output, call.content[0].exit_code) == ("one\ntwo\n", 2)


def test_plan_commands_and_usage_stand_as_last_reported(send):
    send("plan", entries=[{"content": "Old"}])
    send("plan", entries=[{"content": "New", "priority": "high", "status": "completed"}])
    command = {"name": "review", "description": "Review", "input": {"hint": "a path"}}
    send("available_commands_update", availableCommands=[command])
    last = send("usage_update", used=1, size=9, cost={"amount": 0.5, "currency": "EUR"})
    assert last.plan == (PlanEntry(content="New", priority="high", status="completed"),)
    assert last.commands == (Command(name="review", description="Review", hint="a path"),)
    assert last.usage == Usage(used=1, size=9, cost=0.5, currency="EUR")


def test_markdown_plan_is_kept_until_it_is_removed(send):
    plan = {"type": "markdown", "planId": "p", "content": "# Plan"}
    assert send("plan_update", plan=plan).plan_text == "# Plan"
    assert send("plan_removed", planId="p").plan_text is None


def test_title_stays_when_missing_and_goes_when_null(send):
    send("session_info_update", title="Title")
    assert send("session_info_update", _meta={}).title == "Title"
    assert send("session_info_update", title=None).title is None


def test_notice_and_compaction_are_rows(send):
    send("notice", severity="warning", title="Slow", description="Try later")
    send("compaction_update", compactionId="c", status="in_progress")
    send("compaction_summary_chunk", compactionId="c", content=text("In short"))
    notice, compaction = send("compaction_update", compactionId="c", status="completed").transcript
    assert (notice.severity, notice.title, notice.description) == ("warning", "Slow", "Try later")
    assert (compaction.status, compaction.description) == ("completed", "In short")


def test_id_is_reused_once_its_call_is_over_or_the_user_has_spoken(send):
    send("tool_call", toolCallId="t", title="ls", status="completed")
    send("tool_call", toolCallId="t", title="make", status="in_progress")
    send("user_message_chunk", content=text("Test"))
    last = send("tool_call", toolCallId="t", title="pytest")
    assert [(call.title, call.running) for call in calls(last)] == [
        ("ls", False),
        ("make", False),
        ("pytest", True),
    ]


def test_commands_stay_the_same_object_until_what_is_shown_of_them_changes(send):
    plan = {"name": "plan", "description": "Plan", "input": {"hint": "what"}}
    first = send("available_commands_update", availableCommands=[plan])
    later = send("usage_update", used=1, size=2)
    assert later.commands is first.commands
    assert send("available_commands_update", availableCommands=[plan | {"_meta": {}}]) is later
    renamed = send("available_commands_update", availableCommands=[plan | {"name": "go"}])
    assert renamed.commands == (Command(name="go", description="Plan", hint="what"),)


def test_commands_that_nobody_has_read_are_pickled(send):
    snapshot = send("available_commands_update", availableCommands=[{"name": "plan"}])
    assert pickle.loads(pickle.dumps(snapshot)).commands == (Command(name="plan"),)


@pytest.mark.parametrize("nameless", [{"description": "Nameless"}, {"name": ""}])
def test_faults_in_commands_are_reported(store, send, nameless):
    diagnostics = seen(store.on_diagnostic)
    listed = [{"name": "a", "description": 1}, nameless]
    snapshot = send("available_commands_update", availableCommands=listed)
    assert [each.text.partition(": ")[2] for each in diagnostics] == [
        "Ignored 'description', which should be text.",
        "Ignored an item that has no 'name'.",
    ]
    assert snapshot.commands == (Command(name="a"),)


def test_fault_in_an_option_is_reported_each_time_that_it_is_listed(store, send):
    diagnostics = seen(store.on_diagnostic)
    for value in (True, False):
        option = {"id": "fast", "name": 1, "type": "boolean", "currentValue": value}
        snapshot = send("config_option_update", configOptions=[option])
        assert snapshot.config_option("fast").current_value is value
    assert ["'name'" in each.text for each in diagnostics] == [True, True]


def test_option_is_not_taken_for_one_that_python_calls_equal(send):
    for rank in (1, True):
        send("config_option_update", configOptions=[])
        option = {"id": "fast", "type": "boolean", "_meta": {"rank": rank}}
        snapshot = send("config_option_update", configOptions=[option])
        assert snapshot.config_option("fast").meta["rank"] is rank
