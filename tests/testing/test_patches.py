"""The patches that the fake agent writes in protocol version 2."""

import pytest

from silo_state import Diff, changed_files
from silo_state.testing import FakeAgent


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a\r\nb\r\n", "a\r\nc\r\n"),
        ("a\r\nb\n", "a\nb\n"),
        ("a\nb", "a\nc"),
        ("a\nb", "a\nc\n"),
        ("a\nb\n", "a\nb"),
        ("a\fb\rc\n", "a\fb\rd\n"),
    ],
)
def test_patch_keeps_line_endings_so_that_undo_is_exact(old, new):
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        store.prompt("Go")
        agent.run_tool("Edit", diff=Diff(path="/a.txt", old_text=old, new_text=new))
        [change] = changed_files(store.snapshot)

    assert change.diffs[0].patch
    assert change.undo(new) == old
