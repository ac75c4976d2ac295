"""Values built by hand."""

import pickle

import pytest
from attrs import evolve, frozen

import silo_state as silo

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
