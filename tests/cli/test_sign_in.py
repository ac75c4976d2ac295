import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.test_command import command

AGENT = ["--", sys.executable, str(Path(__file__).with_name("locked_agent.py"))]
# The terminal becomes the command's own, so that Ctrl-C is a signal.
IN_A_TERMINAL = """
import os, signal, sys
from silo_state._cli.main import main
os.login_tty(0)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main())
"""


class User:
    def __init__(self, terminal):
        self.terminal, self.shown, self.position = terminal, b"", 0

    def sees(self, text):
        while (found := self.shown.find(text.encode(), self.position)) < 0:
            assert select.select([self.terminal], [], [], 30)[0], self.shown
            self.shown += os.read(self.terminal, 4096)
        self.position = found + len(text)

    def types(self, text, *, and_sees):
        os.write(self.terminal, text.encode())
        self.sees(and_sees)


@pytest.fixture
def user(machine):
    ours, theirs = os.openpty()
    words = [
        sys.executable,
        "-c",
        IN_A_TERMINAL,
        "run",
        "--journal",
        machine.home / "journal",
        *AGENT,
    ]
    with subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs) as run:
        try:
            user = User(ours)
            user.sees("3) Password")
            yield user
            os.write(ours, b":quit\n")
            assert run.wait(30) == 0
        finally:
            run.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize("choice", ["3\n", ":login tui\n"])
def test_sign_in_command_has_the_keyboard_and_the_session_goes_on(user, choice):
    user.types(choice, and_sees="password? ")
    user.types("right\nHello\n", and_sees="turn ended")


@pytest.mark.parametrize("mistake", ["wrong\n", "\x03"])
def test_failed_or_interrupted_sign_in_can_be_tried_again(user, mistake):
    user.types("9\n", and_sees="from 1 to 4")
    user.types("3\n", and_sees="password? ")
    user.types(mistake, and_sees="error: The sign-in")
    user.types("1\nHello\n", and_sees="turn ended")


def test_command_that_the_agent_names_is_shown_and_runs_on_a_yes(user):
    user.types(":login named\n", and_sees="asks you to run")
    user.sees("locked_agent.py login")
    user.types("y\n", and_sees="password? ")
    user.types("right\nHello\n", and_sees="turn ended")


def test_command_that_the_agent_names_is_not_run_without_a_yes(user):
    user.types("4\n", and_sees="Run it? ")
    user.types("\nHello\n", and_sees="turn ended")
    assert b"password? " not in user.shown


def test_key_reaches_the_agent_but_not_the_screen_or_the_journal(user, machine):
    user.types("2\n", and_sees="(not shown): ")
    user.types("very-secret-key\n", and_sees="\n")
    user.types("Hello\n", and_sees="turn ended")
    assert "very-secret-key" in (machine.home / "signed-in").read_text()
    assert b"very-secret-key" not in user.shown + (machine.home / "journal").read_bytes()


def test_piped_run_offers_no_terminal_method_and_takes_login():
    done = command("run", *AGENT, typed=":login plain\nHello\n")
    assert "one of plain, key." in done.stdout
    assert (done.returncode, "turn ended: refusal" in done.stdout) == (1, True)
