"""Hiding what is typed. `getpass` will not do while a thread is already waiting for the line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hidden_typing() -> Iterator[bool]:
    """Gives whether it is hidden. Half a secret is dropped at the end, or it would be a prompt."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield False
        return
    import termios

    shown, hidden = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    local_modes = 3
    hidden[local_modes] = hidden[local_modes] & ~termios.ECHO | termios.ECHONL
    try:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, hidden)
        yield True
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, shown)
