import subprocess
import sys
from pathlib import Path

from silo_state import SessionStore

WRITER = Path(__file__).with_name("endless_writer.py")


def kill_after(rounds, journal):
    """Gives the number of rows, and the length of the last, that the writer last showed."""
    with subprocess.Popen([sys.executable, WRITER, journal], stdout=subprocess.PIPE) as writer:
        lines = [writer.stdout.readline() for _ in range(rounds)]
        writer.kill()
        lines += writer.stdout.readlines()
    return tuple(map(int, lines[-1].split()))


def test_killing_the_app_loses_nothing_that_it_showed(tmp_path):
    journal, earlier = tmp_path / "journal.jsonl", ()
    for rounds in range(1, 21):
        count, length = kill_after(rounds, journal)
        with SessionStore(journal=journal) as store:
            snapshot = store.snapshot
        assert snapshot.transcript[: len(earlier)] == earlier
        assert len(snapshot.transcript) >= count
        assert not length or len(snapshot.transcript[count - 1].text) >= length
        assert (snapshot.status, snapshot.permissions) == ("idle", ())
        assert not snapshot.delegation_counts.outstanding
        earlier = tuple(snapshot.transcript)
    assert len(earlier) > 40
