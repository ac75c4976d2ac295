from silo_state import Diff


def test_find_keys_scroll_to_each_match(fake_agent, silo_store, show):
    from qtpy.QtCore import Qt
    from qtpy.QtGui import QKeySequence, QShortcut
    from qtpy.QtTest import QTest

    for number in range(200):
        fake_agent.run_tool("ls", output=f"fig {number}" if number in (5, 170) else "")
    panel = show("ChatPanel", silo_store)
    page = panel["Conversation"]
    QShortcut(QKeySequence("Ctrl+F"), panel.widget)  # As an editor has for its own Find.

    def sees(words):
        panel.until(lambda: words in panel.text)
        panel.until(lambda: page.viewport().rect().contains(panel.place_of(words)))

    def press_find():
        QTest.keyClick(panel.widget.focusWidget(), Qt.Key_F, Qt.ControlModifier)

    panel.widget.setFocus()
    press_find()
    panel.type("FIG")
    sees("fig 5")
    press_find()
    sees("fig 170")
    assert "2 of 2" in panel.labels
    panel.press("Return", shift=True)
    sees("fig 5")
    panel.press("Escape")
    assert not panel.all("Find")


def test_change_list_opens_to_the_diffs(fake_agent, silo_store, show):
    part = show("ChangeList", silo_store)
    fake_agent.run_tool("Edit", diff=Diff(path="/a.py", old_text="a\n", new_text="b\n"))
    summary = "1 file changed, +1 \N{MINUS SIGN}1"
    part.click(summary)
    part.until(lambda: len(part.all(summary)) == 2)
    assert "-a\n+b" in part[summary].toPlainText()


def test_long_change_list_opens_at_its_top(fake_agent, panel):
    for name in "abcdef":
        fake_agent.run_tool("Edit", diff=Diff(path=f"/{name}", old_text="a\n", new_text="b\n"))
    summary = panel.widget.model.state.changes
    panel.click(summary)
    panel.until(lambda: len(panel.all(summary)) == 2)
    bar = panel[summary].verticalScrollBar()
    panel.until(lambda: bar.maximum() > 0)
    assert bar.value() == 0
    assert not panel[summary].textCursor().hasSelection()


def test_links_take_the_palettes_colour(fake_agent, panel):
    from qtpy.QtGui import QColor, QPalette

    palette = panel.widget.palette()
    palette.setColor(QPalette.ColorRole.Link, QColor("#a02070"))
    panel.widget.setPalette(palette)
    fake_agent.say("See [this](https://example.com).")
    panel.until(lambda: "this" in panel.text)
    assert panel.find("this").charFormat().foreground().color().name() == "#a02070"
