import re

import pytest

from silo_state.chat import Action, Paragraph, Span, Splice

HEADING = "File", "Function", "Complexity", "Coverage", "Owner", "Changed", "Notes"
VALUES = "src/module.py", "compute_all", "37", "89%", "Alexandra", "2026-01-02", "Needs work " * 9
TABLE = Paragraph("table", cells=tuple(tuple((Span(t),) for t in r) for r in (HEADING, VALUES)))


@pytest.fixture
def view(show, silo_store):
    return show("TranscriptView", silo_store)


@pytest.fixture
def page(view):
    return view["Conversation"]


def draw(page, *paragraphs):
    page.apply((Splice(0, 0, paragraphs),))


def resize(view, width):
    view.widget.resize(width, 640)
    view.until(lambda: view["Conversation"].width() == width)


def ends_of(view, text):
    page, cursor = view["Conversation"], view.find(text)
    end = page.cursorRect(cursor)
    cursor.setPosition(cursor.selectionStart())
    return page.cursorRect(cursor), end


def copy_all(page, app):
    page.selectAll()
    page.copy()
    return app.clipboard().text(), app.clipboard().mimeData().html()


def picture(width, height):
    from qtpy.QtCore import QBuffer
    from qtpy.QtGui import QImage

    image, file = QImage(width, height, QImage.Format.Format_RGB32), QBuffer()
    image.fill(0x3366CC)
    image.save(file, "PNG")
    return Paragraph("image", (Span("A chart"),), image=bytes(file.data().data()))


def test_table_is_stacked_only_while_its_words_would_break(view, page):
    draw(page, TABLE)
    for width, is_stacked in (360, True), (900, False), (400, True):
        resize(view, width)
        assert ("Owner: Alexandra" in view.text) == is_stacked
        for word in "Alexandra", "Complexity", "compute_all":
            start, end = ends_of(view, word)
            assert start.y() == end.y()


def test_right_to_left_item_is_inside_the_view(view, page):
    draw(page, Paragraph(spans=(Span("שלום עולם " * 40),), indent=1, marker="•"))
    marker, word = ends_of(view, "•")[0], ends_of(view, "שלום")[0]
    assert page.viewport().width() / 2 < word.x() < marker.x() <= page.viewport().width()
    assert marker.x() - word.x() > 12 and page.horizontalScrollBar().maximum() == 0


def test_copy_has_the_text_and_real_links_but_no_controls(page, app):
    link = Span("guide", ("link",), Action("guide", hint="https://a.invalid/guide"))
    button = Span("Copy", ("link",), Action("Copy", copies="x = 1"))
    draw(
        page,
        Paragraph("row", (Span("Build", action=Action("Open")),), marker="▸"),
        Paragraph("code_header", (Span("python  "), button)),
        Paragraph("code", (Span("x = 1"),)),
        Paragraph("code"),
        Paragraph(spans=(Span("🙂 "), link), marker="1."),
        picture(9, 9),
    )
    text, html = copy_all(page, app)
    assert text == "Build\nx = 1\n\n1.\t🙂 guide\nA chart"
    assert re.findall(r'(?:href|src)="([^"]*)"', html) == ["https://a.invalid/guide"]
    assert "Copy" not in html and "▸" not in html


@pytest.mark.parametrize("line", ["a=b(c);" * 2000, "some words " * 1000], ids=["code", "words"])
def test_enormous_line_is_laid_out_in_pieces_and_copied_whole(page, app, line):
    draw(page, Paragraph("code", (Span(line),)))
    assert max(map(len, page.toPlainText().splitlines())) <= 4000
    assert copy_all(page, app)[0] == line


def test_code_is_unwrapped_from_the_menu_while_prose_still_wraps(view, page, app):
    from qtpy.QtCore import QPoint
    from qtpy.QtGui import QContextMenuEvent

    code, prose = "call(x) " * 30, "some words " * 30
    draw(page, Paragraph("code", (Span(code),)), Paragraph(spans=(Span(prose),)))
    assert page.horizontalScrollBar().maximum() == 0
    page.contextMenuEvent(QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint()))
    menu = app.activePopupWidget()
    next(each for each in menu.actions() if each.text() == "Wrap code").trigger()
    menu.close()
    view.until(lambda: page.horizontalScrollBar().maximum() > 0)
    assert [len({end.y() for end in ends_of(view, text)}) for text in (code, prose)] == [1, 2]


def test_ctrl_and_the_wheel_change_the_size_of_the_text(view, page, app):
    from qtpy.QtCore import QPoint, QPointF, Qt
    from qtpy.QtGui import QWheelEvent

    def size_after(angle):
        keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.ControlModifier
        where = QPointF(9, 9), QPointF(9, 9), QPoint(), QPoint(0, angle)
        event = QWheelEvent(*where, *keys, Qt.ScrollPhase.NoScrollPhase, False)
        app.sendEvent(page.viewport(), event)
        return view.find("Hello").charFormat().font().pixelSize()

    draw(page, Paragraph(spans=(Span("Hello"),)))
    usual = size_after(0)
    assert [size_after(angle) for angle in (240, -240, -12000)] == [usual + 2, usual, 8]


def test_image_is_a_thumbnail_until_it_is_clicked(view, page):
    from qtpy.QtCore import QPoint, Qt
    from qtpy.QtTest import QTest

    def click():
        QTest.mouseClick(page.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(60, 60))
        return page.document().size().height()

    draw(page, picture(800, 800))
    small = page.document().size().height()
    assert small < 200 < click()
    assert click() == small


def test_button_jumps_to_the_end_and_is_there_only_when_scrolled_up(view, page):
    bar = page.verticalScrollBar()
    draw(page, *[Paragraph(spans=(Span("A line."),))] * 99)
    view.until(lambda: bar.value() == bar.maximum() > 0)
    assert not view.all("Jump to the end")
    bar.setValue(0)
    view.click("Jump to the end")
    view.until(lambda: not view.all("Jump to the end"))
    assert bar.value() == bar.maximum()


def test_long_selection_is_copied_with_the_same_words_as_short_ones(page, app):
    button = Span("Copy", ("link",), Action("Copy", copies="x = 1"))
    kinds = [
        Paragraph("row", (Span("Read a.py"),), marker="▸"),
        Paragraph("code_header", (Span("python  "), button)),
        Paragraph("code", (Span("x = 1"),)),
        Paragraph("code"),
        TABLE,
        Paragraph(spans=(Span("one\ntwo"),), marker="•"),
    ]
    draw(page, *kinds)
    once = copy_all(page, app)[0]
    draw(page, *kinds * 79)
    assert copy_all(page, app)[0] == "\n".join([once] * 80)


def test_zoom_draws_what_is_in_view_first_and_the_rest_later(view, page):
    def size_of(text):
        return view.find(text).charFormat().font().pixelSize()

    draw(page, *(Paragraph(spans=(Span(f"Line {n}."),)) for n in range(500)))
    usual = size_of("Line 0.")
    page.zoom_to(4)
    assert (size_of("Line 0."), size_of("Line 499.")) == (usual, usual + 4)
    view.until(lambda: size_of("Line 0.") == usual + 4)
    assert page.viewport().rect().contains(view.place_of("Line 499."))
