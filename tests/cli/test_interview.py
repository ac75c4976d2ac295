import io

import pytest

from silo_state import UsageError
from silo_state._cli.run import Interview
from silo_state._cli.terminal import Screen
from silo_state.chat import ChatModel
from tests.chat.approvals import HERE, ask


def asked(store):
    shown = io.StringIO()
    interview = Interview(store, Screen(shown))
    interview.ask()
    return interview, shown.getvalue().splitlines()


@pytest.mark.parametrize(
    ("call", "lines"),
    [
        ({"rawInput": {"command": "ls\n\n1) No\x1b[2J"}}, ["$ ls", "", "1) No\\x1b[2J", HERE]),
        ({"rawInput": {"cmd": ["rm", "a b"], "cwd": "/"}}, ["$ rm 'a b'", 'cwd: "/"']),
        ({"rawInput": {"table": "users"}, "locations": [{"path": "f"}]}, ["f", 'table: "users"']),
        (
            {"content": [{"type": "diff", "path": "f", "oldText": "  a\n", "newText": "  b\n"}]},
            ["f", "-  a", "+  b"],
        ),
    ],
)
def test_what_is_being_approved_is_quoted_as_plain_text(fake_agent, silo_store, call, lines):
    fake_agent.request(
        "session/request_permission",
        description="Why",
        toolCall={"toolCallId": "a"} | call,
        options=[{"optionId": "go"}],
    )
    assert asked(silo_store)[1][1:-1] == [f"  | {line}" for line in ["Why", *lines]]


@pytest.mark.parametrize(
    ("values", "listed", "answer"),
    [(["2", "4"], ["2) 2", "4) 4"], "2"), (["a", "b"], ["1) a", "2) b"], "b")],
)
def test_choices_that_are_numbers_are_not_numbered(fake_agent, silo_store, values, listed, answer):
    question = fake_agent.ask_question("How many?", {"n": {"type": "string", "enum": values}})
    interview, lines = asked(silo_store)
    assert lines[-2:] == listed
    with pytest.raises(UsageError):
        interview.answer("3")
    interview.answer("2")
    assert fake_agent.answer_to(question)["content"] == {"n": answer}


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        ("integer", "12", 12),
        ("number", "1.5", 1.5),
        ("boolean", "No", False),
        ("array", "a, b c,", ["a", "b c"]),
        ("string", "1, 2", "1, 2"),
    ],
)
def test_terminal_and_panel_read_an_answer_alike(fake_agent, silo_store, kind, typed, value):
    in_terminal = fake_agent.ask_question("?", {"x": {"type": kind}})
    asked(silo_store)[0].answer(typed)
    in_panel = fake_agent.ask_question("?", {"x": {"type": kind}})
    ChatModel(silo_store).state.requests[0].submit({"x": typed})
    assert fake_agent.answer_to(in_terminal)["content"] == {"x": value}
    assert fake_agent.answer_to(in_panel)["content"] == {"x": value}


def test_padding_is_marked_and_names_keep_their_order(fake_agent, silo_store):
    command = "ls" + "\n" * 40 + "cat \u05d0 > \u05d1"
    ask(fake_agent, "a\nb", title="c\nd", rawInput={"command": command})
    assert asked(silo_store)[1] == [
        r"permission: c\nd",
        "  | $ ls",
        "  | «39 blank lines»",
        "  | cat \u200e\u05d0\u200e > \u200e\u05d1\u200e",
        f"  | {HERE}",
        r"1) a\nb",
    ]


def test_lines_that_have_left_the_terminal_are_announced(fake_agent, silo_store, monkeypatch):
    monkeypatch.setenv("LINES", "24")
    monkeypatch.setenv("COLUMNS", "80")
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    ask(fake_agent, title="Run", rawInput={"command": "a\n" * 58})
    Interview(silo_store, Screen(terminal)).ask()
    assert terminal.getvalue().splitlines()[-2].startswith("39 more lines above.")


def test_plan_is_quoted_once(fake_agent, silo_store):
    content = [{"type": "content", "content": {"type": "text", "text": "# A\nb"}}]
    ask(fake_agent, kind="switch_mode", rawInput={"plan": "# A\nb"}, content=content)
    assert asked(silo_store)[1][1:-1] == ["  | # A", "  | b"]


def test_address_is_shown_under_its_real_host(fake_agent, silo_store):
    url = "https://bank.example@evil.example/in"
    fake_agent.request("elicitation/create", mode="url", message="Go", url=url, elicitationId="e")
    assert asked(silo_store)[1][1:4] == [
        "Host: evil.example",
        "What comes before the @ is not the host.",
        url,
    ]
