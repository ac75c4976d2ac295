import pytest

from silo_state import Message
from silo_state.testing import FakeAgent
from tests.support.views import text


def marked(kind, mark):
    return kind, {"content": text("Notes"), "_meta": {"hermes": {mark: True}}}


STANDARD = "compaction_update", {"compactionId": "c", "status": "completed"}


@pytest.mark.parametrize("method", ["session/load", "session/resume"])
@pytest.mark.parametrize("tail", [[], [3], [2, 3, 4]])
@pytest.mark.parametrize(
    ("head", "summary"),
    [
        ([], STANDARD),
        ([], marked("user_message_chunk", "compactionSummary")),
        ([0], marked("agent_message_chunk", "compactionSummary")),
        ([0], marked("user_message_chunk", "containsCompactionSummary")),
    ],
)
def test_each_turn_shows_once_after_a_compacted_replay(method, head, summary, tail):
    agent = FakeAgent(capabilities={"loadSession": True} if method == "session/load" else None)
    store = agent.connect()
    for number in range(4):
        store.prompt(f"Q{number}")
        agent.say(f"A{number}")
        agent.end_turn()

    def replay(numbers):
        for number in numbers:
            agent.update("user_message_chunk", content=text(f"Q{number}"))
            agent.say(f"A{number}")

    agent.hold(method)
    for _ in range(2):
        agent.crash()
        store.reconnect()
        agent.drive(store)
        replay(head)
        agent.update(summary[0], **summary[1])
        replay(tail)
        agent.answer(method)
    said = [row.text for row in store.snapshot.transcript if isinstance(row, Message)]
    assert said == [f"{side}{n}" for n in sorted({0, 1, 2, 3, *tail}) for side in "QA"]
    assert len(store.snapshot.transcript) == len(said) + 1
