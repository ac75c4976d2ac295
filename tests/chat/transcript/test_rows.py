import pytest

from silo_state import Location, ResourceLink
from silo_state.chat import ChatModel
from tests.chat.user import click, labels, lines, press

OPTIONS = [{"optionId": "no", "name": "No", "kind": "reject_once"}]
MINUS = "\N{MINUS SIGN}"


@pytest.fixture
def clicked():
    return []


@pytest.fixture
def model(agent, clicked):
    with agent.connect(cwd="/project") as store:
        yield ChatModel(store, on_location=clicked.append)


def call(agent, **fields):
    agent.update("tool_call", **{"toolCallId": "c", "status": "completed"} | fields)


def copied(model):
    actions = [span.action for each in model.paragraphs for span in each.spans if span.action]
    return [each.copies for each in actions if each.copies]


@pytest.mark.parametrize(
    ("kind", "title", "shown"),
    [
        ("read", "a.py", "Read a.py"),
        ("delete", "read/a.py", "Delete read/a.py"),
        ("read", "read", "Read a.py"),
        ("read", "ReadFile: a.py", "Read a.py"),
        ("read", "Reading ...ject/a.py", "Reading a.py"),
        ("read", "Reading ...other/a.py", "Reading ...other/a.py"),
        ("read", "Read file '/project/src/a.py'", "Read file 'src/a.py'"),
        ("read", "project/a.py", "Read a.py"),
        ("read", "/project2/a.py", "Read /project2/a.py"),
        ("read", "/old/project/a.py", "Read /old/project/a.py"),
        ("execute", "rm /project/a.py", "Run rm /project/a.py"),
    ],
)
def test_call_says_its_kind_once_and_a_short_path(agent, model, kind, title, shown):
    call(agent, kind=kind, title=title, locations=[{"path": "/project/a.py"}])
    assert lines(model) == [f"✓ {shown}"]


def test_command_is_named_if_the_title_only_describes_it(agent, model):
    call(agent, kind="execute", title="Run a check", rawInput={"command": "make test"})
    assert lines(model) == ["✓ Run a check · make test"]


def test_refused_call_does_not_say_failed(agent, model):
    agent.request("session/request_permission", toolCall={"toolCallId": "c"}, options=OPTIONS)
    press(model.state.requests[0], "No")
    agent.update("tool_call_update", toolCallId="c", title="rm a", status="failed")
    assert lines(model) == ["⊘ rm a  refused"]


def test_input_is_plain_and_apart_from_the_output(agent, model):
    call(agent, kind="search", title="x", rawInput={"pattern": r"\bx"}, rawOutput="a.py")
    click(model, "Search")
    assert lines(model)[1:] == ["Input", r"pattern: \bx", "Output", "a.py"]


def test_edit_counts_its_lines_and_leads_to_the_agents_line(agent, model, clicked):
    diff = {"type": "diff", "path": "/project/a.py", "oldText": "a\nb\n", "newText": "a\nc\nd\n"}
    place = {"path": "/project/a.py", "line": 7}
    call(agent, kind="edit", title="Editing files", content=[diff], locations=[place])
    assert lines(model) == [f"✓ Editing files · a.py  +2 {MINUS}1"]
    click(model, "Editing")
    click(model, "a.py:7")
    assert clicked == [Location(**place)]


def test_long_output_is_read_a_page_at_a_time_and_copied_whole(agent, model):
    output = [f"line {number}" for number in range(1050)]
    call(agent, title="Log", rawOutput="\n".join(f"\x1b[32m{each}" for each in output))
    click(model, "Log")
    click(model, "Show all 1,050 lines")
    seen = lines(model)[2:-1]
    while "Next" in lines(model)[-1]:
        click(model, "Next")
        assert len(model.paragraphs) < 200
        seen += lines(model)[2:-1]
    assert seen == output
    assert copied(model) == ["\n".join(output)]
    click(model, "First")
    assert lines(model)[2] == "line 0"


def test_one_huge_line_is_folded_too(agent, model):
    call(agent, title="Log", rawOutput="x" * 300_000)
    click(model, "Log")
    assert sum(map(len, lines(model))) < 7000
    assert copied(model) == ["x" * 300_000]


def test_thought_is_markdown(agent, model):
    agent.think("**Reading**\n\nIt is short.")
    click(model, "Thinking")
    assert lines(model) == ["Thinking", "Reading", "It is short."]


def test_only_the_fences_of_a_prompt_are_markdown(model):
    model.send("Fix *this*:\n```\nx = 1\n```\nPlease")
    assert [each.kind for each in model.paragraphs] == ["user", "code_header", "code", "user"]
    assert lines(model)[0] == "Fix *this*:"


def test_very_long_prompt_is_folded(model):
    text = "\n".join(f"line {number}" for number in range(2000))
    model.send(text)
    assert lines(model)[0].count("\n") < 60
    assert copied(model) == [text]


def test_attached_file_can_be_clicked(model, clicked):
    model.store.prompt(["See", ResourceLink(uri="file:///project/a%20b.py", name="a b.py")])
    click(model, "a b.py")
    assert clicked == [Location(path="/project/a b.py")]


def test_link_to_a_file_in_a_thought_can_be_clicked(agent, model, clicked):
    agent.update("agent_thought_chunk", content={"type": "text", "text": "See [it](a.py:3)"})
    click(model, "Thinking")
    click(model, "it")
    assert clicked == [Location(path="/project/a.py", line=3)]


def test_plan_in_an_opened_call_is_markdown_and_is_told_once(agent, model, clicked):
    plan = "# Steps\n\nMend [it](a.py)"
    content = [{"type": "content", "content": {"type": "text", "text": plan}}]
    given = {"rawInput": {"plan": plan}, "content": content, "rawOutput": f"Approved: {plan}"}
    call(agent, title="Ready", kind="switch_mode", **given)
    click(model, "✓")
    assert lines(model) == ["✓ Ready", "Steps", "Mend it"]
    click(model, "it")
    assert clicked == [Location(path="/project/a.py")]


def test_nested_input_is_an_outline(agent, model):
    call(agent, title="Todos", rawInput={"todos": [{"do": "Read", "tags": []}, "Rest"], "n": 2})
    click(model, "✓")
    assert lines(model)[2:] == ["todos:", "  - do: Read", "    tags: []", "  - Rest", "n: 2"]


def test_input_that_is_only_a_known_path_is_left_out(agent, model):
    given = {"rawInput": {"file": "/project/a"}, "locations": [{"path": "/project/a"}]}
    call(agent, title="a", kind="read", **given)
    click(model, "✓")
    assert lines(model) == ["✓ Read a", "a"]


def test_nothing_stands_between_a_command_and_its_output(agent, model):
    given = {"rawInput": {"command": "wc a"}, "locations": [{"path": "/project/a"}]}
    call(agent, title="wc a", kind="execute", rawOutput="3", **given)
    click(model, "✓")
    assert lines(model)[1:] == ["a", "$ wc a", "Output", "3"]


def test_link_to_a_file_in_a_plan_to_approve_can_be_clicked(agent, model, clicked):
    about = {"toolCallId": "c", "kind": "switch_mode", "rawInput": {"plan": "[Mend](a.py:3)"}}
    agent.request("session/request_permission", toolCall=about, options=OPTIONS)
    model.state.requests[0].detail[0].spans[0].action.run()
    assert clicked == [Location(path="/project/a.py", line=3)]


def test_a_little_context_is_not_shown_as_none(agent, model):
    agent.update("usage_update", used=100, size=200_000)
    assert model.state.usage == "<1% of context"


def test_answer_can_be_copied_as_markdown(agent, model):
    model.send("Hi")
    agent.say("**Hello**")
    agent.end_turn()
    assert copied(model) == ["**Hello**"]


def test_failed_turn_can_be_tried_again(agent, model):
    model.send("Hi")
    agent.fail_turn("Overloaded")
    assert labels(model.state.requests[0]) == ["Retry", "Dismiss"]
    press(model.state.requests[0], "Retry")
    assert (lines(model), model.state.requests) == (["Hi", "Overloaded", "Hi"], ())
    agent.fail_turn("Overloaded")
    press(model.state.requests[0], "Dismiss")
    assert model.state.requests == ()


def test_usage_is_never_over_full_nor_free(agent, model):
    agent.update("usage_update", used=3, size=2, cost={"amount": 0.004, "currency": "USD"})
    assert model.state.usage == "100% of context · <0.01 USD"


def test_nested_worker_is_under_its_parent_and_the_badge_goes(agent, model):
    agent.start_worker("a")
    agent.start_worker("b")
    agent.start_worker("child", parent="a")
    cards = model.state.workers
    assert [each.key for each in cards] == ["worker a", "worker child", "worker b"]
    assert ["↳" in each.mark.text for each in cards] == [False, True, False]
    for name in ("child", "a", "b"):
        agent.finish_worker(name)
    assert model.state.badge == ""


def test_old_workers_keep_their_cards_only_while_they_run(agent, model):
    for number in range(20):
        agent.start_worker(f"w{number}")
        if number != 3:
            agent.finish_worker(f"w{number}")
    assert [each.key for each in model.state.workers] == [
        f"worker w{n}" for n in (3, *range(8, 20))
    ]
    assert model.state.workers == ChatModel(model.store).state.workers


def test_cards_are_not_made_again_when_something_else_changes(agent, model):
    agent.start_worker("a")
    agent.ask_permission("Write")
    before = model.state
    agent.start_worker("b")
    assert model.state.requests[0] is before.requests[0]
    assert model.state.workers[0] is before.workers[0]


@pytest.mark.parametrize(("severity", "is_folded"), [("warning", True), ("error", False)])
def test_long_notice_is_folded_unless_it_is_an_error(agent, model, severity, is_folded):
    agent.update("notice", severity=severity, title="Billing", description="word " * 60 + "end")
    assert lines(model)[-1].endswith("…") == is_folded
    if is_folded:
        click(model, lines(model)[0])
    assert lines(model)[-1].endswith("end")


@pytest.mark.parametrize(
    ("title", "kind", "given", "shown"),
    [
        ('read_files: {"files":["a.py"]}', "read", {"files": ["a.py"]}, "Read a.py"),
        ("read_text_file", "read", {"path": "a.py"}, "Read a.py"),
        ("shell · ls -l", None, {"command": "ls -l"}, "Run ls -l"),
        ("ls", "execute", {"command": "ls"}, "Run ls"),
        ('echo {"a": 1}', "execute", {"command": 'echo {"a": 1}'}, 'Run echo {"a": 1}'),
        ("task", None, {"prompt": "Study it", "subagent_type": "any"}, "Delegate Study it"),
        ("lookup_order", None, {"order": "A17"}, "lookup_order · A17"),
    ],
)
def test_title_that_is_a_tools_name_gives_way_to_the_input(agent, model, title, kind, given, shown):
    call = {"toolCallId": "c", "title": title, "kind": kind, "rawInput": given}
    agent.update("tool_call", status="completed", **call)
    assert lines(model) == [f"✓ {shown}"]


def test_call_that_waits_for_permission_does_not_say_that_it_runs(agent, model):
    call = agent.run_tool("rm a", status="in_progress")
    options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
    agent.request("session/request_permission", toolCall={"toolCallId": call}, options=options)
    assert lines(model)[0].endswith("needs you")
    model.state.requests[0].actions[0].run()
    assert lines(model)[0].endswith("running")
