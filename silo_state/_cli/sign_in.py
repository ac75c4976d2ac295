"""Signing in at the terminal. The caller sees to it that nothing else reads the keyboard."""

import signal
from getpass import getpass

from silo_state import AuthMethod, Reply, SessionStore, SignInCommand, UsageError
from silo_state._cli.screen import Screen, one_line
from silo_state.chat._legible import literal_text
from silo_state.chat._wording import sign_in_line


def methods(store: SessionStore) -> dict[str, AuthMethod]:
    agent = store.connection.agent
    return {each.id: each for each in agent.auth_methods} if agent else {}


def offer(store: SessionStore, screen: Screen, *, by_number: bool) -> None:
    for number, method in enumerate(methods(store).values(), 1):
        detail = f": {method.description}" if method.description else ""
        screen.line(f"{number if by_number else method.id}) {method.name}{detail}")
        if method.command:
            screen.quote(literal_text(sign_in_line(method, method.command)))
    if by_number and methods(store):
        screen.line("Type a number to sign in.")


def perform(store: SessionStore, method_id: str, screen: Screen) -> Reply[None]:
    method, key = methods(store).get(method_id, AuthMethod()), None
    screen.end_line()
    try:
        if method.type == "terminal" or (method.command and _may_run(method, screen)):
            if code := _run(store.connection.sign_in_command(method_id)):
                raise UsageError(f"The sign-in command exited with code {code}.")
        elif method.takes_key:
            # With none, the agent looks in its own environment.
            key = getpass(one_line(f"Key for {method.name} (not shown):") + " ").strip() or None
    except (KeyboardInterrupt, EOFError):
        raise UsageError("The sign-in was cancelled.") from None
    except OSError as error:
        raise UsageError(f"Cannot sign in: {error}") from error
    return store.authenticate(method_id, key=key)


def _may_run(method: AuthMethod, screen: Screen) -> bool:
    """The agent chose this program, so the user must see it and agree."""
    screen.line("The agent asks you to run:")
    line = literal_text(sign_in_line(method, method.command))
    screen.quote(line)
    screen.note_overflow(line, 0)
    return input("Run it? [y/N] ").strip().lower() in ("y", "yes")


def _run(command: SignInCommand) -> int:
    """As in a shell, Ctrl-C is the program's, and the keyboard is ours only once it has exited."""
    before = signal.signal(signal.SIGINT, lambda *_: None)  # It would inherit `SIG_IGN`.
    try:
        return command.run()
    finally:
        signal.signal(signal.SIGINT, before)
