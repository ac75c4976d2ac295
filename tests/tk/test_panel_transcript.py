import webbrowser
from base64 import b64encode

import pytest

from tests.support.reference import folder
from tests.tk.test_loop import commands

tkinter = pytest.importorskip("tkinter")

RECORDINGS = sorted(
    path
    for found in map(folder, ["SILO_STATE_RECORDINGS", "SILO_STATE_MORE_RECORDINGS"])
    if found
    for path in found.rglob("*.jsonl")
)


@pytest.fixture
def opened(monkeypatch):
    urls = []
    monkeypatch.setattr(webbrowser, "open", urls.append)
    return urls


def top_line(text):
    return text.get("@0,0 linestart", "@0,0 lineend +2 lines")


def test_hostile_text_stays_text(window, fake_agent, opened):
    script = "[set ::ran 1] $tk_version {unclosed %W"
    images = window.top.image_names()
    fake_agent.say(f"{script}\n\n<b>bold</b> ![cat](cat.png) [run](file:///bin/sh) \0 \ud800\n\n")
    fake_agent.say(f"| {script} |\n|-|\n| -displayof |")
    fake_agent.ask_permission(script)
    window.sees("<b>bold</b>")
    window.click("run")
    assert window.read().count(script) >= 3
    assert not window.top.tk.call("info", "exists", "::ran")
    assert (opened, window.top.image_names()) == ([], images)


def test_link_shows_its_target_and_opens_on_a_click(window, fake_agent, opened):
    fake_agent.say("😀😀😀 [one](https://example.com/1)[two](https://example.com/2)")
    window.point_at("two")
    assert "https://example.com/2" in window.read()
    assert not opened
    window.click("two")
    assert opened == ["https://example.com/2"]


def test_row_opens_and_folds_from_the_keyboard(window, fake_agent):
    fake_agent.think("A private thought")
    window.focus(window.transcript)
    window.keys("Right", "Return")
    assert "A private thought" in window.read()
    window.keys("Return")
    assert "A private thought" not in window.read()


def test_code_is_copied(window, fake_agent):
    fake_agent.say("```python\nprint([1])\n```\n")
    window.click("Copy")
    assert window.top.clipboard_get().strip() == "print([1])"


def test_view_follows_the_stream_unless_scrolled_up(window, fake_agent):
    text = window.transcript
    fake_agent.say("".join(f"Line {number}\n\n" for number in range(80)))
    window.sees("Line 79")
    assert text.dlineinfo("end-2c")
    window.focus(text)
    window.keys("Prior")
    place = top_line(text)
    fake_agent.say("More\n\n" * 5)
    window.sees("More")
    assert top_line(text) == place
    text.yview_moveto(1)
    fake_agent.say("Last\n\n" * 5)
    fake_agent.ask_permission("Which makes the view shorter")
    window.sees("shorter")
    assert text.dlineinfo("end-2c")


def test_view_keeps_its_place_when_earlier_rows_are_shown(open_window, fake_agent, silo_store):
    for number in range(50):
        fake_agent.say(f"Row {number}.")
        fake_agent.think("Hm")
    window = open_window(silo_store)
    window.transcript.yview_moveto(0)
    window.click("Show earlier")
    window.sees("Row 0.")
    assert "Row 20." in top_line(window.transcript)


def test_selection_survives_streaming_into_its_paragraph(window, fake_agent):
    fake_agent.say("First\n\n😀 keep this")
    text, x, y = window.point_at("keep")
    end, _, _, _ = text.bbox(text.search(" this", "1.0"))
    text.event_generate("<Button-1>", x=x, y=y)
    text.event_generate("<B1-Motion>", x=end, y=y)
    text.event_generate("<ButtonRelease-1>", x=end, y=y)
    assert text.get("sel.first", "sel.last") == "keep"
    fake_agent.say(" and 😀 **more**\n\nNext")
    window.sees("Next")
    assert text.get("sel.first", "sel.last") == "keep"


def test_streaming_leaks_no_tag_or_command(window, tk_user, fake_agent):
    def stream(start):
        for number in range(start, start + 10):
            fake_agent.say(f"| [a](https://example.com/{number}) {'i' * number} | **b** |\n")
        return len(window.transcript.tag_names()), len(commands(tk_user))

    fake_agent.say("| A | B |\n|-|-|\n")
    assert stream(0) == stream(10)


def test_table_with_no_room_names_each_cell(window, fake_agent):
    fake_agent.say(f"| Name | Use |\n|-|-|\n| {'wide ' * 16} | none |\n")
    window.sees("Use:  none")
    window.top.geometry("900x700")
    window.sees("Name\tUse")


def test_image_is_scaled_to_fit_or_else_described(window, fake_agent):
    wide = tkinter.PhotoImage(master=window.top, width=2000, height=100)
    wide.put("red", to=(0, 0, 2000, 100))
    for data in (window.top.tk.call(wide, "data", "-format", "png"), b"No picture at all, this"):
        image = {"type": "image", "mimeType": "image/png", "data": b64encode(data).decode()}
        fake_agent.update("agent_message_chunk", content=image)
    text = window.transcript
    [(_, name, index)] = text.dump("1.0", "end", image=True)
    assert 0 < window.top.tk.call("image", "width", name) < text.winfo_width()
    assert text.get(index, "end").split() == ["Image"]


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_recording_is_drawn_as_the_model_has_it(open_window, path):
    from silo_state.testing import Playback

    playback = Playback(path)
    with playback.connect() as store:
        window = open_window(store)
        while playback.step():
            window.top.update_idletasks()
        paragraphs = window.view.model.paragraphs
        for row in [each for each in paragraphs if each.marker == "▸"]:
            row.spans[0].action.run()
        window.wait_until(lambda: not window.top.tk.call("after", "info"))  # All is drawn.
        rest = window.transcript.get("1.0", "end")
        for span in (span for each in window.view.model.paragraphs for span in each.spans):
            assert span.text in rest or span.text == "Image"
            rest = rest.partition(span.text)[2] if span.text in rest and span.text else rest
