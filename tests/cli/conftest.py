import pytest

from tests.toolkits.fixtures import *  # noqa: F403
from tests.transports.machine import Machine


@pytest.fixture(autouse=True)
def machine(tmp_path_factory, monkeypatch):
    """The command reads the user's settings, so no test has the real home."""
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    return Machine(tmp_path_factory.mktemp("home"), monkeypatch)
