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


def test_chat_compacts_a_large_journal_and_then_waits_for_it_to_double(tmp_path, monkeypatch):
    path = written(tmp_path / "a.jsonl", resent("content", 4, width=150_000))
    assert reopen(tmp_path) == (3, "")
    assert 2**20 < path.stat().st_size < 2**21
    asked = []
    monkeypatch.setattr(journals, "compact", asked.append)
    reopen(tmp_path)
    assert not asked


def test_chat_goes_on_if_compacting_fails(tmp_path):
    written(tmp_path / "a.jsonl", resent("content", 4, width=150_000))
    (tmp_path / "a.jsonl.compacting").mkdir()
    assert reopen(tmp_path) == (3, "")
