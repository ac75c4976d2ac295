"""The only way that text reaches the terminal, so that an agent cannot send it commands.

Secrets are hidden here too, as they are typed and as they are printed.
"""

import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from typing import TextIO

from silo_state import SessionStore
from silo_state._state.secrets import Secrets
from silo_state._state.views.phrases import ENGLISH
from silo_state.chat._text.legible import harmless


def one_line(text: str) -> str:
    return harmless(" ".join(text.split()))


def secrets_in(command: Sequence[str], env: Mapping[str, str] | None = None) -> Secrets:
    secrets = Secrets()
    secrets.add_from_command(command, env or {})
    return secrets


def secrets_of(store: SessionStore) -> Secrets:
    """Those that it knows now, and those that it learns, such as a masked answer."""
    return store.connection._engine.wire.secrets  # noqa: SLF001


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self.secrets = Secrets()
        self._stream = stream
        self._unwritten = ""
        self._is_mid_line = False
        self._message: str | None = None

    def stream(self, message: str, speaker: str, text: str) -> None:
        """More of a message, whose speaker is named unless this follows on from its last text."""
        if message != self._message:
            self.end_line()
            self.write(f"{speaker}: ")
            self._message = message
        text = self._unwritten + text
        cut = self.secrets.safe_length(text)  # A terminal cannot take back the start of one.
        self._unwritten = text[cut:]
        self.write(text[:cut])

    def flush(self) -> None:
        """Write the end of the message that is streaming."""
        rest, self._unwritten = self._unwritten, ""
        self.write(rest)

    def end_line(self) -> None:
        self.flush()
        self._message = None
        if self._is_mid_line:
            self.write("\n")

    def line(self, text: str) -> None:
        """A line of ours. It stays one line, so that an agent's title cannot forge another."""
        self.end_line()
        self.write(one_line(self.secrets.hide(text)) + "\n")

    def quote(self, text: str) -> None:
        """An agent's lines with their spacing, marked so that none can pass for one of ours."""
        self.end_line()
        for line in harmless(self.secrets.hide(text)).splitlines():
            self.write(f"  | {line}\n")

    def note_overflow(self, quoted: str, lines_after: int) -> None:
        """Say so if the start of a quotation will have left the terminal's window."""
        columns, rows = shutil.get_terminal_size()
        room, lines = rows - lines_after - 2, quoted.splitlines()
        while lines and (room := room - ceil(len(f"  | {lines[-1]}".expandtabs()) / columns)) >= 0:
            lines.pop()
        if lines and self._stream.isatty():
            hidden = ENGLISH.counted("1 more line", "{count} more lines", len(lines))
            self.line(f"{hidden} above. Scroll up before you answer.")

    def write(self, text: str) -> None:
        if text:
            self._stream.write(harmless(self.secrets.hide(text)))
            self._stream.flush()
            self._is_mid_line = not text.endswith("\n")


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
