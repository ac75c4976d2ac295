from pathlib import Path

import pytest

from tests.toolkits.fixtures import *  # noqa: F403


@pytest.fixture(autouse=True)
def examples(monkeypatch, tmp_path):
    """The examples' folder, importable as it is for its scripts, with journals kept out of home."""
    folder = Path(__file__).parents[2] / "docs" / "examples"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return folder
