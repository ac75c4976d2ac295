"""The editor, started as a script and used through its menus, keys and mouse."""

import os
import re
import runpy
import sys

import pytest

OLD = 'def greet(name):\n    return "Hello " + name\n'
NEW = 'def greet(name):\n    return f"Hello, {name}!"\n'


@pytest.fixture
def run(qt_user, examples, monkeypatch):
    def run(act):
        def act_and_close(editor):
            try:
                qt_user.wait_until(lambda: "Ready" in qt_user.read(editor))
                act(editor)
            finally:
                editor.close()
            closed.append(editor.chat.store.snapshot.status)

        closed = []
        command = [sys.executable, "-m", "silo_state.demo_agent", "--fast"]
        monkeypatch.setattr(sys, "argv", ["editor_qt.py", *command])
        qt_user.replace_main_loop(monkeypatch, act_and_close)
        runpy.run_path(str(examples / "editor_qt.py"), run_name="__main__")
        assert closed == ["closed"]

    return run


def choose(menu, label):
    (action,) = [each for each in menu.actions() if each.text() == label]
    action.trigger()


def choose_conversation(editor, title):
    editor.history.popup(editor.pos())
    editor.history.hide()
    choose(editor.history, title)


def have_it_fixed(user, editor, prompt="Fix the greeting"):
    user.send(editor.dock, prompt)
    user.press(editor, "Allow")
    user.wait_until(lambda: editor.chat.store.snapshot.status == "idle")


def click_text(user, qtbot, window, text):
    from qtpy.QtCore import Qt
    from qtpy.QtWidgets import QTextEdit

    user.wait_until(lambda: text in user.read(window))
    (page,) = [each for each in window.findChildren(QTextEdit) if text in each.toPlainText()]
    cursor = page.document().find(text)
    cursor.setPosition(cursor.selectionStart() + 2)
    page.setTextCursor(cursor)
    qtbot.mouseClick(page.viewport(), Qt.MouseButton.LeftButton, pos=page.cursorRect().center())


def test_selection_and_mention_go_with_the_prompt(run, qt_user):
    def act(editor):
        editor.tabs.currentWidget().find('"Hello " + name')
        choose(editor.menuBar(), "Send selection")
        qt_user.send(editor.dock, "See @read")  # Enter takes the path that is offered.
        assert [each.title for each in editor.chat.state.attachments] == ["greet.py:2", "README.md"]

        qt_user.send(editor.dock, "please")
        qt_user.wait_until(lambda: editor.chat.store.snapshot.permissions)
        sent = repr(editor.chat.store.snapshot.transcript[0].blocks)
        assert "See @README.md please" in sent
        assert '"Hello " + name' in sent
        assert (editor.folder / "README.md").as_uri() in sent

    run(act)


def test_clicked_location_opens_at_its_line(run, qt_user, qtbot):
    def act(editor):
        have_it_fixed(qt_user, editor)
        editor.tabs.setCurrentIndex(0)
        click_text(qt_user, qtbot, editor.dock, "greet.py, now")
        buffer = editor.tabs.currentWidget()
        assert (buffer.path.name, buffer.textCursor().blockNumber() + 1) == ("greet.py", 2)

    run(act)


def test_undo_takes_back_the_edit_and_keeps_what_the_user_typed(run, qt_user):
    def act(editor):
        buffer = editor.tabs.currentWidget()
        buffer.insertPlainText("# Unsaved\n")
        for _ in range(2):
            have_it_fixed(qt_user, editor)
            assert buffer.toPlainText() == "# Unsaved\n" + NEW
            choose(editor.menuBar(), "Undo the agent's edit")
            assert buffer.toPlainText() == "# Unsaved\n" + OLD

        choose(editor.menuBar(), "Undo the agent's edit")
        assert "no edit that can be undone" in editor.statusBar().currentMessage()
        assert buffer.path.read_text() == "# Unsaved\n" + NEW
        choose(editor.menuBar(), "Save")
        assert buffer.path.read_text() == "# Unsaved\n" + OLD

    run(act)


def test_earlier_conversation_reopens_and_its_edit_can_be_undone(run, qt_user):
    def act(editor):
        have_it_fixed(qt_user, editor, "Fix it & test it")
        choose_conversation(editor, "New conversation")
        qt_user.wait_until(lambda: "Ready" in qt_user.read(editor))
        assert "so is the job." not in qt_user.read(editor)

        choose_conversation(editor, "Fix it && test it")
        qt_user.wait_until(lambda: "so is the job." in qt_user.read(editor))
        qt_user.wait_until(lambda: "Ready" in qt_user.read(editor))
        choose(editor.menuBar(), "Undo the agent's edit")
        assert editor.tabs.currentWidget().toPlainText() == OLD

    run(act)


@pytest.mark.parametrize(
    "text", ["a\r\nb\r\n", "a\r\nb\nc\rd", "10\xa0km\u2028b\u2029c\ufdd0d\f\n", ""], ids=ascii
)
@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=ascii)
def test_save_changes_only_what_was_typed(run, mark, text):
    def act(editor):
        path, twin = editor.folder / "a", editor.folder / "twin"
        path.write_bytes((mark + text).encode())
        twin.hardlink_to(path)
        editor.open_file(path).insertPlainText("#")
        choose(editor.menuBar(), "Save")
        assert twin.read_bytes().decode() == f"{mark}#{text}"
        assert sorted(os.listdir(editor.folder)) == ["README.md", "a", "greet.py", "twin"]

    run(act)


def test_typed_line_ends_like_the_others(run, qtbot):
    from qtpy.QtCore import Qt

    def act(editor):
        (editor.folder / "a").write_bytes(b"a\r\n")
        buffer = editor.open_file(editor.folder / "a")
        qtbot.keyClick(buffer, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
        assert buffer.text() == "\r\na\r\n"

    run(act)


def test_write_behind_the_editors_back_is_shown_and_not_saved_over(run, qt_user, monkeypatch):
    from qtpy.QtWidgets import QMessageBox

    def act(editor):
        buffer = editor.tabs.currentWidget()
        buffer.path.write_text(NEW)
        qt_user.wait_until(lambda: buffer.toPlainText() == NEW)

        buffer.insertPlainText("# Unsaved\n")
        buffer.path.write_text(OLD)
        choose(editor.menuBar(), "Save")
        assert (buffer.path.read_text(), "# Unsaved" in buffer.toPlainText()) == (OLD, True)

    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.No)
    run(act)


def test_editor_uses_only_public_names(examples):
    source = (examples / "editor_qt.py").read_text()
    assert re.findall(r"\b_[a-z]\w*|findChild", source) == []
