"""What an app pays before its first update: importing, and replaying a long conversation."""

import os
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path
from statistics import median

from benchmarks import workloads
from benchmarks.timing import cpu_seconds, times_parsing
from silo_state import replay


def measure():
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


def importing():
    """The median of pairs of fresh processes, after one that compiles the bytecode."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}

        def seconds(statement):
            script = f"from time import process_time as t; s = t(); {statement}; print(t() - s)"
            return float(subprocess.check_output([sys.executable, "-c", script], env=environment))

        ours = "from silo_state import SessionStore"
        seconds(ours)
        return median(seconds(ours) / seconds("import attrs, reactivex") for _ in range(41))
