"""What the app set is set again on an agent that has forgotten it."""

import attrs
import pytest

from silo_state import ConfigOption, UsageError
from silo_state.testing import FakeAgent
from tests.support.views import select, talk, values

WRITE = "session/set_config_option"
EFFORT = select("effort", "low", "high", category="thought_level")
MODE = select("mode", "ask", "plan", category="mode")
MODEL = select("model", "small", "large", category="model")
FAST = ConfigOption(id="fast", type="boolean", current_value=True)


def forgetful():
    return FakeAgent(options=[EFFORT, MODE, MODEL, FAST])


def used(chosen, **options):
    agent = forgetful()
    store = agent.connect(**options)
    for option_id, value in chosen.items():
        store.set_config_option(option_id, value).result()
    talk(agent, store)
    return agent, store


def reconnected(store, agent=None):
    agent = agent or forgetful()
    store.reconnect(agent).result()
    settle(store)
    return agent


def settle(store):
    while store.pump():
        pass


def writes(agent):
    return [(each["configId"], each["value"]) for each in agent.sent_params(WRITE)]


def test_by_default_the_model_and_its_effort_are_restored_but_no_mode():
    _, store = used({"effort": "high", "mode": "plan", "fast": False, "model": "large"})
    assert writes(reconnected(store)) == [("model", "large"), ("effort", "high")]


def test_nothing_is_restored_if_the_app_says_so():
    _, store = used({"effort": "high"}, restore_options=False)
    assert writes(reconnected(store)) == []
    assert values(store.snapshot)["effort"] == "low"


def test_values_survive_every_reconnect():
    _, store = used({"effort": "high", "fast": False}, restore_options=True)
    for _ in range(2):
        assert writes(reconnected(store)) == [("effort", "high"), ("fast", False)]
        assert values(store.snapshot)["effort"] == "high"


@pytest.mark.parametrize("ids", [["effort"], {"effort", "absent"}])
def test_collection_restores_only_its_ids(ids):
    _, store = used({"effort": "high", "mode": "plan"}, restore_options=ids)
    assert writes(reconnected(store)) == [("effort", "high")]


def test_one_id_outside_a_collection_is_refused(fake_agent):
    with pytest.raises(UsageError, match="Give a list"):
        fake_agent.connect(restore_options="effort")


def test_values_survive_every_restart_from_a_journal(tmp_path):
    options = {"journal": tmp_path / "journal", "restore_options": True}
    used({"effort": "high"}, **options)[1].close()
    for _ in range(2):
        agent = forgetful()
        with agent.connect(**options) as store:
            assert writes(agent) == [("effort", "high")]
            assert values(store.snapshot)["effort"] == "high"


def test_values_carry_over_to_a_new_session():
    agent, store = used({"effort": "high"}, restore_options=True)
    agent.hold("session/new")
    store.new_session()
    choices = [{"value": each, "name": each} for each in ("low", "high")]
    effort = {"id": "effort", "type": "select", "currentValue": "low", "options": choices}
    agent.answer("session/new", {"sessionId": "next", "configOptions": [effort]})
    assert agent.sent_params(WRITE)[-1] == {
        "sessionId": "next",
        "configId": "effort",
        "value": "high",
    }


def test_value_that_the_agent_remembers_is_not_written():
    agent, store = used({"effort": "high"}, restore_options=True)
    assert writes(reconnected(store, agent)) == [("effort", "high")]


def test_model_goes_first_and_prompts_wait_for_the_last_write():
    _, store = used({"effort": "high", "model": "large"}, restore_options=True)
    agent = forgetful()
    agent.hold(WRITE)
    store.reconnect(agent)
    store.prompt("Go")
    for expected in ([("model", "large")], [("model", "large"), ("effort", "high")]):
        settle(store)
        assert (writes(agent), agent.sent_params("session/prompt")) == (expected, [])
        agent.answer(WRITE)
    settle(store)
    assert len(agent.sent_params("session/prompt")) == 1


def test_option_that_only_the_restored_model_has_is_restored():
    _, store = used({"effort": "high", "model": "large"}, restore_options=True)
    agent = FakeAgent(options=[MODEL])
    agent.hold(WRITE)
    reconnected(store, agent)
    agent.offer_options(MODEL, EFFORT)
    agent.answer(WRITE)
    settle(store)
    assert writes(agent) == [("model", "large"), ("effort", "high")]


def test_refused_restore_blocks_neither_the_others_nor_the_prompt():
    _, store = used({"effort": "high", "model": "large"}, restore_options=True)
    agent = forgetful()
    agent.refuse()
    store.reconnect(agent)
    store.prompt("Go")
    settle(store)
    assert writes(agent) == [("model", "large"), ("effort", "high")]
    assert store.snapshot.turn.open


def test_value_that_is_no_longer_offered_is_skipped():
    _, store = used({"effort": "high", "mode": "plan"}, restore_options=True)
    agent = reconnected(store, FakeAgent(options=[select("effort", "low", "medium")]))
    store.prompt("Go")
    assert (writes(agent), len(agent.sent_params("session/prompt"))) == ([], 1)


def test_restore_that_a_crash_cut_short_is_tried_again():
    _, store = used({"effort": "high"}, restore_options=True)
    agent = forgetful()
    agent.hold(WRITE)
    reconnected(store, agent).crash()
    settle(store)
    assert writes(reconnected(store)) == [("effort", "high")]


def test_option_that_the_agent_moved_itself_is_not_restored():
    agent, store = used({"mode": "plan", "effort": "high"}, restore_options=True)
    agent.update("current_mode_update", currentModeId="ask")
    assert writes(reconnected(store)) == [("effort", "high")]


def test_value_that_the_app_never_set_is_not_restored():
    agent, store = used({}, restore_options=True)
    agent.offer_options(attrs.evolve(MODE, current_value="plan"))
    assert writes(reconnected(store)) == []


def test_going_back_to_the_default_during_a_reconnect_lasts():
    _, store = used({"mode": "plan"}, restore_options=True)
    store.reconnect(forgetful())
    store.set_config_option("mode", "ask").result()
    settle(store)
    assert values(store.snapshot)["mode"] == "ask"
    assert writes(reconnected(store)) == []
