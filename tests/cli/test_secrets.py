"""The command prints no secret."""

import io
import sys

import pytest

from silo_state._cli.main import main
from silo_state._cli.terminal import Screen
from tests.cli.test_command import command

KEY = "made-up-5d8e2b7a90c1f346"


def test_list_of_agents_hides_a_key_among_the_arguments(machine, capsys):
    machine.install("mine")
    entry = {"command": "mine", "args": ["--region", "us-east-1", "--api-key", KEY]}
    main(["agents", "--settings", str(machine.configure({"a": entry}))])
    assert capsys.readouterr().out == "a: mine --region us-east-1 --api-key '[key]'\n"


@pytest.mark.parametrize(
    "words",
    [
        ["mine", "--api-key", KEY],
        ["--", f"mine --api-key {KEY}"],
        ["--verbose", "--", sys.executable, "-c", "import sys; exit(sys.argv)", f"--api-key={KEY}"],
    ],
)
def test_error_hides_a_key_among_the_arguments(words):
    done = command("run", *words)
    assert done.returncode != 0
    assert "[key]" in done.stderr
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize("size", [1, 2, 7, 30, 200])
def test_secret_is_hidden_however_a_message_is_cut(size):
    screen, said = Screen(shown := io.StringIO()), f"The key {KEY} has expired, so renew {KEY}"
    screen.secrets.add(KEY)
    for start in range(0, len(said), size):
        screen.stream("1", "agent", said[start : start + size])
    screen.end_line()
    assert shown.getvalue() == "agent: The key [key] has expired, so renew [key]\n"
