from itertools import count
from pathlib import Path

import pytest

from silo_state import SessionStore
from silo_state.chat import ChatModel
from silo_state.testing import FakeAgent

EMBEDS = {"promptCapabilities": {"embeddedContext": True}}


def sent(agent):
    return agent.sent_params("session/prompt")[-1]["prompt"]


def chips(model):
    return [each.title for each in model.state.attachments]


def test_selection_goes_as_a_resource_from_the_sessions_folder(tmp_path):
    agent = FakeAgent(capabilities=EMBEDS)
    with agent.connect(cwd=tmp_path) as store:
        model = ChatModel(store)
        model.attach_selection("a.py", "x = 1", 7)
        model.attach_selection(tmp_path / "b.py", "y")
        assert chips(model) == ["a.py:7", "b.py"]
        model.send("Why?")
        resource = sent(agent)[1]["resource"]
        assert (resource["uri"], resource["text"]) == (f"{tmp_path.as_uri()}/a.py#L7", "x = 1")
        assert chips(model) == []


def test_selection_goes_in_a_fence_that_it_cannot_end_to_an_agent_without_resources(tmp_path):
    agent = FakeAgent(capabilities={})
    with agent.connect(cwd=tmp_path) as store:
        model = ChatModel(store)
        model.attach_selection("a.md", "```\nx\n", 7)
        model.send("Why?")
        assert sent(agent)[1]["text"] == f"\n\n{tmp_path / 'a.md'}:7\n````\n```\nx\n````"


@pytest.mark.parametrize(("capabilities", "kind"), [(EMBEDS, "resource"), ({}, "text")])
def test_selection_made_while_connecting_takes_the_agents_form(capabilities, kind):
    agent = FakeAgent(capabilities=capabilities)
    with SessionStore(agent) as store:
        model = ChatModel(store)
        model.attach_selection("a.py", "x", 7)
        assert store.snapshot.agent is None
        agent.drive(store)
        model.send("Why?")
        assert sent(agent)[1]["type"] == kind


@pytest.mark.parametrize("capabilities", [EMBEDS, {}])
def test_withdrawn_prompt_gives_back_its_selection_as_a_chip(capabilities):
    with FakeAgent(capabilities=capabilities).connect() as store:
        model = ChatModel(store)
        model.send("One")
        model.attach_selection("a.py", "x", 7)
        model.send("Two")
        model.cancel()
        assert (model.draft, chips(model)) == ("Two", ["a.py:7"])


@pytest.mark.parametrize(
    ("text", "offered"),
    [("@", ("!",)), ("See\n@src/a", ("src/a!",)), ("me@host", ()), ("@a ", ()), ("", ())],
)
def test_mention_is_the_word_before_the_cursor(silo_store, text, offered):
    model = ChatModel(silo_store, mentions=lambda typed: [Path(f"{typed}!")])
    assert model.mentions_for(text) == offered


def test_endless_paths_are_cut_short(silo_store):
    model = ChatModel(silo_store, mentions=lambda _: map(str, count()))
    assert len(model.mentions_for("@")) == 50


def test_mentioned_folder_goes_as_a_link(agent, model, tmp_path):
    text = model.attach_mention("Read @t", str(tmp_path))
    assert text == f"Read @{tmp_path} "
    model.send(text)
    assert sent(agent)[1]["uri"] == tmp_path.as_uri()


def test_mentions_that_raise_are_reported_and_offer_nothing():
    def broken(typed):
        yield "a.py"
        raise KeyError(typed)

    errors = []
    with FakeAgent().connect(on_subscriber_error=errors.append) as store:
        model = ChatModel(store, mentions=broken)
        assert model.mentions_for("@a") == ()
        assert [type(each) for each in errors] == [KeyError]
        assert model.send("@a")


def test_sent_selection_is_headed_by_its_short_path_and_line(agent, tmp_path):
    clicked = []
    with agent.connect(cwd=tmp_path) as store:
        model = ChatModel(store, on_location=clicked.append)
        model.attach_selection("a b.py", "x = 1", 7)
        model.send("Why?")
        (heading,) = [span for each in model.paragraphs for span in each.spans if span.action]
        heading.action.run()
    assert heading.text == "a b.py:7"
    assert [(each.path, each.line) for each in clicked] == [(str(tmp_path / "a b.py"), 7)]
