"""A selection as the clipboard should have it: the text, without the page's own controls."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from qtpy.QtCore import QMimeData
from qtpy.QtGui import QTextBlock, QTextCharFormat, QTextCursor, QTextDocument, QTextFormat
from qtpy.QtWidgets import QTextEdit

from silo_state.chat import Action
from silo_state.qt._formats import CONTINUES, COPIED_AS

_KEEP = QTextCursor.MoveMode.KeepAnchor


class _Run(NamedTuple):
    start: int
    end: int
    ink: QTextCharFormat


def address_of(action: Action | None) -> str:
    """Where it leads, if that means anything outside the page."""
    hint = action.hint if action else ""
    return hint if "://" in hint or hint.startswith("mailto:") else ""


def copied(selection: QTextCursor, actions: Mapping[str, Action]) -> QMimeData:
    # Data that Qt made, unlike Python's, can stay on the clipboard while the interpreter exits.
    editor = QTextEdit()
    editor.setUndoRedoEnabled(False)
    document = editor.document()
    cursor = QTextCursor(document)
    cursor.beginEditBlock()
    cursor.insertFragment(selection.selection())
    block = document.lastBlock()
    while block.isValid():  # Backwards, so that an edit moves nothing that is yet to be seen.
        previous = block.previous()
        _clean(block, actions)
        block = previous
    if selection.selectionStart() == 0:  # The page's first block is empty.
        _remove_break(document, 0)
    cursor.endEditBlock()
    cursor.select(QTextCursor.SelectionType.Document)
    editor.setTextCursor(cursor)
    return editor.createMimeDataFromSelection()


def _clean(block: QTextBlock, actions: Mapping[str, Action]) -> None:
    cursor, runs = QTextCursor(block), list(_runs(block))
    for start, end, ink in reversed(runs):
        cursor.setPosition(start)
        cursor.setPosition(end, _KEEP)
        if ink.hasProperty(COPIED_AS):
            cursor.insertText(ink.stringProperty(COPIED_AS), QTextCharFormat())
        elif address := address_of(actions.get(ink.anchorHref())):
            ink.setAnchorHref(address)
            cursor.setCharFormat(ink)
        elif ink.isAnchor():
            ink.setAnchor(False)
            ink.clearProperty(QTextFormat.Property.AnchorHref)
            cursor.setCharFormat(ink)
    was_only_controls = runs and block.length() == 1
    if was_only_controls or block.blockFormat().boolProperty(CONTINUES):
        _remove_break(block.document(), max(0, block.position() - 1))


def _runs(block: QTextBlock) -> Iterator[_Run]:
    fragments = block.begin()
    while not fragments.atEnd():
        each = fragments.fragment()
        yield _Run(each.position(), each.position() + each.length(), each.charFormat())
        fragments += 1


def _remove_break(document: QTextDocument, position: int) -> None:
    if document.characterAt(position) == "\u2029":
        cursor = QTextCursor(document)
        cursor.setPosition(position)
        cursor.deleteChar()
