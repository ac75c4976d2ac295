"""The real agents are put to sleep, and woken."""

import json
from functools import partial

import pytest

from silo_state import Connection, SessionStore
from tests.live.agents import sealed_transport
from tests.live.mock_model import Answer
from tests.transports.waiting import PATIENCE, said

pytestmark = pytest.mark.live


def test_conversation_goes_on_after_each_sleep(open_store, model, tmp_path):
    store = open_store(journal=tmp_path / "talk.jsonl", start="on_demand")
    store.reconnect().result(PATIENCE)
    store.sleep()  # An agent does not keep a session that was never prompted.
    store.prompt(model.on("<<choose>>", Answer("I choose heron."))).result(PATIENCE)
    store.sleep()
    assert store.connection.agent is None
    store.prompt(model.on("<<recall>>", Answer("Still the same bird."))).result(PATIENCE)

    assert said(store.snapshot) == ["I choose heron.", "Still the same bird."]
    assert "I choose heron." in json.dumps(model.requests["<<recall>>"][0])


def test_one_session_sleeps_and_wakes_while_another_keeps_the_agent(
    agent, version, model, tmp_path, project
):
    make = partial(sealed_transport, agent, tmp_path, model.url)
    with Connection(make, start="on_demand", protocol_version=version) as connection:
        left, right = (SessionStore(connection, cwd=project, start="on_demand") for _ in range(2))
        right.reconnect().result(PATIENCE)
        left.prompt(model.on("<<choose>>", Answer("I choose heron."))).result(PATIENCE)
        left.sleep()
        left.prompt(model.on("<<recall>>", Answer("Still the same bird."))).result(PATIENCE)
        right.sleep()
        right.prompt(model.on("<<other>>", Answer("No bird here."))).result(PATIENCE)

        assert said(left.snapshot) == ["I choose heron.", "Still the same bird."]
        assert said(right.snapshot) == ["No bird here."]
        assert "I choose heron." in json.dumps(model.requests["<<recall>>"][0])
        left.sleep()
        right.sleep()
        assert connection.agent is None
