import json
import os
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from tests.cli.test_sign_in import IN_A_TERMINAL, User

AGENT = ["--", sys.executable, str(Path(__file__).with_name("asking_agent.py"))]


@pytest.fixture
def user():
    """One who is being asked for the secret. The terminal must echo once the command has ended."""
    ours, theirs = os.openpty()
    words = [sys.executable, "-c", IN_A_TERMINAL, "run", *AGENT]
    with subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs) as run:
        try:
            user = User(ours)
            user.types("Hello\n", and_sees="token (string, not shown)")
            yield user
            os.write(ours, b":quit\n")
            assert run.wait(30) == 0
            assert termios.tcgetattr(ours)[3] & termios.ECHO
        finally:
            run.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize("secret", ["hunter2", ":hunter2 "])
def test_secret_reaches_the_agent_as_typed_and_only_it_is_hidden(user, machine, secret):
    user.types(f"{secret}\n", and_sees="name (string)")
    user.types("Ada\n", and_sees="turn ended")
    response = json.loads((machine.home / "response").read_text())
    assert response["content"] == {"token": secret, "name": "Ada"}
    assert b"hunter2" not in user.shown and b"Ada" in user.shown


@pytest.mark.parametrize("keys", ["-\n", "hunt\x03"])
def test_typing_shows_again_once_the_question_is_declined_or_cancelled(user, keys):
    user.types(keys, and_sees="turn ended")
    user.types("Again\n", and_sees="not shown")
    assert b"hunt" not in user.shown and b"Again" in user.shown
