from silo_state.chat import ChatModel
from tests.support.brackets import bracketed, talk_in_greek, untranslated


def words_on(widget):
    from qtpy.QtWidgets import QMenu, QWidget

    for each in [widget, *widget.findChildren(QWidget)]:
        yield from (each.accessibleName(), each.accessibleDescription())
        yield each.toolTip().removeprefix('<p style="white-space: pre-wrap">')
        for name in ("text", "plainText", "placeholderText"):
            yield each.property(name) or ""
        if isinstance(each, QMenu):
            yield from (action.text() for action in each.actions())


def test_no_widget_has_english_on_it(fake_agent, silo_store, show):
    from qtpy.QtCore import QPoint
    from qtpy.QtGui import QContextMenuEvent

    model = ChatModel(silo_store, translate=bracketed)
    panel = show("ChatPanel", model)
    talk_in_greek(fake_agent, model)
    panel.click(model.state.changes)
    page = panel["⟦Conversation⟧"]
    panel.until(lambda: "βοηθός" in page.toPlainText())
    page.contextMenuEvent(QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint()))
    words = set(words_on(panel.widget))
    assert {"⟦Select all⟧", "⟦Submit⟧", "⟦Find⟧", "⟦Separate with commas⟧"} <= words
    assert untranslated(words - {model.state.title}) == set()
    assert "⟦completed⟧" not in panel.labels
