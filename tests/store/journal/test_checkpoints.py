"""A journal opens from its last checkpoint, to the same state and future as from all its lines."""

import json
import pickle
import subprocess
import sys
import tempfile
import zlib
from base64 import b64decode
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silo_state import SessionStore, StdioMcpServer, changed_files, compact, list_journals
from silo_state._state.views import packs
from silo_state._store.journal import checkpoints, replay, writing
from silo_state._store.journal.lines import CHECKPOINT
from silo_state.testing import FakeAgent
from tests.properties.traffic import SEEDED, Talk, conversations
from tests.state.shown import shown
from tests.support.views import end_state, seen

SECRET = "made-up-2c6f81d09be47a35"
SERVERS = [StdioMcpServer(name="a", command="/a", env={"TOKEN": SECRET})]


@pytest.fixture
def journal(tmp_path):
    """A conversation with several checkpoints."""
    agent, path = FakeAgent(), tmp_path / "talk.jsonl"
    with agent.connect(journal=path) as store:
        for number in range(60):
            take_turn(agent, store, number)
    assert path.read_bytes().count(CHECKPOINT) > 3
    return path


@pytest.fixture
def played(monkeypatch):
    lines, play = [], replay.play
    monkeypatch.setattr(replay, "play", lambda *given: lines.append(given[0]) or play(*given))
    return lines


def take_turn(agent, store, number):
    store.prompt(f"Step {number}")
    for part in range(3):
        agent.run_tool("cat", output=f"Output {number}.{part}\n" * 200)
    agent.say(f"Answer {number}")
    agent.end_turn()


def opened(path, **options):
    with SessionStore(journal=path, **options) as store:
        return store.snapshot


def without_checkpoints(data):
    return b"".join(each for each in data.splitlines(True) if not each.startswith(CHECKPOINT))


def opened_from_lines(path):
    bare = path.with_name("bare.jsonl")
    bare.write_bytes(without_checkpoints(path.read_bytes()))
    return opened(bare)


def unpacked(path):
    lines = [json.loads(x) for x in path.read_bytes().splitlines() if x.startswith(CHECKPOINT)]
    listed = [pack for line in lines for pack in line["packs"] if isinstance(pack, str)]
    return str([lines, *(zlib.decompress(b64decode(each)) for each in listed)])


def test_only_the_last_lines_are_played_and_old_rows_wait_to_be_read(journal, played, monkeypatch):
    read, block = [], packs.Packs.block
    monkeypatch.setattr(packs.Packs, "block", lambda *given: read.append(1) or block(*given))
    snapshot = opened(journal)
    assert len(played) < journal.read_bytes().count(b"\n") / 4
    before = len(read)
    assert shown(snapshot) == shown(opened_from_lines(journal))
    assert len(read) > 3 * before


def test_old_rows_can_be_read_after_the_file_has_gone(journal):
    snapshot = opened(journal)
    journal.unlink()
    assert pickle.loads(pickle.dumps(snapshot)).turns[30].text == "Answer 30"


def test_another_process_finds_an_old_call_by_its_id(journal):
    script = """
import sys
from silo_state import SessionStore
store = SessionStore(journal=sys.argv[1])
rows = len(store.snapshot.transcript)
for call in [row for row in store.snapshot.transcript if hasattr(row, "tool_call_id")]:
    update = {"sessionUpdate": "tool_call_update", "toolCallId": call.tool_call_id, "title": "new"}
    store.dispatch({"sessionId": store.snapshot.session_id, "update": update})
assert len(store.snapshot.transcript) == rows
"""
    subprocess.run([sys.executable, "-c", script, journal], check=True)


def test_line_that_was_edited_outranks_the_checkpoints(journal):
    journal.write_bytes(journal.read_bytes().replace(b"Answer 7", b"Edited 7"))
    assert opened(journal).turns[7].text == "Edited 7"


@pytest.mark.parametrize("which", [0, -1])
@pytest.mark.parametrize("damage", [b"A", b'"'])
def test_damaged_checkpoint_is_ignored(journal, which, damage, caplog):
    whole, lines = shown(opened_from_lines(journal)), journal.read_bytes().splitlines(True)
    at = [at for at, line in enumerate(lines) if line.startswith(CHECKPOINT)][which]
    lines[at] = lines[at][:300] + damage * 9 + lines[at][309:]
    journal.write_bytes(b"".join(lines))
    assert shown(opened(journal)) == whole
    assert not caplog.records


def test_another_releases_checkpoint_is_ignored_and_a_new_one_written(journal, played, monkeypatch):
    monkeypatch.setattr(checkpoints, "VERSION", "99")
    opened(journal)
    assert len(played) >= 60 * 5
    played.clear()
    assert opened(journal).turns[7].text == "Answer 7"
    assert len(played) < 10


def test_damage_is_still_reported_once_a_checkpoint_has_passed_it(journal, played):
    journal.write_bytes(journal.read_bytes().replace(b'Answer 7"', b"Answer 7 "))
    with FakeAgent().connect(journal=journal):
        played.clear()
    with SessionStore(journal=journal) as store:
        assert "1 damaged line" in seen(store.on_diagnostic)[0].text
    assert len(played) < 10


def test_extension_is_given_every_line(journal):
    def count(state, message):
        return (state or 0) + (message.method == "session/prompt" and message.sender == "client")

    assert opened(journal, extensions={"prompts": count}).extensions["prompts"] == 60


def test_compacted_journal_has_one_checkpoint_and_is_still_listed(journal, played):
    whole = shown(opened(journal))
    assert compact(journal) > 0
    assert (compact(journal), journal.read_bytes().count(CHECKPOINT)) == (0, 1)
    assert list_journals(journal.parent)[0].title == "Step 0"
    played.clear()
    assert shown(opened(journal)) == whole
    assert len(played) < 10


def test_picture_is_not_stored_twice(tmp_path, played):
    agent, path, data = FakeAgent(), tmp_path / "talk.jsonl", "".join(map(str, range(99_999)))
    with agent.connect(journal=path) as store:
        store.prompt("Draw")
        picture = {"type": "image", "mimeType": "image/png", "data": data}
        agent.update("agent_message_chunk", content=picture)
        agent.end_turn()
    assert path.stat().st_size < 1.05 * len(data)
    assert opened(path).transcript[1].blocks[0].data == data
    assert data not in str(played)


@pytest.fixture
def frequent(monkeypatch):
    monkeypatch.setattr(writing, "_SHORT_BYTES", 0)
    monkeypatch.setattr(checkpoints.Checkpoints, "is_due", lambda *_, **__: True)


def test_checkpoint_hides_a_secret_as_the_lines_do(tmp_path, frequent):
    agent, path = FakeAgent(), tmp_path / "talk.jsonl"
    with agent.connect(journal=path, mcp_servers=SERVERS) as store:
        store.prompt("Go")
        for piece in ("It is ", SECRET[:20], SECRET[20:], ". Once more: ", SECRET):
            agent.say(piece)
        agent.end_turn()
    assert "It is " in unpacked(path)
    assert SECRET[:8] not in unpacked(path) + path.read_text()
    assert opened(path).turns[0].text == "It is [key]. Once more: [key]"
    assert shown(opened(path)) == shown(opened_from_lines(path))


def future(path, version, steps):
    talk = Talk(version, journal=path)
    with talk.store:
        snapshots = [talk.store.snapshot, *talk.snapshots(steps)]
    return [shown(each) for each in snapshots], shown(changed_files(snapshots[-1])), talk.line.log


@SEEDED
@given(conversations, conversations, st.randoms(use_true_random=True))
def test_any_cut_opens_to_the_state_and_future_of_a_full_replay(first, second, random):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patched:
        patched.setattr(writing, "_SHORT_BYTES", 0)
        patched.setattr(checkpoints.Checkpoints, "is_due", lambda *_, **__: random.random() < 0.3)
        patched.setattr(packs, "_BLOCK", random.choice([20, 1500]))
        quick, slow = Path(folder, "quick.jsonl"), Path(folder, "slow.jsonl")
        for _ in range(random.randrange(1, 3)):
            future(quick, *first)
        data = quick.read_bytes()
        cut = random.randrange(100, len(data))
        data = data[: data.find(b"\n", cut) + 1 if random.random() < 0.8 else cut]
        quick.write_bytes(data)
        slow.write_bytes(data.replace(b'"made_by":["', b'"made_by":["another '))
        assert future(quick, first[0], second[1]) == future(slow, first[0], second[1])
        assert shown(opened(quick).transcript) == shown(end_state(quick).transcript)
