"""The app's context goes with each prompt, and is never shown as the user's words."""

import pytest

from silo_state import ImageBlock, Resource, ResourceLink, SessionStore, TextBlock
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent

OPEN = "The open file is a.txt."
LINK = ResourceLink(uri="file:///a.txt", name="a.txt")


def text(words):
    return {"type": "text", "text": words}


def chat(agent, context=lambda: [TextBlock(text=OPEN)], **options):
    return ChatModel(agent.connect(**options), context=context)


def prompts(agent):
    sent = [each["params"]["prompt"] for each in agent.sent if "prompt" in each.get("params", {})]
    return [[block.get("text", block["type"]).strip() for block in each] for each in sent]


def rows(store):
    return [row.blocks for row in store.snapshot.transcript]


def said(*texts):
    return [(TextBlock(text=each),) for each in texts]


def press(cards, label):
    next(each for card in cards for each in card.actions if each.label == label).run()


@pytest.mark.parametrize("version", [1, 2])
def test_context_is_sent_and_shown_nowhere(version, tmp_path):
    agent = FakeAgent(protocol_version=version)
    model = chat(agent, journal=tmp_path / "j")
    model.send("Fix it")
    model.send("Then this")
    assert [card.title for card in model.state.queued] == ["Then this"]
    agent.end_turn()
    agent.end_turn()
    assert prompts(agent) == [["Fix it", OPEN], ["Then this", OPEN]]
    model.recall(1)
    assert (model.state.title, model.draft) == ("Fix it", "Then this")
    assert rows(model.store) == said("Fix it", "Then this")
    model.store.close()
    with SessionStore(journal=tmp_path / "j") as reopened:
        assert rows(reopened) == said("Fix it", "Then this")


def test_retry_and_edit_each_send_the_context_of_that_moment_once():
    agent, names = FakeAgent(), iter("abcd")
    model = chat(agent, lambda: next(names))
    model.send("One")
    agent.fail_turn("Overloaded")
    press(model.state.requests, "Retry")
    model.send("Two")
    press(model.state.queued, "Edit")
    assert (model.draft, model.state.attachments) == ("Two", ())
    model.send("Two")
    agent.end_turn()
    assert prompts(agent) == [["One", "a"], ["One", "b"], ["Two", "d"]]


RETOLD = {
    "apart": [text("Fix it"), text(OPEN), {"type": "resource_link", "uri": LINK.uri, "name": "a"}],
    "joined": [text(f"Fix it\n{OPEN}")],
    "as Markdown": [text("Fix it"), text(f"\n\n{OPEN}"), text(f"[@a.txt]({LINK.uri})")],
}


@pytest.mark.parametrize("form", RETOLD)
def test_echo_that_has_lost_its_audience_makes_no_row(form):
    agent = FakeAgent()
    model = chat(agent, lambda: [OPEN, LINK])
    model.send("Fix it")
    for block in RETOLD[form]:
        agent.update("user_message_chunk", content=block)
    assert rows(model.store) == said("Fix it")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("form", RETOLD)
def test_replay_after_a_restart_leaves_the_context_out(form, version, tmp_path):
    agent = FakeAgent(protocol_version=version)
    model = chat(agent, lambda: [OPEN, LINK], journal=tmp_path / "j")
    model.send("Fix it")
    agent.end_turn()
    model.store.close()
    agent = FakeAgent(protocol_version=version)
    store = agent.connect(journal=tmp_path / "j")
    method = "session/load" if version == 1 else "session/resume"
    agent.hold(method)
    store.load_session()
    if version == 1:
        for block in RETOLD[form]:
            agent.update("user_message_chunk", content=block)
    else:
        agent.update("user_message", messageId="m", content=RETOLD[form])
    agent.say("Done")
    agent.answer(method)
    assert rows(store) == said("Fix it", "Done")


def test_users_own_words_stay_though_they_were_once_context():
    agent = FakeAgent()
    model = chat(agent)
    for words in (OPEN, "Fix it"):
        model.send(words)
        agent.end_turn()
    agent.hold("session/load")
    model.store.load_session()
    agent.update("user_message_chunk", content=text(OPEN))
    agent.answer("session/load")
    assert rows(model.store) == said(OPEN)


@pytest.mark.parametrize(
    "context", [lambda: 1 / 0, lambda: 7, lambda: [7], lambda: [ImageBlock(data="AA==")]]
)
def test_faulty_context_is_reported_and_the_prompt_goes(context):
    agent, errors = FakeAgent(capabilities={}), []
    assert chat(agent, context, on_subscriber_error=errors.append).send("Fix it")
    assert (prompts(agent), len(errors)) == ([["Fix it"]], 1)


def test_resource_goes_as_text_to_an_agent_that_takes_none():
    agent = FakeAgent(capabilities={})
    chat(agent, lambda: Resource(uri="app:doc", text="Hello")).send("Fix it")
    assert prompts(agent) == [["Fix it", "app:doc\n```\nHello\n```"]]


def test_slash_command_gets_no_context_among_its_arguments():
    agent = FakeAgent()
    model = chat(agent)
    listed = [{"name": "model", "description": "Choose a model"}]
    agent.update("available_commands_update", availableCommands=listed)
    for words in ("/model large", "/etc is full"):
        model.send(words)
        agent.end_turn()
    assert prompts(agent) == [["/model large"], ["/etc is full", OPEN]]
