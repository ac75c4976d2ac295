"""The cost of listing a folder of long journals."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import workloads
from benchmarks.rig import feed, open_store
from benchmarks.timing import times_parsing
from silo_state import list_journals

_JOURNALS = 20
_UPDATES = 26_000


def cost(has_summaries=True):
    with TemporaryDirectory() as folder:
        first = Path(folder, "0.jsonl")
        store, receiver = open_store(journal=first)
        feed(store, receiver, workloads.conversation(_UPDATES), 100)
        store.close()
        lines = first.read_bytes().splitlines(keepends=True)
        if not has_summaries:
            lines = [each for each in lines if b'"summary"' not in each]
        for number in range(_JOURNALS):
            Path(folder, f"{number}.jsonl").write_bytes(b"".join(lines))
        assert [each.title for each in list_journals(folder)] == ["Go"] * _JOURNALS
        return times_parsing(lambda: partial(list_journals, folder), lines)
