from silo_state._cli.main import main
from tests.store.journal.resending import resent, written


def test_compact_says_what_it_did(tmp_path, capsys):
    path = str(written(tmp_path / "a.jsonl", resent("content", 5)))
    assert [main(["compact", each]) for each in (path, path, path + "x")] == [0, 0, 1]
    shown = capsys.readouterr()
    assert "bytes are now" in shown.out
    assert shown.out.endswith("Nothing to remove.\n")
    assert shown.err.startswith("silo-state: Cannot compact the journal")
