import pytest

from silo_state._state.views.phrases import ENGLISH
from silo_state.chat._words import lines_out_of_view
from tests.chat.approvals import any_command, ask, crowd

LONG = "Yes, and do not ask again for any command like this one in this project"


def is_in_sight(widget):
    return widget.visibleRegion().boundingRect() == widget.rect()


def notices(panel):
    return [each for each in panel.labels if " more line" in each]


def expected_notices(page):
    view, document = page.viewport().visibleRegion().boundingRect(), page.document()
    view.translate(0, page.verticalScrollBar().value())
    blocks = map(document.findBlockByNumber, range(1, document.blockCount()))
    areas = [document.documentLayout().blockBoundingRect(each) for each in blocks]
    above = sum(each.top() < view.top() for each in areas)
    below = sum(each.bottom() > view.bottom() + 1 for each in areas)
    return [lines_out_of_view(above, below, ENGLISH)] if above or below else []


@pytest.mark.parametrize("seed", range(6))
def test_each_line_of_any_command_is_in_view_or_counted(fake_agent, panel, seed):
    panel.widget.setFixedSize(360, 480)
    ask(fake_agent, rawInput={"command": any_command(seed) + "\nb" * 20})
    page = panel["Details"]
    panel.until(lambda: bool(notices(panel)) and notices(panel) == expected_notices(page))
    bar = panel["The agent asks for permission"].verticalScrollBar()
    bar.setValue(bar.maximum() // 2)
    assert "above" in notices(panel)[0] and notices(panel) == expected_notices(page)


def test_buttons_are_in_sight_in_a_small_crowded_panel_and_wrap(fake_agent, panel):
    panel.widget.setFixedSize(360, 480)
    crowd(fake_agent)
    ask(fake_agent, LONG, "Always", "No", rawInput={"command": "a\n" * 60})
    fake_agent.ask_permission("Another")
    panel.until(lambda: all(is_in_sight(panel[name]) for name in (LONG, "Always", "No")))
    panel.until(lambda: "1 more request below" in panel.labels)
    assert panel[LONG].height() > panel["No"].height()


def test_right_to_left_names_are_drawn_in_the_order_that_they_run(fake_agent, panel):
    words = ["cat", "\u05d0\u05d0", ">", "\u05d1\u05d1", "\u05d2\u05d2", "12"]
    ask(fake_agent, rawInput={"command": " ".join(words)})
    page, places = panel["Details"], []
    for word in words:
        cursor = page.document().find(word)
        cursor.setPosition(cursor.selectionStart() + len(word) // 2)
        places.append(page.cursorRect(cursor).x())
    assert places == sorted(set(places))
