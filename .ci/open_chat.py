"""Open `silo-state chat` in the toolkit that is named, and end it once it has a session."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

command = [Path(sys.executable).with_name("silo-state"), "chat", "--toolkit", sys.argv[1]]
with (
    TemporaryDirectory() as state,
    subprocess.Popen(command, env=os.environ | {"XDG_STATE_HOME": state}) as chat,
):
    try:
        deadline = time.monotonic() + 60
        # Only the window's event loop reads the agent's answer, which names the session.
        while not any(b'"sessionId"' in each.read_bytes() for each in Path(state).rglob("*.jsonl")):
            assert chat.poll() is None and time.monotonic() < deadline, "No session was opened."
            time.sleep(0.1)
    finally:
        chat.terminate()
