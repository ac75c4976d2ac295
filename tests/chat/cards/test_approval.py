import json
import re

import pytest

from tests.chat.approvals import HERE, any_command, ask
from tests.chat.user import labels

PLAN = "# Plan\n\n1. Add a farewell.\n"
PATCH = "\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n"


def shown(model):
    splices = []
    model.paced_body(model.state.requests[0], lambda run: run()).subscribe(splices.extend)
    return [each.text for splice in splices for each in splice.paragraphs]


def read_back(lines):
    """The command that a reader would take them for, but for the order within a run of padding."""
    text = "\n".join(lines).removeprefix("$ ").replace("\n↪", "").replace("\u200e", "")
    text = re.sub(r"«(\d+) blank lines»", lambda found: "\n" * (int(found[1]) - 1), text)
    text = re.sub(r"«(\d+) spaces? and ", lambda found: " " * int(found[1]) + "«", text)
    text = re.sub(r"«(\d+) spaces»", lambda found: " " * int(found[1]), text)
    text = re.sub(r"«(\d+) tabs?»", lambda found: "\t" * int(found[1]), text)
    return re.sub(
        r"\\(r|x..|u....)", lambda found: found[0].encode().decode("unicode_escape"), text
    )


def with_padding_in_order(text):
    text = re.sub(r"(?m)^[ \t]+$", "", text)
    return re.sub(r"[ \t]+", lambda found: "".join(sorted(found[0])), text)


def test_every_character_of_any_command_is_shown_or_counted_in_order(agent, model):
    for seed in range(60):
        command = any_command(seed)
        ask(agent, rawInput={"command": command})
        lines = shown(model)[:-1]  # The last is the folder.
        assert with_padding_in_order(read_back(lines)) == with_padding_in_order(command), seed
        for line in lines:
            assert len(line) <= 502 and re.sub("[\t\u200e]", "", line).isprintable(), seed
            assert " " * 41 not in line.replace("\t", "    ") and "\u3164" not in line, seed
        assert "\n" * 4 not in "\n".join(lines), seed
        model.state.requests[0].actions[0].run()


def test_padding_is_marked_and_indentation_is_not(agent, model):
    ask(agent, rawInput={"command": "ls" + "\t" * 300 + "a" + "\n" * 40 + " " * 16 + "b"})
    assert shown(model) == ["$ ls«300 tabs»a", "«39 blank lines»", " " * 16 + "b", HERE]


def test_title_that_is_the_command_is_not_repeated(agent, model):
    ask(agent, title="a\nb", rawInput={"command": "a\nb"})
    assert shown(model) == ["$ a", "b", HERE]


def test_override_is_escaped_in_titles_labels_and_links(agent, model):
    blocks = [
        {"type": "resource_link", "uri": "file:///b", "name": "a\u202e"},
        {"type": "resource", "resource": {"uri": "c\u202e", "text": ""}},
    ]
    content = [{"type": "content", "content": each} for each in blocks]
    ask(agent, "d\u202e\ne", title="t\u202e", content=content)
    assert shown(model) == [r"t\u202e", r"a\u202e (file:///b)", r"c\u202e"]
    assert labels(model.state.requests[0]) == [r"d\u202e\ne"]


def test_question_is_escaped_but_its_answer_is_not(agent, model):
    asked = agent.ask_question(
        "\u05d0 \u05d1\u202e", {"x": {"type": "string", "enum": ["a\u202e"]}}
    )
    (card,) = model.state.requests
    (choice,) = card.fields[0].options
    assert (card.text, choice.name) == ("\u05d0 \u05d1\\u202e", r"a\u202e")
    card.submit({"x": choice.value})
    assert agent.answer_to(asked)["content"] == {"x": "a\u202e"}


def test_very_long_label_is_cut_on_its_button_and_whole_in_the_card(agent, model):
    ask(agent, "a" * 130)
    assert labels(model.state.requests[0]) == ["a" * 100 + "… (30 more characters above)"]
    assert shown(model)[-1] == "a" * 130


def test_plan_in_a_calls_input_and_content_is_drawn_once_as_markdown(agent, model):
    content = [{"type": "content", "content": {"type": "text", "text": PLAN}}]
    ask(agent, kind="switch_mode", rawInput={"plan": PLAN, "file": "p"}, content=content)
    assert shown(model) == ["Plan", "Add a farewell.", 'file: "p"']


@pytest.mark.parametrize(
    ("method", "key"), [("cursor/create_plan", "plan"), ("_x.ai/exit_plan_mode", "planContent")]
)
def test_plan_that_is_a_description_is_drawn_once_as_markdown(agent, model, method, key):
    agent.request(method, toolCallId="a", **{key: PLAN})
    assert shown(model) == ["Go ahead with this plan?", "Plan", "Add a farewell."]
    assert model.state.plan == ()
    model.state.requests[0].actions[0].run()
    assert model.state.plan[0].text == PLAN


def test_patch_in_the_input_is_drawn_as_a_diff(agent, model):
    ask(agent, rawInput={"fileName": "f", "diff": PATCH})
    assert shown(model) == ['fileName: "f"', *PATCH.strip().split("\n")]
    assert [each.kind for each in model.state.requests[0].detail[-2:]] == ["removed", "added"]


@pytest.mark.parametrize(("new", "added"), [("b\n", ["+b"]), ("c\n", ["+b", "+c"])])
def test_patch_is_left_out_only_if_a_diff_has_the_same_changes(agent, model, new, added):
    content = [{"type": "diff", "path": "f", "oldText": "a\n", "newText": new}]
    ask(agent, rawInput={"diff": PATCH}, content=content)
    assert [each.text for each in model.state.requests[0].detail if each.kind == "added"] == added


def test_request_with_only_an_id_says_that_it_has_no_details(agent, model):
    ask(agent, toolCallId="effect-1")
    assert shown(model) == ["The agent gave no details."]
    assert not any("effect-1" in each.text for each in model.paragraphs)


def test_request_that_may_be_about_several_calls_shows_them_all(agent, model):
    for each in ("ls", "rm a"):
        agent.update("tool_call", toolCallId=each, title="Run", rawInput={"command": each})
    ask(agent, title="Confirm")
    assert shown(model) == [
        *("Confirm", "The agent gave no details. It may or may not mean one of these:"),
        *("Run", "$ ls", "Run", "$ rm a"),
    ]
    agent.update("tool_call_update", toolCallId="rm a", rawInput={"command": "rm -r a"})
    assert shown(model)[-1] == "$ rm -r a"


@pytest.mark.parametrize(
    "given",
    [
        {"input": "*** Begin Patch\n*** Update File: /f\n@@\n-a\n+b\n*** End Patch"},
        {"file_path": "/f", "old_string": "a", "new_string": "b"},
    ],
)
def test_edit_that_has_only_arguments_is_drawn_as_a_diff(agent, model, given):
    ask(agent, title=f"apply_patch: {json.dumps(given)}", rawInput=given)
    assert shown(model) == ["apply_patch", "/f", "-a", "+b"]


def test_argument_of_several_lines_is_indented_and_not_escaped(agent, model):
    ask(agent, rawInput={"body": "a\nto: b", "to": "c"})
    assert shown(model) == ["body:", "  a", "  to: b", 'to: "c"']


def test_input_that_came_as_json_text_is_drawn_as_a_diff(agent, model):
    content = saying(json.dumps({"path": "/f", "content": "a\n"}))
    agent.update("tool_call", toolCallId="a", title="Write", kind="edit", content=content)
    ask(agent)
    assert shown(model) == ["Write", "/f", "+a"]


def saying(words):
    return [{"type": "content", "content": {"type": "text", "text": words}}]


@pytest.mark.parametrize(("title", "kind"), [("mcp__app__find", "other"), ("FetchURL", "fetch")])
def test_any_input_that_came_as_json_text_is_drawn_as_arguments(agent, model, title, kind):
    content = saying('{"order": "A17", "count": 2}')
    agent.update("tool_call", toolCallId="a", title=title, kind=kind, content=content)
    ask(agent, title=title, content=saying("May I?"))
    assert shown(model) == [title, 'order: "A17"', "count: 2", "May I?"]


def test_json_text_that_is_not_the_requests_input_is_shown_too(agent, model):
    agent.update("tool_call", toolCallId="a", title="find", content=saying('{"order": "A17"}'))
    ask(agent, rawInput={"order": "B2"})
    assert shown(model) == ["find", 'order: "B2"', '{"order": "A17"}']


def test_request_to_go_on_names_the_tool_that_waits(agent, model):
    agent.update("tool_call", toolCallId="c", title="send_mail", rawInput={"to": "b"})
    ask(agent, title="Confirm")
    assert shown(model) == ["Confirm", "send_mail", 'to: "b"']
