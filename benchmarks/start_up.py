"""What an app pays before its first update: importing, and replaying a long conversation."""

import os
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

from benchmarks import workloads
from benchmarks.timing import cpu_seconds, times_parsing
from silo_state import replay


def measure():
    return _long_replay() | _imports()


def _long_replay():
    lines = [b'{"t":0,"from":"agent","message":%b}\n' % each for each in workloads.coding_session()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.jsonl")
        path.write_bytes(b"".join(lines))

        def fold():
            deque(replay(path), maxlen=1)

        return {
            "Replay of 28 MB, 7,600 updates and 625 tool calls, ms": cpu_seconds(fold) * 1e3,
            "That replay, in `json.loads`": times_parsing(lambda: fold, lines),
        }


def _imports():
    with tempfile.TemporaryDirectory() as cache:
        ours, dependencies, sdk = (
            _import_seconds(statement, cache)
            for statement in (
                "from silo_state import SessionStore",
                "import attrs, reactivex",
                "import acp.contrib.session_state",
            )
        )
    return {
        "Importing `SessionStore`, ms": ours * 1e3,
        "That, against importing attrs and reactivex alone": ours / dependencies,
        "That, against importing the SDK's accumulator": ours / sdk,
    }


def _import_seconds(statement, cache):
    """The best of several runs, of which the first compiles the bytecode."""
    script = f"from time import process_time as now; t = now(); {statement}; print(now() - t)"
    environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", script]
    return min(float(subprocess.check_output(command, env=environment)) for _ in range(6))
