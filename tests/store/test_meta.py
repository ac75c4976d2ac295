"""`_meta` in both directions, and the app's name."""

import attrs
import pytest

from silo_state import SessionStore, UsageError
from tests.support.views import calls, seen, text

META = {"acme": {"n": [1]}}
FROZEN = {"acme": {"n": (1,)}}


def test_meta_is_readable_and_takes_no_part_in_equality(fake_agent, silo_store):
    reply = silo_store.prompt("Go", meta=META)
    fake_agent.update("agent_message_chunk", content=text("Hi"), _meta=META)
    fake_agent.update("tool_call", toolCallId="t", _meta=META)
    option = {"id": "fast", "type": "boolean", "currentValue": True, "_meta": META}
    fake_agent.update("config_option_update", configOptions=[option])
    options = [{"optionId": "go", "_meta": META}]
    fake_agent.request("session/request_permission", options=options, _meta=META)
    fake_agent.answer("session/prompt", {"stopReason": "end_turn", "_meta": META})
    last = silo_store.snapshot
    (asked,) = last.permissions
    for value in (*last.transcript, *last.config_options, asked, *asked.options, reply.result()):
        assert value.meta == FROZEN
        assert attrs.evolve(value, meta={}) == value


def test_meta_of_a_calls_reports_adds_up_and_changes_no_row(fake_agent, silo_store):
    fake_agent.update("tool_call", toolCallId="t", _meta={"acme": {"a": 1}})
    changes = seen(silo_store.on_transcript_changed)
    fake_agent.update("tool_call_update", toolCallId="t", _meta={"acme": {"b": 2}, "c": 3})
    assert calls(silo_store.snapshot)[0].meta == {"acme": {"a": 1, "b": 2}, "c": 3}
    assert len(changes) == 1


def test_app_sends_meta_and_names_itself(fake_agent):
    store = fake_agent.connect(meta=META, client_info={"name": "editor", "version": "2"})
    store.prompt("First")
    store.prompt("Queued", meta={"k": 1})
    fake_agent.end_turn()
    assert fake_agent.sent[0]["params"]["clientInfo"] == {"name": "editor", "version": "2"}
    assert fake_agent.sent_params("session/new")[0]["_meta"] == META
    assert [p.get("_meta") for p in fake_agent.sent_params("session/prompt")] == [None, {"k": 1}]


@pytest.mark.parametrize("options", [{"meta": [1]}, {"meta": {"a": {1}}}, {"client_info": "app"}])
def test_wrong_shapes_are_refused_before_the_agent_starts(fake_agent, options):
    with pytest.raises(UsageError):
        fake_agent.connect(**options)
    assert fake_agent.sent == []


@pytest.mark.parametrize(
    "wrong", [{"sessionUpdate": "plan"}, {"method": "session/update", "params": {}}]
)
def test_dispatch_names_the_right_shape(wrong):
    with pytest.raises(UsageError, match='"sessionId"'):
        SessionStore().dispatch(wrong)


def test_options_new_meta_is_readable_and_is_no_change(fake_agent, silo_store):
    option = {"id": "fast", "type": "boolean", "currentValue": True}
    fake_agent.update("config_option_update", configOptions=[option])
    changes = seen(silo_store.on_config_options_changed)
    fake_agent.update("config_option_update", configOptions=[option | {"_meta": META}])
    assert (silo_store.snapshot.config_options[0].meta, len(changes)) == (FROZEN, 1)
