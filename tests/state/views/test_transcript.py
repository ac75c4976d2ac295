"""The changes between any two snapshots."""

import pytest

import silo_state as silo


def changes(old, new, **options):
    snapshots = silo.Snapshot(transcript=[old]), silo.Snapshot(transcript=[new])
    return silo.changes_between(*snapshots, **options)


def call(output, title="", **terminal):
    return silo.ToolCall(title=title, content=[silo.Terminal(output=output, **terminal)])


def test_longer_text_from_another_speaker_is_not_an_append():
    new = silo.Message(role="user", text="ab")
    assert changes(silo.Message(text="a"), new) == (silo.RowChanged(0, new),)


def test_meta_alone_makes_no_change():
    assert changes(silo.Message(text="a"), silo.Message(text="a", meta={"b": 1})) == ()


def test_more_output_is_appended():
    assert changes(call("a"), call("ab")) == (silo.OutputAppended(0, "", "b"),)


@pytest.mark.parametrize("new", [call("b"), call("ab", "Title"), call("ab", exited=True)])
def test_more_than_new_output_changes_the_row(new):
    assert changes(call("a"), new) == (silo.RowChanged(0, new),)


def test_a_workers_rows_are_compared_by_its_id():
    new = silo.Snapshot(worker_transcripts={"w": [call("a")]})
    assert list(new.worker_transcripts) == ["w"]
    assert silo.changes_between(silo.Snapshot(), new, "w") == (silo.RowAdded(0, call("a")),)
