"""Wherever the agent falls silent, what a panel offers gets a prompt to an agent."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from silo_state import UsageError
from silo_state.chat import ChatModel
from tests.properties.traffic import SEEDED, Talk, conversations

WORDS = "Is anyone there?"
# Each leaves the agent owing an answer.
LAST_ACTS = ["prompt", "cancel", "write", "load", "close and resume", "list"]
# These come among them, so that the agent may fall silent on either side of a sleep.
SLEEP = ["sleep", "wake"]
WAYS = ["Restart the agent", "Reconnect", "New session"]


class Mute:
    """It keeps the agent from hearing anything, until the agent is started again."""

    def __init__(self, talk):
        self.talk = talk
        talk.line.send = self.send
        self.is_on = True
        self.heard = []

    def send(self, data):
        self.is_on = self.is_on and b'"initialize"' not in data
        if not self.is_on:
            self.heard.append(data)
            self.talk.agent.send(data)


def answer_openings(talk):
    for method in ("initialize", "session/load", "session/new"):
        talk.settle()
        with suppress(UsageError):  # It was not asked.
            talk.agent.answer(method, talk.agent.hello if method == "initialize" else None)
    talk.settle()


@SEEDED
@given(conversations, st.lists(st.sampled_from(LAST_ACTS + SLEEP), max_size=4), st.booleans())
def test_some_offered_actions_get_a_prompt_to_an_agent_that_hears_it(
    conversation, last_acts, is_shared
):
    version, steps = conversation
    talk = Talk(version, is_shared=is_shared)
    with talk.store:
        model = ChatModel(talk.store)
        for step in steps:
            talk.take(step)
        talk.settle()
        mute = Mute(talk)
        for act in last_acts:
            if act == "sleep":
                talk.store.sleep()
                assert (talk.store.snapshot.error, model.state.can_send) == (None, True)
            elif act != "wake":
                talk.act(act)
            elif talk.store.snapshot.status == "asleep":
                talk.store.reconnect()
        for _ in range(5):
            model.send(WORDS)
            talk.settle()
            if any(WORDS.encode() in each for each in mute.heard):
                return
            for _ in range(2):
                if model.state.can_stop:
                    model.cancel()
            offered = {each.label: each for card in model.state.requests for each in card.actions}
            if way := next((offered[each] for each in WAYS if each in offered), None):
                way.run()
            if not mute.is_on:
                answer_openings(talk)
        raise AssertionError(f"A dead end: {model.state.status.text}, with {list(offered)}")
