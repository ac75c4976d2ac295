"""A program that signs the user in, run where the user can type into it."""

import subprocess
from collections.abc import Mapping

from attrs import field, frozen

from silo_state._state.value import Value
from silo_state._transports.programs import invocation


@frozen(kw_only=True)
class SignInCommand(Value):
    """The user signs in by running this in a terminal. `Connection.sign_in_command` gives it."""

    command: tuple[str, ...]
    """The program and its arguments."""
    env: Mapping[str, str] = field(repr=False, hash=False)
    """The whole environment to run it in."""
    cwd: str | None = None
    """The folder to run it in, or `None` for the app's."""

    def run(self) -> int:
        """Run it in the app's own terminal, and return its exit code.

        It blocks the thread that calls it, which may be any. It raises `OSError` if the program
        cannot start, or `ValueError` if an argument cannot be passed on.
        """
        words = invocation(self.command, self.env, self.cwd)
        return subprocess.call(words, env=self.env, cwd=self.cwd)
