import gc
import random

import pytest

from silo_state.chat import ChatModel, Paragraph, Span, Splice
from silo_state.chat._text.markdown import MarkdownStream
from silo_state.chat._transcript.feed import Backlog, splices_between
from silo_state.testing import FakeAgent
from tests.chat.user import click, lines

CODE = "```python\n" + "".join(f"x = {n}\n" for n in range(500)) + "```\n\nDone."


def apply(paragraphs, splices):
    for each in splices:
        assert each.start + each.removed <= len(paragraphs)
        paragraphs[each.start : each.start + each.removed] = each.paragraphs


class PacedView:
    def __init__(self, model):
        self.paragraphs, self.portions, self.waiting = [], [], []
        self.subscription = model.paced_paragraphs(self.waiting.append).subscribe(self.draw)

    def draw(self, splices):
        apply(self.paragraphs, splices)
        self.portions.append(sum(len(each.paragraphs) for each in splices))

    def catch_up(self):
        while self.waiting:
            self.waiting.pop()()
        return tuple(self.paragraphs)


def test_long_reply_comes_in_small_portions_and_each_line_about_once(agent, model):
    view = PacedView(model)
    agent.say(CODE)
    assert 0 < len(view.paragraphs) < 40
    assert view.catch_up() == ChatModel(model.store).paragraphs
    assert max(view.portions) < 40
    assert sum(view.portions) < 550


def test_model_and_its_other_views_have_everything_while_a_paced_view_waits(agent, model):
    view, other = PacedView(model), []
    agent.say(CODE)
    model.on_paragraphs_changed.subscribe(lambda splices: apply(other, splices))
    agent.run_tool("Test")
    agent.say(CODE)
    assert other[-1].text == "Done."
    assert tuple(other) == model.paragraphs == view.catch_up()


def test_rows_that_come_behind_a_long_reply_keep_their_order(agent, model):
    view = PacedView(model)
    model.send("Go")
    agent.say(CODE)
    agent.say(" More.")
    agent.run_tool("Test")
    agent.end_turn("cancelled")
    assert view.catch_up() == ChatModel(model.store).paragraphs


def test_old_replies_do_not_keep_their_parsers(agent, model):
    def parsers():
        gc.collect()
        return sum(type(each) is MarkdownStream for each in gc.get_objects())

    view, before = PacedView(model), parsers()
    for number in range(40):
        agent.say(f"**Reply** {number}")
        agent.run_tool("Test")
        view.catch_up()
    assert parsers() - before < 10


def test_old_reply_that_goes_on_is_drawn_whole():
    agent = FakeAgent(protocol_version=2)
    model = ChatModel(agent.connect(protocol_version=2))
    view = PacedView(model)
    for number in range(20):
        agent.say(f"Reply **{number}", message_id=f"m{number}")
        view.catch_up()
    agent.say("** goes", message_id="m0")
    agent.say(" on", message_id="m0")
    assert view.catch_up()[0].text == "Reply 0 goes on"
    assert view.catch_up() == ChatModel(model.store).paragraphs
    model.store.close()


@pytest.mark.parametrize("end", [lambda view, _: view.subscription, lambda _, model: model])
def test_nothing_more_is_drawn_after_disposal(agent, model, end):
    view = PacedView(model)
    agent.say(CODE)
    drawn = tuple(view.paragraphs)
    end(view, model).dispose()
    assert view.catch_up() == drawn


def test_row_opens_in_a_paced_view_after_the_store_has_closed(agent, model):
    view = PacedView(model)
    agent.run_tool("Test", output="2 passed")
    model.store.close()
    view.catch_up()[0].spans[0].action.run()
    assert "2 passed" in [each.text for each in view.catch_up()]


def test_back_from_a_worker_finds_the_same_rows_open(agent, model):
    agent.run_tool("Test", output="2 passed")
    agent.start_worker("scan")
    click(model, "Test")
    model.show_worker("scan")
    agent.say("Meanwhile")
    model.state.back.run()
    assert "2 passed" in lines(model)
    assert lines(model)[-1] == "Meanwhile"


@pytest.mark.parametrize("seed", range(20))
def test_backlog_ends_at_the_same_paragraphs_however_edits_overlap(seed):
    chance, backlog, wanted, shown = random.Random(seed), Backlog(), [], []
    for _ in range(60):
        start = chance.randint(0, len(wanted))
        removed = min(chance.choice([0, 0, 1, 2, 5, 90]), len(wanted) - start)
        texts = chance.choices("abc", k=chance.choice([0, 1, 3, 50]))
        before = list(wanted)
        apply(wanted, [Splice(start, removed, [Paragraph(spans=(Span(t),)) for t in texts])])
        for splice in splices_between(before, wanted):
            backlog.add(splice)
        if chance.random() < 0.3:
            apply(shown, backlog.take())
    while backlog:
        apply(shown, backlog.take())
    assert shown == wanted


def test_line_that_was_held_back_shows_when_the_turn_ends(agent, model):
    model.send("Go")
    agent.say("One\n\n~~")
    assert lines(model) == ["Go", "One"]
    agent.end_turn()
    assert lines(model) == ["Go", "One", "~~", "Copy as Markdown"]
