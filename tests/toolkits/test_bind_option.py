import asyncio

import attrs
import pytest

from silo_state import ConfigChoice, ConfigOption, SessionStore
from silo_state.asyncio import attach, result
from silo_state.testing import FakeAgent
from tests.toolkits.fixtures import MODE

WRITE = "session/set_config_option"


@pytest.fixture
def errors():
    return []


@pytest.fixture
def combo(user, fake_agent, silo_store, errors):
    fake_agent.offer_options(MODE)
    combo = user.combo()
    user.shell.bind_option(silo_store, "mode", combo, on_error=errors.append)
    return combo


def test_agents_changes_are_shown_and_never_written_back(user, fake_agent, combo):
    assert (user.labels(combo), user.picked(combo)) == (["Ask", "Plan"], "Ask")
    choices = (ConfigChoice(value="code", name="Code"), *MODE.options)
    fake_agent.offer_options(attrs.evolve(MODE, current_value="plan", options=choices))
    assert (user.labels(combo), user.picked(combo)) == (["Code", "Ask", "Plan"], "Plan")
    assert fake_agent.sent_params(WRITE) == []


def test_pick_is_written_once_and_shown_while_on_its_way(user, fake_agent, silo_store, combo):
    fake_agent.hold(WRITE)
    user.pick(combo, "Plan")
    assert user.picked(combo) == "Plan"
    fake_agent.answer(WRITE)
    assert user.picked(combo) == "Plan"
    assert silo_store.snapshot.config_option("mode").current_value == "plan"
    assert [write["value"] for write in fake_agent.sent_params(WRITE)] == ["plan"]


def test_refused_pick_snaps_back_and_says_why(user, fake_agent, silo_store, combo, errors):
    fake_agent.refuse(message="Not on this plan")
    user.pick(combo, "Plan")
    silo_store.pump()
    assert user.picked(combo) == "Ask"
    assert list(map(str, errors)) == ["Not on this plan"]
    assert len(fake_agent.sent_params(WRITE)) == 1


def test_refused_option_disables_the_box(user, fake_agent, combo):
    fake_agent.refuse()
    user.pick(combo, "Plan")
    fake_agent.offer_options(MODE)
    assert (user.picked(combo), user.is_enabled(combo)) == ("Ask", False)


def test_losing_the_agent_in_a_write_snaps_back_and_disables(user, fake_agent, combo):
    fake_agent.hold(WRITE)
    user.pick(combo, "Plan")
    fake_agent.crash()
    assert (user.picked(combo), user.is_enabled(combo)) == ("Ask", False)


def test_pick_that_cannot_be_sent_snaps_back(user, silo_store, combo, errors):
    silo_store.close()
    user.pick(combo, "Plan")
    assert user.picked(combo) == "Ask"
    assert list(map(str, errors)) == ["The store is closed."]


def test_box_is_empty_and_disabled_while_there_is_no_such_option(user, fake_agent, combo):
    fake_agent.offer_options()
    assert (user.labels(combo), user.picked(combo), user.is_enabled(combo)) == ([], "", False)
    fake_agent.offer_options(MODE)
    assert (user.picked(combo), user.is_enabled(combo)) == ("Ask", True)


def test_value_that_the_agent_does_not_list_is_shown(user, fake_agent, combo):
    fake_agent.offer_options(attrs.evolve(MODE, current_value="custom"))
    assert user.picked(combo) == "custom"


def test_boolean_is_off_or_on(user, fake_agent, combo):
    fake_agent.offer_options(ConfigOption(id="mode", type="boolean", current_value=False))
    assert user.picked(combo) == "Off"
    user.pick(combo, "On")
    assert fake_agent.sent_params(WRITE)[0]["value"] is True


def test_names_are_shown_as_they_are(user, fake_agent, combo):
    names = ["[exit] $x {", "a\\", '<b>"&</b>', "007"]
    choices = tuple(ConfigChoice(value=name, name=name) for name in names)
    fake_agent.offer_options(attrs.evolve(MODE, current_value=names[0], options=choices))
    assert (user.labels(combo), user.picked(combo)) == (names, names[0])


def test_disposed_binding_neither_draws_nor_writes(user, fake_agent, silo_store):
    fake_agent.offer_options(MODE)
    combo = user.combo()
    user.shell.bind_option(silo_store, "mode", combo).dispose()
    user.pick(combo, "Plan")
    fake_agent.offer_options()
    assert user.picked(combo) == "Plan"
    assert fake_agent.sent_params(WRITE) == []


def test_box_can_be_destroyed_in_a_write(user, fake_agent, combo, errors):
    fake_agent.hold(WRITE)
    user.pick(combo, "Plan")
    user.destroy(combo)
    fake_agent.crash()
    assert errors == []


@pytest.fixture
def unpumped():
    with SessionStore(FakeAgent(options=[MODE])) as store:
        yield store


def test_box_pumps_a_store_that_nothing_else_does(user, unpumped):
    combo = user.combo()
    user.shell.bind_option(unpumped, "mode", combo)
    user.wait_until(lambda: user.labels(combo) == ["Ask", "Plan"])


def test_box_leaves_the_apps_own_wakeup_in_place(user, fake_agent, silo_store):
    woken = []
    silo_store.set_wakeup(lambda: woken.append(True))
    binding = user.shell.bind_option(silo_store, "mode", user.combo())
    fake_agent.say("One")
    binding.dispose()
    fake_agent.say("Two")
    assert len(woken) == 2


@pytest.mark.parametrize("ending", ["binding", "attachment"])
def test_box_and_the_apps_attachment_outlast_each_other(user, unpumped, ending):
    both = {
        "binding": user.shell.bind_option(unpumped, "mode", user.combo()),
        "attachment": user.attach(unpumped),
    }
    both[ending].dispose()
    user.wait_until(lambda: unpumped.snapshot.status == "idle")


def test_box_gives_way_to_another_event_loop(user, unpumped):
    async def open_session():
        attach(unpumped)
        await asyncio.wait_for(result(unpumped.ready), 10)

    user.shell.bind_option(unpumped, "mode", user.combo())
    asyncio.run(open_session())
    assert unpumped.snapshot.status == "idle"
