"""Carrying a conversation over to a new process of the real agents."""

import json

import pytest

from tests.live.mock_model import Answer
from tests.transports.waiting import PATIENCE, said

pytestmark = pytest.mark.live


def test_conversation_goes_on_from_its_journal_in_a_new_process(open_store, model, tmp_path):
    journal = tmp_path / "talk.jsonl"
    with open_store(journal=journal) as first:
        first.prompt(model.on("<<choose>>", Answer("I choose heron."))).result(PATIENCE)

    second = open_store(journal=journal)
    assert said(second.snapshot) == ["I choose heron."]
    second.prompt(model.on("<<recall>>", Answer("Still the same bird."))).result(PATIENCE)

    assert second.snapshot.session_id == first.snapshot.session_id
    assert said(second.snapshot, "user") == ["<<choose>>", "<<recall>>"]
    assert said(second.snapshot) == ["I choose heron.", "Still the same bird."]
    assert "I choose heron." in json.dumps(model.requests["<<recall>>"][0])
