"""The command line, and finding the last conversation with this agent in this folder."""

import argparse
import hashlib
import os
import sys
import time
from pathlib import Path

from chat.actions import Chat
from silo_state import RecordingError, SessionStore, StdioTransport

DEMO_AGENT = [sys.executable, "-m", "silo_state.demo_agent"]


def open_chat():
    parser = argparse.ArgumentParser(description="Chat with an ACP agent about this folder.")
    parser.add_argument("--new", action="store_true", help="do not reopen the last conversation")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="default: the demo agent")
    arguments = parser.parse_args()
    command = arguments.command or DEMO_AGENT
    return reopen(lambda: StdioTransport(command), journal_folder(command), arguments.new)


def journal_folder(command):
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    name = hashlib.sha256(ascii([os.getcwd(), command]).encode()).hexdigest()[:16]
    return Path(state, "silo-state-panel", name)


def reopen(make_transport, folder, is_new=False):
    """Go on in the newest journal; failing that in a new one; failing that with none."""
    transport, note = make_transport(), ""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        last = None if is_new else max(folder.glob("*.jsonl"), key=os.path.getmtime, default=None)
        if last:
            try:
                return Chat(SessionStore(transport, journal=last), make_transport)
            except RecordingError as error:  # Most likely another window has it.
                note = f"This is a new conversation. {error}"
        store = SessionStore(transport, journal=folder / f"{time.time_ns()}.jsonl")
    except (OSError, RecordingError) as error:
        store, note = SessionStore(transport), f"This conversation is not saved. {error}"
    return Chat(store, make_transport, note)
