import os
from contextlib import contextmanager

import pytest

from silo_state import RecordingError, SessionStore, compact, list_journals, replay
from silo_state.testing import FakeAgent


@contextmanager
def talking(path, prompt="Fix it\nPlease."):
    agent = FakeAgent()
    with agent.connect(journal=path, cwd=path.parent) as store:
        store.prompt(prompt)
        yield agent


def ramble(agent):
    for _ in range(100):
        agent.say("word " * 400)


def name(agent, title):
    agent.update("session_info_update", title=title)


def as_release_2_wrote_it(path):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(each for each in lines if b'"summary"' not in each))


def titles(folder):
    return [each.title for each in list_journals(folder)]


def test_newest_journal_comes_first(tmp_path):
    for file, second in [("a", 2_000_000), ("b", 3_000_000), ("c", 1_000_000)]:
        with talking(tmp_path / file, f"\n  Prompt {file}\r\nMore"):
            pass
        os.utime(tmp_path / file, (second, second))
    assert titles(tmp_path) == ["Prompt b", "Prompt a", "Prompt c"]
    newest = list_journals(tmp_path)[0]
    assert (newest.path, newest.agent, newest.cwd) == (tmp_path / "b", "fake-agent", str(tmp_path))
    assert newest.modified.timestamp() == 3_000_000


def test_title_in_the_middle_is_found_in_use_closed_and_compacted(tmp_path):
    with talking(tmp_path / "a") as agent:
        for title in ("First", "Second", None, "Third"):
            name(agent, title)
            assert titles(tmp_path) == [title or "Fix it"]
            ramble(agent)
            assert titles(tmp_path) == [title or "Fix it"]
    assert titles(tmp_path) == ["Third"]
    compact(tmp_path / "a")
    assert titles(tmp_path) == ["Third"]
    written = (tmp_path / "a").read_bytes()
    assert written.count(b'"summary"') == 1
    assert written.count(b"agent_message_chunk") == 2  # The last title parts them.


def test_summaries_change_no_state(tmp_path):
    with talking(tmp_path / "a") as agent:
        ramble(agent)
    *_, with_summaries = replay(tmp_path / "a")
    as_release_2_wrote_it(tmp_path / "a")
    assert list(replay(tmp_path / "a"))[-1] == with_summaries


@pytest.mark.parametrize("place", ["start", "end"])
def test_older_journal_gives_a_title_near_either_end(tmp_path, place):
    with talking(tmp_path / "a") as agent:
        name(agent, "start")
        ramble(agent)
        if place == "end":
            name(agent, "end")
    as_release_2_wrote_it(tmp_path / "a")
    assert titles(tmp_path) == [place]


def test_middle_of_an_older_journal_is_not_read_until_a_store_opens_it(tmp_path):
    with talking(tmp_path / "a") as agent:
        ramble(agent)
        name(agent, "Middle")
        ramble(agent)
    as_release_2_wrote_it(tmp_path / "a")
    assert titles(tmp_path) == ["Fix it"]
    SessionStore(journal=tmp_path / "a").close()
    assert titles(tmp_path) == ["Middle"]


def test_title_that_an_older_release_added_outranks_the_summary(tmp_path):
    with talking(tmp_path / "a") as agent:
        ramble(agent)
        name(agent, "Later")
    written = (tmp_path / "a").read_bytes()
    (tmp_path / "a").write_bytes(written[: written.index(b"\n", written.index(b"Later")) + 1])
    assert titles(tmp_path) == ["Later"]


@pytest.mark.parametrize("is_older", [False, True])
def test_long_handshake_and_huge_prompt_give_a_short_title(tmp_path, is_older):
    agent = FakeAgent(capabilities={"_meta": {"padding": "x" * 200_000}})
    with agent.connect(journal=tmp_path / "a") as store:
        assert titles(tmp_path) == [None]
        store.prompt("y" * 1_000_000)
    if is_older:
        as_release_2_wrote_it(tmp_path / "a")
    assert titles(tmp_path) == ["y" * 499 + "…"]


def test_damaged_journal_is_listed_and_other_files_are_not(tmp_path):
    with talking(tmp_path / "good") as agent:
        ramble(agent)
    good = (tmp_path / "good").read_bytes()
    files = {
        "torn": good[: good.rindex(b'"summary"') + 12],
        "zeroed": bytes(4096) + good[4096:] + bytes(4096),
        "saved": b"\xef\xbb\xbf" + good.replace(b"\n", b"\r\n\r\n"),
        "good.compacting": good,
        "newer": good.replace(b'"version":1', b'"version":9', 1),
        "empty": b"",
        "notes": b"Some\nnotes\n",
        "data": b'{"summary": 1}\n',
        "binary": bytes(range(256)) * 500,
    }
    for file, data in files.items():
        (tmp_path / file).write_bytes(data)
    (tmp_path / "folder").mkdir()
    listed = {each.path.name: each.title for each in list_journals(tmp_path)}
    assert listed == dict.fromkeys(["good", "torn", "zeroed", "saved"], "Fix it")


def test_missing_folder_is_empty_and_a_file_is_refused(tmp_path):
    assert list_journals(tmp_path / "none") == []
    (tmp_path / "file").touch()
    with pytest.raises(RecordingError, match="Cannot list"):
        list_journals(tmp_path / "file")
