from types import SimpleNamespace

import pytest

from silo_state._state.views.phrases import ENGLISH
from silo_state.chat import Action, Paragraph, Span, Splice
from silo_state.chat._text.legible import in_pieces

tkinter = pytest.importorskip("tkinter")


def copied(text):
    text.tag_add("sel", "1.0", "end")
    text.event_generate("<<Copy>>")
    return text.clipboard_get()


def height_of(text, words):
    text.update()
    start = text.search(words, "1.0")
    return int(text.tk.call(text, "count", "-update", "-ypixels", start, f"{start} +1 lines"))


@pytest.fixture
def choose(window, monkeypatch):
    """Picks from the context menu, which is kept from taking over the display."""
    menus = []
    monkeypatch.setattr(tkinter.Menu, "tk_popup", lambda menu, x, y: menus.append(menu))

    def choose(entry, over):
        text, x, y = window.point_at(over)
        text.event_generate("<<ContextMenu>>", x=x, y=y)
        menus[-1].invoke(entry)
        text.update()

    return choose


@pytest.fixture
def draw(tk_user):
    from silo_state.tk._page import Page
    from tests.tk.window import Window

    def draw(*paragraphs, most_lines=0):
        window = Window(tk_user, Page, ENGLISH, most_lines=most_lines)
        page = window.view
        page.pack(expand=not most_lines)
        page.show(paragraphs)
        window.top.update()
        return page, window

    return draw


def line(words, kind="text", **more):
    return Paragraph(kind, (Span(words),), **more)


def test_copied_selection_has_only_the_words(draw):
    _, window = draw(
        Paragraph("note", (Span("Show earlier", ("link",), Action("Show")),)),
        line("Question", "user"),
        line("Read a.py", "row", marker="▸"),
        line("😀 item", marker="1.", indent=1),
        Paragraph("code_header", (Span("python  "), Span("Copy", (), Action("", copies="x")))),
        line("  x = 1", "code"),
    )
    assert copied(window.transcript).rstrip() == "Question\nRead a.py\n1.\t😀 item\n  x = 1"


@pytest.mark.parametrize("words", ["word " * 4000, "x" * 20_000, "short\n" * 2000], ids=len)
def test_enormous_line_is_drawn_in_pieces_and_copied_whole(draw, words):
    _, window = draw(line(words))
    assert max(map(len, window.transcript.get("1.0", "end").splitlines())) <= 3000
    assert copied(window.transcript).strip() == words.strip()


def test_command_that_came_in_pieces_is_copied_as_one_line(draw):
    command = "a=b(c);" * 300
    _, window = draw(*in_pieces([line(command, "code"), line("next", "code")]))
    assert copied(window.transcript).rstrip() == f"{command}\nnext"


def test_short_page_counts_the_paragraphs_out_of_view(draw):
    page, window = draw(*(line(str(number)) for number in range(40)), most_lines=5)
    above, below = page.lines_outside()
    assert above == 0
    assert below in (35, 36)
    page.scroll_to_end()
    window.top.update()
    assert page.lines_outside()[1] == 0


def test_splice_in_the_middle_keeps_each_action_with_its_words(draw):
    clicked = []

    def link(name):
        return Paragraph(spans=(Span(name, (), Action(name, lambda: clicked.append(name))),))

    page, window = draw(link("one"), link("two"), link("three"))
    page.apply([Splice(1, 1, (line("a\nb", gap=True), link("new")))])
    for name in ("one", "new", "three"):
        window.click(name)
    assert clicked == ["one", "new", "three"]


def test_line_break_in_a_cell_stays_in_its_column(draw):
    cells = [["A", "B"], ["a", "first\nsecond"]]
    table = tuple(tuple((Span(cell),) for cell in row) for row in cells)
    _, window = draw(Paragraph("table", cells=table))
    assert window.point_at("first")[1] == window.point_at("second")[1]


def test_picture_is_a_thumbnail_until_it_is_clicked(draw, tk_user):
    top = tk_user.window()
    source = tkinter.PhotoImage(master=top, width=400, height=400)
    source.put("red", to=(0, 0, 400, 400))
    _, window = draw(Paragraph("image", image=top.tk.call(source, "data", "-format", "png")))
    text = window.transcript
    assert text.bbox("1.0")[3] <= 160
    text.event_generate("<Button-1>", x=20, y=20)
    text.event_generate("<ButtonRelease-1>", x=20, y=20)
    text.update()
    assert text.bbox("1.0")[3] == 400


def test_menu_copies_a_link_and_a_selection(window, fake_agent, choose):
    fake_agent.say("See [the guide](https://example.com/guide).")
    choose("Copy link", over="guide")
    assert window.top.clipboard_get() == "https://example.com/guide"
    choose("Select all", over="See")
    choose("Copy", over="See")
    assert window.top.clipboard_get().strip() == "See the guide."


def test_unwrapped_code_scrolls_sideways_and_stays_there(window, fake_agent, choose):
    fake_agent.say(f"```\nstart {'word ' * 30}\n```\n")
    window.sees("start")
    text = window.transcript
    wrapped = height_of(text, "start")
    choose("Wrap code", over="start")
    assert height_of(text, "start") < wrapped
    text.xview_moveto(0.3)
    fake_agent.say("More")
    window.sees("More")
    assert text.xview()[0] > 0.2


def test_control_and_the_wheel_change_the_size(window, fake_agent, choose):
    fake_agent.say("Words")
    window.sees("Words")
    text = window.transcript
    normal = height_of(text, "Words")
    for _ in range(20):
        text.event_generate("<Control-MouseWheel>", delta=120)
    assert height_of(text, "Words") > 2 * normal
    choose("Normal text size", over="Words")
    assert height_of(text, "Words") == normal


def test_button_jumps_to_the_end_and_then_goes(draw):
    page, window = draw(*(line(f"Line {number}") for number in range(100)))
    assert "↓" not in window.read()
    window.transcript.yview_moveto(0)
    window.press("↓")
    page.apply([Splice(100, 0, (line("More"),) * 5)])
    assert "↓" not in window.read()
    assert window.transcript.dlineinfo("end-2c")


def test_touchpad_scrolls_by_its_pixels(tk_user):
    from silo_state.tk._widgets import Scroller

    scroller = Scroller(tk_user.window(), lines=3)
    scroller.pack(fill="x")
    tkinter.Frame(scroller.inner, height=900).pack()
    scroller.adopt(scroller.inner)
    scroller.update()
    for sideways, upwards in (0, -30), (-5, 10):
        delta = sideways << 16 | upwards & 0xFFFF
        if tkinter.TkVersion >= 9:
            scroller.inner.event_generate("<TouchpadScroll>", delta=delta)
        else:  # It has no such event.
            scroller._swiped(SimpleNamespace(delta=delta, widget=scroller.inner))
    assert scroller.pixels_outside()[0] == 20


def test_paragraph_of_many_links_streams_in_whole_and_each_link_leads_to_its_own(
    window, fake_agent, monkeypatch
):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    fake_agent.say(", ".join(f"[a{n}.](https://example.com/{n})" for n in range(150)) + "\n\n")
    window.click("a149.")
    window.click("a50.")
    assert opened == ["https://example.com/149", "https://example.com/50"]
    assert copied(window.transcript).strip() == ", ".join(f"a{n}." for n in range(150))


@pytest.mark.parametrize(
    ("start", "end", "words"),
    [("1.0", "1.4", "Re"), ("1.1", "2.1", "Read a.py\n"), ("1.3", "2.6", "ead a.py\nEdit")],
)
def test_selection_may_begin_or_end_in_a_sign_that_is_not_copied(window, start, end, words):
    text = window.transcript
    rows = (Paragraph("row", (Span(each),), marker="▸") for each in ("Read a.py", "Edit b.py"))
    text.master.apply([Splice(0, 0, tuple(rows))])
    text.tag_add("sel", start, end)
    text.event_generate("<<Copy>>")
    assert text.clipboard_get() == words
