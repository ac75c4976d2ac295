from concurrent.futures import ThreadPoolExecutor

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from silo_state import Diff, Location, Terminal, UsageError
from silo_state.chat import Action, ChatModel
from silo_state.testing import FakeAgent
from tests.chat.user import click, labels, lines, press
from tests.properties.traffic import SEEDED, Talk, conversations

LONG = "\n".join(map(str, range(30)))


def test_call_is_one_line_that_follows_its_status(agent, model):
    call = agent.run_tool("Run\ntests", status="in_progress", output="hidden")
    assert lines(model) == ["● Run tests  running"]
    agent.finish_tool(call, "failed")
    assert lines(model) == ["✗ Run tests  failed"]


def test_call_opens_to_its_diff_and_folds_again(agent, model):
    agent.run_tool("Edit", diff=Diff(path="/a", old_text="a\n", new_text="b\n"))
    click(model, "Edit")
    assert [each.kind for each in model.paragraphs] == ["row", "code_header", "removed", "added"]
    click(model, "Edit")
    assert len(model.paragraphs) == 1


@pytest.mark.parametrize("url", ["https://a.example/a b", "HTTP://a.example", "MAILTO:a@a.example"])
def test_link_has_its_address_to_copy(url):
    assert Action("Open", hint=url).address == url


@pytest.mark.parametrize("hint", ["", "/work/a.py:3", "/work/https://a", "Show its transcript"])
def test_other_hint_is_no_address(hint):
    assert Action("Open", hint=hint).address == ""


def test_view_on_another_thread_is_refused(model):
    with ThreadPoolExecutor(1) as other:
        for stream in model.on_paragraphs_changed, model.paced_paragraphs(print):
            with pytest.raises(UsageError, match="another thread"):
                other.submit(stream.subscribe).result()


def test_deleting_a_file_is_said():
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        model = ChatModel(store)
        agent.run_tool("Tidy", diff=Diff(path="/a", operation="delete"))
        click(model, "Tidy")
        assert lines(model)[1:3] == ["delete", "/a"]


def test_long_output_is_folded_and_can_be_shown_whole(agent, model):
    agent.run_tool("Count", output=f"```\n{LONG}\n```")
    click(model, "Count")
    assert lines(model)[-2:] == ["11", "Show all 30 lines"]
    click(model, "Show all")
    assert lines(model)[1:] == [*LONG.split(), "Show less"]


def test_terminal_shows_its_end_and_its_exit_code(agent, model):
    agent.run_tool("Count", terminal=Terminal(output=LONG, exited=True, exit_code=2))
    click(model, "Count")
    assert lines(model)[-2:] == ["29", "Ended with exit code 2."]


def test_thought_is_folded_and_streams_once_opened(agent, model):
    agent.think("Hm")
    assert lines(model) == ["Thinking"]
    click(model, "Thinking")
    agent.think(", yes")
    assert lines(model) == ["Thinking", "Hm, yes"]


def test_chunk_replaces_only_the_last_paragraph(agent, model):
    agent.say("One\n\nTw")
    seen = []
    model.on_paragraphs_changed.subscribe(seen.extend)
    agent.say("o")
    assert [(each.start, each.removed) for each in seen[1:]] == [(1, 1)]


def test_message_that_is_emptied_streams_from_its_start():
    agent = FakeAgent(protocol_version=2)
    with agent.connect() as store:
        model = ChatModel(store)
        agent.say("Old", message_id="m")
        agent.update("agent_message", messageId="m", content=[])
        agent.say("New", message_id="m")
        assert lines(model) == ["New"]


def test_hand_off_does_not_look_finished(agent, model):
    agent.hand_off("Search")
    agent.hand_off("Review")
    assert lines(model)[0] == "→ Search  handed off"
    assert model.state.badge == "2 dispatched"


def test_row_card_and_badge_follow_a_workers_end(agent, model):
    agent.start_worker("w1", name="Scout", task="Look")
    agent.start_worker("w2")
    assert model.state.badge == "2 running"
    agent.finish_worker("w1", "failed", error="Lost")
    card = model.state.workers[0]
    assert (lines(model)[0], model.state.badge) == ("✗ Worker Scout  failed", "1 running")
    assert (card.title, card.text, labels(card)) == ("Scout", "Look\nLost", ["Transcript"])


def test_row_follows_a_worker_that_is_renamed_after_its_end(agent, model):
    agent.start_worker("w1")
    agent.finish_worker("w1")
    agent.update("subagent_update", sessionId="w1", title="Scout")
    assert lines(model) == ["✓ Worker Scout"]


def test_worker_has_its_own_transcript_and_can_be_cancelled(agent, model):
    agent.start_worker("w1", name="Scout")
    click(model, "Scout")
    agent.say("Found", worker="w1")
    assert (model.state.title, lines(model)) == ("Scout", ["Found"])
    press(model.state.workers[0], "Cancel")
    assert agent.sent_params("session/cancel") == [{"sessionId": "w1"}]
    model.state.back.run()
    assert model.state.back is None and "Found" not in lines(model)


def test_loading_leaves_the_transcript_of_a_worker_that_is_gone(agent, model):
    agent.start_worker("w1")
    model.show_worker("w1")
    agent.hold("session/load")
    model.store.load_session()
    agent.say("Hello")
    agent.answer("session/load")
    assert (model.state.back, lines(model)) == (None, ["Hello"])


def test_each_turns_end_is_told_where_it_happened(agent, model):
    model.send("a")
    agent.fail_turn("Overloaded")
    model.send("b")
    agent.end_turn()
    model.send("c")
    model.cancel()
    assert model.state.status.text == "Stopping…"
    model.store.pump()
    empty = "The agent ended its turn with no output."
    assert lines(model) == ["a", "Overloaded", "b", empty, "c", "Stopped."]
    assert model.paragraphs[1].kind == "error"


def test_long_conversation_opens_at_its_end_and_offers_the_rest(agent, model):
    for number in range(100):
        model.send(str(number))
        agent.fail_turn("No")
    late = ChatModel(model.store)
    assert lines(late)[:3] == ["Show earlier (40)", "40", "No"]
    click(late, "Show earlier")
    assert late.paragraphs == model.paragraphs


def test_click_on_a_location_is_handed_to_the_app(agent, silo_store):
    clicked = []
    model = ChatModel(silo_store, on_location=clicked.append)
    agent.update("tool_call", toolCallId="a", title="Read", locations=[{"path": "/a", "line": 3}])
    click(model, "Read")
    click(model, "/a:3")
    assert clicked == [Location(path="/a", line=3)]


@pytest.mark.parametrize(("uri", "opens"), [("https://example.com", True), ("file:///a", False)])
def test_linked_resource_opens_only_if_it_is_on_the_web(agent, model, uri, opens):
    agent.update("agent_message_chunk", content={"type": "resource_link", "uri": uri, "name": "a"})
    assert bool(model.paragraphs[0].spans[0].action) == opens


@SEEDED
@given(conversations, st.sampled_from([None, None, "w1"]), st.randoms(use_true_random=True))
def test_splices_give_the_paragraphs_that_a_fresh_model_has(conversation, worker, random):
    version, steps = conversation
    talk, view = Talk(version), []
    model = ChatModel(talk.store)

    def apply(splices):
        for each in splices:
            view[each.start : each.start + each.removed] = each.paragraphs

    model.on_paragraphs_changed.subscribe(apply)
    for step in steps:
        talk.take(step)
        if random.random() < 0.6:
            talk.settle()
            fresh = ChatModel(talk.store)
            for each in (model, fresh):
                if worker:
                    each.show_worker(worker)
            assert tuple(view) == model.paragraphs == fresh.paragraphs
            # What has come back to the prompt box is only in the model that saw it go.
            local = {
                "draft": "",
                "attachments": (),
                "needs_attention": False,
                "working_since": None,
            }
            assert evolve(model.state, **local) == evolve(fresh.state, **local)
            fresh.dispose()


def test_blank_title_gives_way_to_the_agents_name(agent, model):
    agent.update("session_info_update", title=" \n")
    assert model.state.title == "fake-agent"
