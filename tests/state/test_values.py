"""Values built by hand."""

import pickle

import pytest
from attrs import asdict, evolve, frozen

import silo_state as silo
from silo_state._state.value import patch, replace
from tests.state.shown import shown

IMAGE = silo.ImageBlock(data="AA==")
SECRET = silo.Message(blocks=[silo.TextBlock(text="sec"), IMAGE, silo.TextBlock(text="ret")])


@pytest.mark.parametrize("message", [SECRET, silo.Message(text="secret")])
def test_evolving_a_message_replaces_its_text(message):
    assert evolve(message, blocks=(silo.TextBlock(text="redacted"),)).text == "redacted"
    assert evolve(message, text="redacted").text == "redacted"
    assert evolve(message, blocks=()).blocks == ()


def test_evolving_a_message_keeps_what_is_not_named():
    assert evolve(SECRET, role="user").blocks == SECRET.blocks
    assert evolve(SECRET, text="new").blocks == (IMAGE, silo.TextBlock(text="new"))
    assert evolve(pickle.loads(pickle.dumps(SECRET))) == SECRET


def test_message_takes_its_blocks_from_any_iterable():
    assert silo.Message(blocks=iter(SECRET.blocks)) == SECRET


def test_values_do_not_keep_the_callers_lists():
    given = []
    values = [
        silo.ToolCall(content=given, raw_input={"a": (given,)}),
        silo.Snapshot(plan=given, transcript=given, worker_transcripts={"w": given}),
        silo.ConfigOption(options=given),
        silo.Failure(data=given),
        silo.Update(raw={"a": given}),
        silo.StdioMcpServer(name="a", command="/a", args=given),
        silo.Reset(given),
    ]
    before = repr(values), hash(tuple(values))
    given.append(1)
    assert (repr(values), hash(tuple(values))) == before


@pytest.mark.parametrize("base", [silo.Snapshot, silo.Turn, silo.ToolCall])
def test_value_with_lazy_fields_can_be_subclassed_and_stays_frozen(base):
    @frozen(kw_only=True)
    class Tagged(base):
        tag: str

    assert Tagged(tag="a") == Tagged(tag="a") != Tagged(tag="b")
    with pytest.raises(AttributeError):
        setattr(base(), "commands" if base is silo.Snapshot else "meta", ())


@pytest.mark.parametrize("write", [replace, patch])
def test_misspelt_field_is_refused(write):
    with pytest.raises(KeyError, match="titel"):
        write(silo.Snapshot(), titel="x")


def test_asdict_shows_what_a_message_holds():
    held = asdict(silo.Message(text="a"))
    assert (held["role"], str(held["_text"])) == ("agent", "a")


def test_reading_a_call_does_not_make_its_repeat_a_change(fake_agent, silo_store):
    report = {"toolCallId": "1", "rawInput": {"command": ["ls"]}, "_meta": {"a": [1]}}
    fake_agent.update("tool_call_update", **report)
    before = silo_store.snapshot
    assert shown(before.transcript[0])["raw_input"] == {"command": ["ls"]}
    fake_agent.update("tool_call_update", **report)
    assert silo_store.snapshot is before
