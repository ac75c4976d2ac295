"""What any agent's tool call comes to: its tool, its edits, its workers and its end."""

import json
import pickle

import pytest

from silo_state import StdioMcpServer, changed_files, from_json, to_json, to_markdown
from silo_state._state.reading import outcome_of, use_of
from silo_state.testing import FakeAgent
from tests.support.views import calls, end_state, text

PATH = "/project/a.py"
TASK = {"task": "Call the customer", "agent_type": "billing"}
WRITE = {"path": PATH, "content": "new\n"}
APP = StdioMcpServer(name="app", command="/usr/bin/app-tools")
PATCH = f"*** Begin Patch\n*** Update File: {PATH}\n@@\n keep\n-old\n+new\n*** End Patch"
UNIFIED = "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n keep\n-old\n+new\n"
TAG = "<shellId: 1 completed with exit code 3>"
STATUS = "\n**Status:** Command failed with exit code 3"


def after(*reports, **options):
    """The state after these reports on one call, the last of which completes it."""
    agent = FakeAgent()
    with agent.connect(cwd="/project", mcp_servers=[APP], **options) as store:
        store.prompt("Go")
        for each in (*reports[:-1], {"status": "completed"} | reports[-1]):
            agent.update("tool_call_update", toolCallId="t", **each)
        agent.end_turn()
        return store.snapshot


def changes(snapshot):
    return [
        (each.path, each.operation, each.added, each.removed) for each in changed_files(snapshot)
    ]


def saying(words):
    return [{"type": "content", "content": text(words)}]


@pytest.mark.parametrize(
    "call",
    [
        {"title": "app/delegate_task"},
        {"title": "app_delegate_task"},
        {"title": "app-delegate_task"},
        {"title": "delegate_task (app)"},
        {"title": "delegate_task_app"},
        {"name": "mcp__app__delegate_task"},
        {"_meta": {"tool_name": "delegate_task.app"}},
        {"_meta": {"x": {"toolCall": {"toolName": "delegate_task", "extensionName": "app"}}}},
    ],
    ids=str,
)
def test_tool_of_the_apps_server_is_no_worker(call):
    last = after(call | {"rawInput": TASK})
    assert (calls(last)[0].mcp_server, use_of(calls(last)[0]).tool) == ("app", "delegate_task")
    assert last.delegation_counts.dispatched == 0


def test_journal_remembers_which_tools_are_a_servers(tmp_path):
    after({"title": "app_delegate_task", "rawInput": TASK}, journal=tmp_path / "j")
    assert end_state(tmp_path / "j").delegation_counts.dispatched == 0
    assert "app-tools" not in (tmp_path / "j").read_text()


def test_tool_of_the_apps_server_is_no_edit_even_when_stored():
    last = after({"title": "app_write_file", "kind": "edit", "rawInput": WRITE})
    assert changes(last) == changes(from_json(to_json(last))) == []


@pytest.mark.parametrize("name", ["app.py", "app/run_tests", "app/main.py"])
def test_file_that_is_named_like_a_server_is_still_edited(name):
    given = {"path": f"/project/{name}", "content": "new\n"}
    last = after({"title": name, "kind": "edit", "rawInput": given})
    assert changes(last) == [(f"/project/{name}", "modify", 1, 0)]


@pytest.mark.parametrize("name", ["app.py", "app/main.py"])
def test_file_in_a_title_is_no_tool_before_the_input_comes(name):
    given = {"path": f"/project/{name}", "content": "new\n"}
    last = after({"title": name, "kind": "edit"}, {"rawInput": given})
    assert changes(last) == [(f"/project/{name}", "modify", 1, 0)]


@pytest.mark.parametrize(
    ("title", "name"),
    [("run_commands: make", "run_commands"), ("shell · ls", "shell"), ("Fix the links", None)],
)
def test_title_gives_the_name_if_it_is_written_as_one(title, name):
    assert calls(after({"title": title}))[0].name == name


@pytest.mark.parametrize(
    "call",
    [
        {"rawInput": {"file_path": PATH, "old_string": "old\n", "new_string": "new\n"}},
        {"name": "edit", "rawInput": {"path": PATH, "before": "old\n", "after": "new\n"}},
        {"rawInput": {"path": PATH, "edits": [{"oldText": "old\n", "newText": "new\n"}]}},
        {"rawInput": {"command": "str_replace", "path": PATH, "old_str": "old", "new_str": "new"}},
        {"rawInput": {"tool": "x", "arguments": {"path": PATH, "old_str": "a", "new_str": "b"}}},
        {"rawInput": {"path": f"file://{PATH}", "old_text": "old", "new_text": "new"}},
        {"title": "apply_patch", "rawInput": {"input": PATCH}},
        {"title": "apply_patch", "rawInput": PATCH},
        {"title": "apply_diff", "rawInput": {"diff": UNIFIED}},
    ],
    ids=str,
)
def test_edit_is_known_by_its_arguments_and_outlasts_storing(call):
    last = after(call | {"kind": "other"}, {})
    for each in (last, from_json(to_json(last)), pickle.loads(pickle.dumps(last))):
        assert changes(each) == [(PATH, "modify", 1, 1)]


@pytest.mark.parametrize(
    "call",
    [
        {"name": "lint_file", "rawInput": WRITE},
        {"name": "git_log", "rawInput": {"path": PATH, "before": "2024", "after": "2023"}},
        {"name": "review_diff", "rawInput": {"diff": UNIFIED}},
        {"name": "create_file", "rawInput": WRITE | {"repo": "shop"}},
        {"name": "write_file", "rawInput": WRITE | {"dry_run": True}},
        {"name": "mcp__notes__write_file", "rawInput": WRITE},
        {"kind": "search", "rawInput": {"path": PATH, "text": "new"}},
        {"kind": "execute", "rawInput": {"command": "cat", "input": PATCH}},
    ],
    ids=str,
)
def test_look_alike_is_no_edit(call):
    assert changes(after(call)) == []


def test_patch_adds_moves_and_deletes():
    sections = [
        "*** Add File: new.py\n+one",
        "*** Update File: a.py\n*** Move to: b.py\n@@\n keep\n-old\n+new",
        "*** Delete File: gone.py",
    ]
    patch = "\n".join(["*** Begin Patch", *sections, "*** End Patch"])
    assert changes(after({"name": "apply_patch", "rawInput": {"patch": patch}})) == [
        ("/project/new.py", "add", 1, 0),
        ("/project/b.py", "move", 1, 1),
        ("/project/gone.py", "delete", 0, 0),
    ]


@pytest.mark.parametrize(
    ("result", "operation"),
    [
        ({"rawOutput": {"a": [{"fileExisted": False}]}}, "add"),
        ({"rawOutput": {"a": {"prev_exist": True}}}, "modify"),
        ({"rawOutput": '{"result": "File created at a.py"}'}, "add"),
        ({"content": saying(f"Created {PATH}")}, "add"),
        ({}, "modify"),
    ],
    ids=str,
)
def test_result_says_whether_the_file_was_there(result, operation):
    assert changes(after({"name": "write", "rawInput": WRITE}, result)) == [(PATH, operation, 1, 0)]


@pytest.mark.parametrize(
    ("address", "path"),
    [("file:///project/a%20b.py", "/project/a b.py"), ("file:///C:/shop/a.py", "C:/shop/a.py")],
)
def test_file_address_is_a_path(address, path):
    diff = {"type": "diff", "path": address, "oldText": "a", "newText": "b"}
    assert changes(after({"content": [diff]})) == [(path, "modify", 1, 1)]


@pytest.mark.parametrize(
    "result",
    [
        {"rawOutput": {"success": False}},
        {"rawOutput": '{"success": false}'},
        {"rawOutput": [{"result": "", "success": False}]},
        {"rawOutput": {"isError": True}},
        {"content": saying("Error: the disk is full")},
    ],
    ids=str,
)
def test_result_that_says_it_failed_outranks_the_status(result):
    last = after({"title": "Write", "kind": "edit", "rawInput": WRITE}, result)
    assert changes(last) == []
    assert "`Write` (failed)" in to_markdown(last)


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"exit_code": 3}, "failed"),
        ({"contents": [{"exitCode": 3}], "content": "broken"}, "failed"),
        ({"exit_code": 0, "error": None}, "completed"),
        ('{"success": false}', "completed"),
    ],
    ids=str,
)
def test_command_ends_by_its_exit_code_and_not_by_what_it_prints(result, outcome):
    assert outcome_of(calls(after({"kind": "execute", "rawOutput": result}))[0]) == outcome


def ran(**result):
    [call] = calls(after({"kind": "execute", "rawInput": {"command": "make"}}, result))
    return outcome_of(call), use_of(call).exit_code


def report(output, ending, command="make"):
    return saying(
        f"**Command:**\n```bash\n{command}\n```\n\n**Output:**\n```\n{output}\n```\n{ending}"
    )


@pytest.mark.parametrize(
    "result",
    [
        {"rawOutput": {"content": f"broken\n{TAG}"}},
        {"rawOutput": {"content": "<exited with exit code 3>"}},
        {"content": report("broken", STATUS)},
        {"content": report("broken", f"{STATUS}\n\n_Output was truncated_")},
    ],
    ids=str,
)
def test_agents_last_word_on_a_command_gives_its_exit_code(result):
    assert ran(**result) == ("failed", 3)


@pytest.mark.parametrize(
    ("result", "code"),
    [
        ({"rawOutput": {"content": f"{TAG}\n<shellId: 2 completed with exit code 0>"}}, 0),
        ({"rawOutput": {"content": TAG, "exitCode": 0}}, 0),
        ({"content": report(STATUS, "\n**Status:** Command succeeded with exit code 0")}, 0),
        ({"content": report(STATUS, "")}, None),
        ({"content": report("broken", STATUS, command="another")}, None),
        ({"content": saying(STATUS)}, None),
        ({"content": saying(TAG), "rawOutput": TAG}, None),
        ({"rawOutput": {"stdout": TAG}}, None),
        ({"rawOutput": {"content": "The child ended with exit code 3"}}, None),
        ({"rawOutput": {"stdout": "", "stderr": "broken\n"}}, None),
    ],
    ids=str,
)
def test_what_a_command_prints_is_not_its_exit_code(result, code):
    assert ran(**result) == ("completed", code)


def test_exit_code_goes_with_the_text_that_told_it():
    failed = {"kind": "execute", "rawInput": {"command": "make"}, "content": report("", STATUS)}
    last = after(failed | {"status": "completed"}, {"content": saying("Built")})
    assert outcome_of(calls(last)[0]) == "completed"


def job(query, *, success):
    return json.dumps({"query": query, "result": "said", "success": success})


@pytest.mark.parametrize(
    ("kind", "given", "queries"),
    [
        ("execute", {"commands": ["make"]}, ["make"]),
        ("execute", {"commands": ["make", "make test"]}, ["make", "make test"]),
        ("execute", {"commands": ["x" * 400]}, ["x" * 200 + " ... [cut short]"]),
        ("read", {"files": [{"path": PATH}, {"path": "/b"}]}, [f"{PATH}:1-9", "/b"]),
        ("search", {"queries": ["("]}, ["("]),
    ],
)
@pytest.mark.parametrize("outcome", ["completed", "failed"])
def test_results_that_are_replayed_as_lines_of_json_are_read(kind, given, queries, outcome):
    lines = [job(each, success=True) for each in queries[:-1]]
    lines.append(job(queries[-1], success=outcome == "completed"))
    last = after({"kind": kind, "rawInput": given}, {"rawOutput": "\n".join(lines)})
    for [call] in (calls(last), calls(from_json(to_json(last)))):
        assert (outcome_of(call), use_of(call).output) == (outcome, ("said",) * len(queries))


@pytest.mark.parametrize(
    "call",
    [
        {"kind": "execute", "rawInput": {"command": "curl shop/?q=shoes"}},
        {"kind": "read", "rawInput": {"path": "/project/shoes.json"}},
        {"kind": "execute"},
    ],
    ids=str,
)
def test_json_that_a_command_or_a_file_gives_is_only_text(call):
    printed = job("shoes", success=False)
    [row] = calls(after(call, {"rawOutput": printed}))
    assert (outcome_of(row), use_of(row).output) == ("completed", (printed,))


def test_json_in_the_text_of_another_kind_of_call_is_no_edit():
    waiting = {"kind": "other", "status": "pending", "content": saying(json.dumps(WRITE))}
    assert changes(after(waiting, {})) == []


def test_input_that_is_streamed_as_text_is_read(fake_agent, silo_store):
    fake_agent.update("tool_call", toolCallId="t", kind="edit", content=saying(json.dumps(WRITE)))
    [diff] = use_of(calls(silo_store.snapshot)[0]).diffs
    assert (diff.path, diff.new_text) == (PATH, "new\n")


@pytest.mark.parametrize(
    "call",
    [
        {"kind": "think", "rawInput": {"tasks": [{"task": "a", "agent": "me"}]}},
        {"kind": "think", "rawInput": {"tasks": [TASK | {"status": "pending"}]}},
        {"kind": "execute", "rawInput": TASK | {"command": "python eval.py"}},
        {"kind": "fetch", "rawInput": TASK | {"url": "https://example.com"}},
        {"title": "delegate_task", "rawInput": {"data": TASK, "kind": "MCPToolAction"}},
    ],
    ids=str,
)
def test_other_job_that_names_an_agent_is_no_worker(call):
    assert after(call).delegation_counts.dispatched == 0


@pytest.mark.parametrize("title", ["task: Check the links", "read_docs", "docs__helper"])
def test_new_title_takes_no_count_back(title):
    assert after({"title": "subagent"}, {"title": title}).delegation_counts.dispatched == 1


def test_count_is_taken_back_from_the_turn_that_had_it(fake_agent, silo_store):
    silo_store.prompt("One")
    call = fake_agent.run_tool("task", kind="other", status="pending")
    fake_agent.end_turn()
    silo_store.prompt("Two")
    fake_agent.run_tool("Links", kind="other", raw_input=TASK)
    fake_agent.update("tool_call_update", toolCallId=call, rawInput={"command": "task build"})
    assert [turn.dispatched for turn in silo_store.snapshot.turns] == [0, 1]


def test_refused_spawn_started_no_worker(fake_agent, silo_store):
    silo_store.prompt("Go")
    call = {"toolCallId": "t", "title": "spawn_agent", "rawInput": TASK}
    no = {"optionId": "no", "name": "Reject", "kind": "reject_once"}
    fake_agent.request("session/request_permission", toolCall=call, options=[no])
    assert silo_store.snapshot.delegation_counts.dispatched == 1
    silo_store.answer_permission(silo_store.snapshot.permissions[0].key, "no")
    assert silo_store.snapshot.delegation_counts.dispatched == 0


def test_export_hides_a_secret_in_an_edits_arguments():
    secret = "sk-0123456789abcdef"
    server = StdioMcpServer(name="app", command="/usr/bin/app", env={"API_KEY": secret})
    agent = FakeAgent()
    with agent.connect(mcp_servers=[server]) as store:
        agent.run_tool("Write", kind="edit", raw_input={"path": PATH, "content": secret})
        exported = to_markdown(store.snapshot)
    assert "+[key]" in exported
    assert secret not in exported
