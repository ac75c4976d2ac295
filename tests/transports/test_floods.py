import subprocess
import sys
from pathlib import Path

import pytest

from tests.transports import floods
from tests.transports.waiting import PATIENCE


@pytest.mark.parametrize("name", floods.FLOODS)
def test_under_a_cap_on_memory_and_time(name):
    command = [sys.executable, "-m", floods.__name__, name]

    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=PATIENCE
    )

    assert (done.returncode, done.stderr) == (0, "")
