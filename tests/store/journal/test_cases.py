"""Conversations of kinds that have broken other ACP clients. Each is replayed and played live."""

import json
from itertools import groupby
from pathlib import Path

import pytest

from silo_state import DelegationCounts, Diff, Usage, replay
from silo_state.testing import Playback
from tests.state.shown import shown
from tests.support.views import calls, end_state, rows, seen, values

CASES = Path(__file__).parent / "cases"
EDIT = ("x = 1\n", "x = 2\n")


def history(name):
    return list(replay(CASES / f"{name}.jsonl"))


def end(name, *, status="idle", stop_reason="end_turn"):
    last = end_state(CASES / f"{name}.jsonl")
    assert (last.session_id, last.status) == ("s1", status)
    assert (last.turn and last.turn.stop_reason) == stop_reason
    assert bool(last.permissions) == (status == "waiting")
    return last


class Live:
    def __init__(self, name):
        self.agent = Playback(CASES / f"{name}.jsonl")
        self.store = self.agent.connect()
        self.updates = seen(self.store.on_update)
        self.diagnostics = seen(self.store.on_diagnostic)
        self.agent.play()
        self.answers = [each for each in self.agent.sent if "method" not in each]

    def outcomes(self):
        return [(each["id"], each["result"]["outcome"]) for each in self.answers]


def chose(option_id):
    return {"outcome": "selected", "optionId": option_id}


def distinct(items):
    return [item for item, _ in groupby(items)]


def just_after_the_turn(snapshots):
    return next(each for each in snapshots if each.turn and each.turn.stop_reason)


@pytest.mark.parametrize("name", sorted(path.stem for path in CASES.iterdir()))
def test_live_store_ends_where_the_replay_does(name, strict_subscribers):
    # A playback stops at the end of the first connection.
    lines = (CASES / f"{name}.jsonl").read_bytes().splitlines()
    handshakes = [at for at, line in enumerate(lines) if b'"initialize"' in line]
    _, end, *_ = *handshakes, len(lines)
    assert shown(Live(name).store.snapshot) == shown(history(name)[end - 1])


def test_update_for_an_unknown_tool_call_makes_the_call():
    last = end("update-for-unknown-tool-call")
    first, second = calls(last)
    assert (first.title, first.kind, first.status) == ("Read notes.md", "read", "completed")
    assert first.text == "two items"
    assert second.kind is None
    assert second.status != "failed"
    assert rows(last)[-1] == "agent: Checked."


def test_tool_call_announced_twice_is_one_row():
    (call,) = calls(end("tool-call-announced-twice"))
    (diff,) = call.content
    assert (call.title, call.kind, call.status) == ("Edit app.py", "edit", "completed")
    assert call.raw_input["path"] == "/home/user/project/app.py"
    assert (diff.old_text, diff.new_text) == EDIT


def test_status_only_update_keeps_the_diff():
    (call,) = calls(end("status-only-update-keeps-diff"))
    (diff,) = call.content
    assert (call.title, call.status) == ("Edit app.py", "completed")
    assert isinstance(diff, Diff)
    assert (diff.old_text, diff.new_text) == EDIT


def test_tool_call_id_reused_in_the_next_turn_is_a_new_row():
    last = end("tool-call-id-reused-next-turn")
    assert rows(last) == [
        "user: List",
        "tool: ls (completed)",
        "user: Test",
        "tool: pytest (failed)",
    ]
    assert [call.text for call in calls(last)] == ["app.py", "1 failed"]
    assert len({row.key for row in last.transcript}) == 4


def test_tool_left_running_stops_spinning_and_keeps_its_status():
    last = end("tool-left-running-at-end-turn")
    assert rows(last)[1:] == ["tool: make (in_progress)", "agent: Finished."]
    assert not calls(last)[0].running


def test_cancel_answered_with_end_turn_is_remembered():
    last = end("cancel-answered-end-turn")
    assert last.turn.cancel_requested
    assert [(call.title, call.running) for call in calls(last)] == [("pytest", False)]


def test_empty_turn_has_no_output():
    last = end("empty-turn")
    assert rows(last) == ["user: Hello"]
    assert not last.turn.has_output


def test_failed_prompt_keeps_its_text_and_detail():
    last = end("prompt-error-with-detail", stop_reason=None)
    error = last.turn.error
    assert rows(last)[-1] == "agent: First, "
    assert (error.code, error.message) == (-32603, "Internal error")
    assert error.data["details"] == "Quota used up"


def test_update_before_the_new_session_response_is_kept():
    last = end("update-before-new-response", stop_reason=None)
    assert [command.name for command in last.commands] == ["review"]
    assert (rows(last), last.turn) == ([], None)


def test_updates_before_the_first_prompt_are_kept():
    last = end("updates-before-first-prompt")
    assert [command.name for command in last.commands] == ["review"]
    assert rows(last) == ["agent: Welcome.", "user: Hi", "agent: Hello."]


def test_chunk_after_end_turn_joins_its_message():
    assert rows(end("chunk-after-end-turn"))[1:] == ["agent: One, two, three."]


def test_cancel_answers_the_pending_permission_once():
    last = end("permission-pending-at-cancel", stop_reason="cancelled")
    assert [(call.title, call.running) for call in calls(last)] == [("make clean", False)]
    assert Live("permission-pending-at-cancel").outcomes() == [(7, {"outcome": "cancelled"})]


def test_permission_without_a_tool_call_makes_the_call():
    (call,) = calls(end("permission-without-tool-call"))
    assert (call.title, call.kind, call.status) == ("pytest", "execute", "completed")
    assert call.text == "3 passed"
    assert Live("permission-without-tool-call").outcomes() == [(7, chose("go"))]


def test_permission_survives_its_call_going_in_progress():
    last = end("permission-survives-in-progress", status="waiting", stop_reason=None)
    (request,) = last.permissions
    assert request.title == "Write notes.md"
    assert [option.option_id for option in request.options] == ["go", "no"]
    assert calls(last)[0].status == "in_progress"
    assert Live("permission-survives-in-progress").answers == []


def test_two_permissions_for_one_tool_call_are_answered_apart():
    *_, before, last = history("two-permissions-one-tool-id")
    assert len(before.permissions) == 2
    assert [request.title for request in last.permissions] == ["Edit a.py"]
    assert Live("two-permissions-one-tool-id").outcomes() == [(8, chose("no"))]


def test_permission_from_an_unknown_session_shows_on_the_only_one():
    live = Live("permission-from-unknown-session")
    (request,) = live.store.snapshot.permissions
    assert request.title == "git log"
    assert rows(live.store.snapshot) == ["user: Review"]
    assert live.store.answer_permission(request.key, "go")
    assert live.agent.sent[-1]["result"]["outcome"] == chose("go")


def test_background_subagent_is_handed_off_not_finished():
    last = end("background-subagent-handed-off")
    dispatch, child = calls(last)
    assert last.delegation_counts == DelegationCounts(dispatched=1, handed_off=1)
    assert (dispatch.status, dispatch.handed_off, dispatch.subagent_id) == ("completed", True, "a1")
    assert child.parent_tool_call_id == "t1"


def test_subagent_lifecycle_sent_twice_counts_once():
    snapshots = history("subagent-lifecycle-sent-twice")
    last = snapshots[-1]
    (worker,) = last.delegations.values()
    assert distinct(each.delegation_counts.outstanding for each in snapshots) == [None, 1, 0]
    assert just_after_the_turn(snapshots).delegation_counts.outstanding == 1
    assert (worker.name, worker.state) == ("Scan", "completed")
    assert [row for row in rows(last) if "agent:" in row] == ["agent: I started a helper."]
    assert rows(last.transcript_of(worker.subagent_id)) == ["agent: No problems."]


def test_background_task_takes_its_corrected_state():
    snapshots = history("background-task-state-corrected")
    last = snapshots[-1]
    (task,) = last.background_tasks
    assert just_after_the_turn(snapshots).background_tasks[0].state == "running"
    assert (task.task_id, task.name, task.state) == ("b1", "Long build", "completed")
    assert task.tool_call_id == "t1"
    assert (last.delegation_counts.dispatched, len(calls(last))) == (0, 1)


def test_refused_launch_is_dispatched_but_not_handed_off():
    last = end("subagent-launch-refused")
    assert last.delegation_counts == DelegationCounts(dispatched=2)
    assert sorted((call.status, call.running) for call in calls(last)) == [
        ("completed", False),
        ("failed", False),
    ]


def test_chunks_without_a_message_id_are_split_by_rows_only():
    last = end("chunks-without-message-id")
    assert rows(last) == [
        "user: Go",
        "agent: **Checking**",
        "tool: ls (completed)",
        "agent: All good.",
    ]
    assert last.usage == Usage(used=10, size=100)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("prompt-echoed", ["user: Fix the bug", "agent: Fixed."]),
        ("blank-chunks", ["user: Go", "agent: One\n\nTwo", "tool: ls (completed)"]),
        ("load-replays-history", ["user: Pick a colour", "agent: Green."]),
        ("load-without-replay", ["user: Pick a colour", "agent: Green."]),
        (
            "replay-after-load-response",
            ["user: Pick a colour", "agent: Green.", "user: Again?", "agent: Blue."],
        ),
    ],
)
def test_no_row_is_doubled_or_lost(name, expected):
    assert rows(end(name)) == expected


def test_load_without_a_replay_still_takes_commands():
    assert [command.name for command in end("load-without-replay").commands] == ["review"]


def test_grouped_choices_are_flattened_in_order():
    model = end("grouped-select-options", stop_reason=None).config_option("model")
    assert model.current_value == "large"
    assert [(choice.group, choice.value) for choice in model.options] == [
        ("Local", "tiny"),
        ("Hosted", "medium"),
        ("Hosted", "large"),
    ]
    assert model.options[-1].name == "Large"


def test_set_mode_is_confirmed_by_its_answer_and_hidden_by_a_refusal():
    last = end("set-mode-without-update", stop_reason=None)
    (mode,) = last.hidden_config_options
    assert (mode.current_value, mode.pending_value, last.config_options) == ("plan", None, ())


def test_mode_in_two_places_is_one_selector():
    shown = [values(each) for each in history("mode-in-two-places") if each.config_options]
    assert distinct(shown) == [{"mode": "ask"}, {"mode": "plan"}, {"mode": "code"}]


def test_unknown_enum_values_are_kept():
    (call,) = calls(end("unknown-enum-values"))
    assert (call.title, call.status, call.kind) == ("Publish", "completed", "release")
    assert call.text == "uploading"


def test_unknown_notifications_are_observable_and_get_no_reply():
    live = Live("unknown-update-kind")
    unknown = [each for each in live.updates if each.kind != "agent_message_chunk"]
    assert rows(live.store.snapshot)[1:] == ["agent: Hello."]
    assert len(unknown) == 2
    assert all(each.raw for each in unknown)
    assert live.answers == []


def test_string_request_ids_go_back_as_strings():
    live = Live("string-request-id")
    assert live.outcomes() == [("req-a1", chose("go")), ("7", chose("go"))]
    assert rows(live.store.snapshot)[1:] == ["tool: pytest (completed)", "tool: ruff (completed)"]


def test_response_to_an_unknown_id_is_one_diagnostic():
    live = Live("response-to-unknown-id")
    assert rows(live.store.snapshot)[1:] == ["agent: Hello."]
    assert len(live.diagnostics) == 1
    assert live.agent.sent_params("session/cancel") == []


def test_unknown_request_is_refused_and_the_turn_goes_on():
    live = Live("unknown-agent-request")
    assert [(each["id"], each["error"]["code"]) for each in live.answers] == [(7, -32601)]
    assert rows(live.store.snapshot)[1:] == ["agent: Continuing."]


def test_large_tool_result_is_whole():
    last = end("large-tool-result-line")
    assert calls(last)[0].text == "build ok.\n" * 7000
    assert rows(last)[-1] == "agent: Read."


def test_log_lines_on_stdout_are_diagnostics():
    live = Live("log-lines-on-stdout")
    assert rows(live.store.snapshot)[1:] == ["agent: Hello."]
    assert len(live.diagnostics) == 2


def test_message_behind_a_terminal_title_is_read():
    assert rows(end("terminal-title-before-json"))[1:] == ["agent: Hello."]


def test_lone_surrogate_becomes_a_replacement_character():
    last = end("lone-surrogate-in-title")
    assert calls(last)[0].title == "Find key \ufffd"
    assert rows(last)[-1] == "agent: Done."
    assert "\\ud" not in repr(last)


def test_sign_in_is_needed_until_the_retry_succeeds():
    refused = history("auth-required-then-retry")[3]
    assert refused.status == "needs_auth"
    assert [method.id for method in refused.agent.auth_methods] == ["browser"]
    assert end("auth-required-then-retry", stop_reason=None).error is None


def test_history_replayed_on_a_resume_is_not_doubled():
    assert rows(end("resume-replays-history")) == [
        "user: Pick a colour",
        "agent: Green.",
        "user: Again?",
        "agent: Blue.",
    ]


def test_quota_error_with_the_sign_in_code_only_fails_the_turn():
    error = end("error-32000-is-not-sign-in", stop_reason=None).turn.error
    assert (error.code, error.message) == (-32000, "The monthly request limit has been reached")


def test_text_for_the_model_makes_no_row():
    assert rows(end("text-for-the-model-only", stop_reason=None)) == [
        "user: Explain notes.md",
        "agent: It is a list.",
    ]


def test_text_hidden_from_scrollback_makes_no_row_but_is_observable():
    assert rows(end("hidden-from-scrollback")) == [
        "user: Build it",
        "agent: Started.",
        "agent: The build passed.",
    ]
    assert "user_message_chunk" in [each.kind for each in Live("hidden-from-scrollback").updates]


def test_later_user_message_that_begins_like_the_prompt_is_no_echo():
    assert rows(end("later-user-message-repeats-prompt")) == [
        "user: Continue with the tests",
        "agent: Half done.",
        "user: Continue",
        "agent: All done.",
    ]


def test_permission_takes_input_that_comes_later():
    name = "permission-input-comes-later"
    (request,) = end(name, status="waiting", stop_reason=None).permissions
    assert request.tool_call.raw_input == {"command": "rm -r build"}
    assert {each.key for snapshot in history(name) for each in snapshot.permissions} == {
        request.key
    }


def test_permission_shows_both_its_description_and_its_command():
    (request,) = end("permission-for-a-command-v2", status="waiting", stop_reason=None).permissions
    assert request.description == "This tidies the project.\n\nrm -r build"


def test_cursor_task_is_dispatched_and_named():
    last = end("cursor-task")
    assert last.delegation_counts == DelegationCounts(dispatched=1)
    assert calls(last)[0].subagent_id == "a1"


@pytest.mark.parametrize(
    ("name", "worker", "said", "answer"),
    [
        ("devin-workers", ("Audit", "List the dependencies"), "agent: Three.", "Audited."),
        (
            "grok-workers",
            ("Count tests", "Count the test files."),
            "agent: Nine.",
            "There are nine.",
        ),
    ],
)
def test_vendors_worker_is_counted_once_and_has_its_own_rows(name, worker, said, answer):
    last = end(name)
    assert last.delegation_counts == DelegationCounts(dispatched=1, outstanding=0, completed=1)
    assert (last.delegations["w1"].name, last.delegations["w1"].task) == worker
    assert (rows(last.transcript_of("w1"))[-1], last.turn.text) == (said, answer)


def test_groks_plan_waits_for_approval():
    last = end("grok-asks", status="waiting", stop_reason=None)
    assert last.plan_text == "# Steps\n\n1. Rename the module."


def test_modes_that_repeat_an_option_make_no_second_control():
    assert values(end("modes-repeat-an-option", stop_reason=None)) == {"thought_level": "high"}


def test_mode_update_moves_the_option_that_the_modes_repeat(tmp_path):
    update = {"sessionUpdate": "current_mode_update", "currentModeId": "off"}
    message = {"method": "session/update", "params": {"sessionId": "s1", "update": update}}
    longer, line = tmp_path / "longer.jsonl", json.dumps({"from": "agent", "message": message})
    longer.write_text((CASES / "modes-repeat-an-option.jsonl").read_text() + line)
    assert values(end_state(longer)) == {"thought_level": "off"}


def test_reason_is_read_from_the_errors_data():
    last = end("reason-in-data-message", status="needs_auth", stop_reason=None)
    assert last.turn.error.detail == "The login has lapsed. Sign in again."
