"""`WorkspacePanel`, in real windows of each toolkit."""

import shutil

import pytest

from silo_state.chat import Sidebar, Workspace
from tests.support.desk import Desk


class QtWindow:
    def __init__(self, user, workspace):
        from qtpy import QtWidgets

        self.panel = user.shell.WorkspacePanel(workspace)
        self.panel.show()
        self.panel.activateWindow()
        self.list = self.panel.findChild(QtWidgets.QTableView)
        self.box = self.panel.findChild(QtWidgets.QLineEdit)
        self.menu = self.panel.findChild(QtWidgets.QMenu)

    def key(self, name, widget=None):
        from qtpy.QtCore import Qt
        from qtpy.QtTest import QTest

        if widget:
            widget.setFocus()
        QTest.keyClick(self.panel.focusWidget(), getattr(Qt.Key, f"Key_{name}"))

    def click(self, y):
        from qtpy.QtCore import QPoint, Qt
        from qtpy.QtTest import QTest

        QTest.mouseClick(self.list.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(40, y))

    def search(self, text):
        self.box.setText(text)

    def rows(self):
        rows = self.list.model()
        return "\n".join(rows.index(n).data() for n in range(rows.rowCount()))

    def pick(self, index):
        self.menu.actions()[index].trigger()
        self.menu.hide()


class TkWindow:
    def __init__(self, user, workspace):
        import tkinter

        from tests.toolkits.tk_user import find

        self.panel = user.shell.WorkspacePanel(user.window(), workspace)
        self.panel.pack()
        user.wait_until(self.panel.winfo_viewable)
        self.list, self.box, self.menu = (
            find(self.panel, kind)[0] for kind in (tkinter.Canvas, tkinter.Entry, tkinter.Menu)
        )
        self.menu.tk_popup = lambda *_: None

    def key(self, name, widget=None):
        if widget:
            widget.focus_force()
        self.panel.update()
        self.panel.focus_get().event_generate(f"<{name}>")

    def click(self, y):
        self.list.event_generate("<Button-1>", x=40, y=y)

    def search(self, text):
        self.box.insert(0, text)

    def rows(self):
        texts = [each for each in self.list.find_all() if self.list.type(each) == "text"]
        return "\n".join(self.list.itemcget(each, "text") for each in texts)

    def pick(self, index):
        self.menu.invoke(index)


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    with desk.workspace:
        yield desk


@pytest.fixture
def show(user):
    return lambda workspace: {"qt": QtWindow, "tk": TkWindow}[user.name](user, workspace)


def test_empty_panel_offers_the_agents_and_then_follows_the_conversation(user, desk, show):
    window = show(desk.workspace)
    user.wait_until(lambda: "No conversations yet" in user.read(window.panel))
    user.press(window.panel, "Bob")
    user.wait_until(lambda: "Ready" in user.read(window.panel))
    desk.workspace.current.send("<b>Q&A</b> [exit] $x")
    user.wait_until(lambda: "Working…" in window.rows())
    assert "<b>Q&A</b> [exit] $x" in window.rows()


def test_new_lets_the_user_choose_the_agent(user, desk, show):
    desk.talk("One")
    window = show(desk.workspace)
    user.press(window.panel, "New")
    window.pick(1)
    user.wait_until(lambda: "Bob" in window.rows())


def test_click_opens_a_row_and_one_below_the_rows_does_nothing(user, desk, show):
    first, second = desk.talk("One"), desk.talk("Two", agent="Bob")
    desk.workspace.open(desk.workspace.path_of(first))
    window = show(desk.workspace)
    user.wait_until(lambda: "One" in window.rows())
    window.click(400)
    assert desk.workspace.current is first
    window.click(10)
    assert desk.workspace.current is second


def test_keys_open_and_delete_a_conversation_but_enter_alone_deletes_none(user, desk, show):
    desk.talk("One", "First reply")
    desk.talk("Two", agent="Bob")
    window = show(desk.workspace)
    user.wait_until(lambda: "One" in window.rows())
    window.key("Down", window.list)
    window.key("Return")
    user.wait_until(lambda: "First reply" in user.read(window.panel))

    window.key("Delete", window.list)
    user.wait_until(lambda: "Delete “One”?" in user.read(window.panel))
    window.key("Return")
    user.wait_until(lambda: "Delete “One”?" not in user.read(window.panel))
    assert len(desk.workspace.conversations) == 2

    window.key("Delete")
    user.press(window.panel, "Delete")
    user.wait_until(lambda: "No conversation is open" in user.read(window.panel))
    user.wait_until(lambda: "One" not in window.rows())


def test_enter_opens_the_first_match_and_escape_ends_the_search(user, desk, show):
    first = desk.talk("One", "A needle")
    desk.talk("Two", agent="Bob")
    window = show(desk.workspace)
    window.search("needle")
    user.wait_until(lambda: "1 match" in user.read(window.panel))
    window.key("Return", window.box)
    assert desk.workspace.current is first
    window.key("Escape")
    user.wait_until(lambda: "Two" in window.rows())


def test_only_rows_in_sight_are_made(user, desk, show, tmp_path, monkeypatch):
    path = desk.workspace.path_of(desk.talk("One"))
    desk.workspace.close()
    for number in range(200):
        shutil.copy(path, path.with_name(f"{number}.jsonl"))
    made, row = set(), Sidebar.row
    monkeypatch.setattr(Sidebar, "row", lambda self, index: made.add(index) or row(self, index))
    with Workspace(tmp_path, {}) as workspace:
        window = show(workspace)
        user.wait_until(lambda: 200 in made)  # The open one, which is the oldest.
        assert len(made) < 100
        user.destroy(window.panel)
