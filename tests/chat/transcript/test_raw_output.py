import pytest

from tests.chat.user import click, lines


def opened_call(agent, model, raw_output, said=None, kind="execute"):
    content = [{"type": "content", "content": {"type": "text", "text": said}}] if said else []
    call = {"title": "Call", "kind": kind, "rawInput": {"command": "echo hi"}, "content": content}
    agent.update("tool_call", toolCallId="a", status="completed", rawOutput=raw_output, **call)
    click(model, "Call")
    assert lines(model)[1:3] == ["$ echo hi", "Output"]
    return lines(model)[3:]


@pytest.mark.parametrize(
    ("raw_output", "shown"),
    [
        (
            {"stdout": "a\nb\n", "stderr": "c", "exitCode": 3},
            ["a", "b", "c", "Ended with exit code 3."],
        ),
        ({"commandLine": "echo hi", "exitCode": 0, "combinedOutput": "hi\r\n"}, ["hi"]),
        ({"stdout": "", "exit_code": 0}, ["Ended with exit code 0."]),
        ({"content": "a\nb"}, ["a", "b"]),
        ({"type": "Read", "Result": {"output": "a", "id": 1}}, ["a"]),
        (
            {"content": [{"type": "text", "text": "a"}], "details": {"exitCode": 2}},
            ["a", "Ended with exit code 2."],
        ),
        ({"count": 2}, ["{", '  "count": 2', "}"]),
        ([{"text": "a", "line": 1}], ["[", "  {", '    "text": "a",', '    "line": 1', "  }", "]"]),
    ],
)
def test_raw_output_is_shown_as_lines_if_it_is_text(agent, model, raw_output, shown):
    assert opened_call(agent, model, raw_output) == shown


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Needs approval: echo hi", ["Needs approval: echo hi", "hi"]),
        ("Output: hi", ["Output: hi"]),
        ("```\nhi\n```", ["hi"]),
    ],
)
def test_output_is_added_only_if_the_content_lacks_it(agent, model, said, shown):
    assert opened_call(agent, model, {"stdout": "hi\n"}, said) == shown


def test_file_that_the_content_previews_is_not_shown_twice(agent, model):
    assert opened_call(agent, model, {"output": "1: a\n2: b"}, "a\nb", "read") == ["a", "b"]
