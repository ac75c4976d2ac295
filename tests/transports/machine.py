"""A home and a `PATH` of the test's own."""

import json
import shlex
import sys

DEMO = [sys.executable, "-m", "silo_state.demo_agent", "--fast"]


class Machine:
    def __init__(self, home, monkeypatch):
        self.home, self.bin = home, home / "bin"
        self.bin.mkdir()
        for name in ("HOME", "USERPROFILE", "APPDATA"):
            monkeypatch.setenv(name, str(home))
        monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
        monkeypatch.setenv("PATH", str(self.bin))

    def install(self, name):
        """The demo agent, which first notes its arguments and two variables in `~/started`."""
        program = self.bin / name
        program.write_text(f'#!/bin/sh\necho "$@" $A $B > ~/started\nexec {shlex.join(DEMO)}\n')
        program.chmod(0o755)

    def started_with(self):
        return (self.home / "started").read_text().split()

    def write(self, text, name="settings.json"):
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    def configure(self, servers, name="settings.json"):
        return self.write(json.dumps({"agent_servers": servers}), name)
