from types import SimpleNamespace

from silo_state._cli import conversations as journals
from silo_state._cli.main import main
from tests.store.journal.resending import resent, written


def reopen(folder):
    no_agent = SimpleNamespace(transport=lambda: None)
    opened = journals.reopen(no_agent, str(folder), folder / "a.jsonl")
    with opened.store as store:
        return len(store.snapshot.transcript), opened.note


def test_compact_says_what_it_did(tmp_path, capsys):
    path = str(written(tmp_path / "a.jsonl", resent("content", 5)))
    assert [main(["compact", each]) for each in (path, path, path + "x")] == [0, 0, 1]
    shown = capsys.readouterr()
    assert "bytes are now" in shown.out
    assert shown.out.endswith("Nothing to remove.\n")
    assert shown.err.startswith("silo-state: Cannot compact the journal")


def test_chat_opens_a_large_journal_without_rewriting_it(tmp_path):
    path = written(tmp_path / "a.jsonl", resent("content", 4, width=150_000))
    before = path.read_bytes()
    assert reopen(tmp_path) == (3, "")
    assert path.read_bytes().startswith(before)
    assert list(tmp_path.iterdir()) == [path]
