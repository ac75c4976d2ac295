"""Hiding what is typed. `getpass` will not do while a thread is already waiting for the line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import time
    from ctypes import wintypes

    _ECHO_INPUT = 0x4
    _POLL_SECONDS = 0.02
    _kernel = ctypes.WinDLL("kernel32")

    @contextmanager
    def hidden_typing() -> Iterator[bool]:
        """Gives whether it is hidden."""
        console, shown = _console(), _mode()
        if shown is None or not _kernel.SetConsoleMode(console, shown & ~_ECHO_INPUT):
            yield False
            return
        try:
            yield True
        finally:
            _kernel.FlushConsoleInputBuffer(console)
            _kernel.SetConsoleMode(console, shown)

    def wait_for_a_key() -> None:
        """A console's read may keep the mode that it began in, so none should begin sooner."""
        while _mode() is not None and not msvcrt.kbhit():
            time.sleep(_POLL_SECONDS)

    def _console() -> wintypes.HANDLE:
        return wintypes.HANDLE(msvcrt.get_osfhandle(sys.stdin.fileno()))

    def _mode() -> int | None:
        mode = wintypes.DWORD()
        return mode.value if _kernel.GetConsoleMode(_console(), ctypes.byref(mode)) else None

else:
    import termios

    @contextmanager
    def hidden_typing() -> Iterator[bool]:
        """Gives whether it is hidden. Half a secret is dropped at the end, or it would be sent."""
        if not sys.stdin.isatty():
            yield False
            return
        shown, hidden = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
        local_modes = 3
        hidden[local_modes] = hidden[local_modes] & ~termios.ECHO | termios.ECHONL
        try:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, hidden)
            yield True
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, shown)

    def wait_for_a_key() -> None:
        """There is no need, since a terminal's mode holds for a read that has begun."""
