import pytest

from silo_state import Usage
from silo_state.testing import FakeAgent

WHOLE = {"used": 10, "size": 100, "cost": {"amount": 1.5, "currency": "USD"}}


@pytest.mark.parametrize(
    ("updates", "usage", "percent"),
    [
        ([WHOLE, {"used": 50}], Usage(used=50, size=100, cost=1.5, currency="USD"), 50),
        ([WHOLE, {"cost": None}], Usage(used=10, size=100), 10),
        ([WHOLE, {"size": None}], Usage(used=10, cost=1.5, currency="USD"), None),
        ([WHOLE, {"used": None}], Usage(cost=1.5, currency="USD"), None),
        (
            [WHOLE, {"used": "many", "cost": 3}],
            Usage(used=10, size=100, cost=1.5, currency="USD"),
            10,
        ),
        ([{"size": 100}], None, None),
        ([{"size": 100}, {"used": 5}], Usage(used=5, size=100), 5),
    ],
)
def test_version_2_keeps_what_is_left_out_and_clears_what_is_null(updates, usage, percent):
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        for update in updates:
            agent.update("usage_update", **update)
        assert (store.snapshot.usage, store.snapshot.context_percent) == (usage, percent)


def test_new_session_forgets_the_old_ones_usage():
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        agent.update("usage_update", **WHOLE)
        store.new_session().result(5)
        agent.update("usage_update", used=1)
        assert store.snapshot.usage == Usage(used=1)
