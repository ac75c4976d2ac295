import pytest

from silo_state.chat import ChatModel


@pytest.mark.parametrize("reason", ["error", "_quota"])
def test_unusual_stop_reason_is_named(fake_agent, reason):
    model = ChatModel(fake_agent.connect())
    model.send("Explain")
    fake_agent.say("The first cause")
    fake_agent.end_turn(reason)
    assert f"The agent stopped: {reason}" in [each.text for each in model.paragraphs]
