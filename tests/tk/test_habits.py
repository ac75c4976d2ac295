from base64 import b64decode

import pytest

GIF = b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=")


@pytest.fixture
def window(tk_user, silo_store):
    from tests.tk.window import Window

    window = Window(tk_user, tk_user.shell.ChatPanel, silo_store)
    window.focus(window.box)
    return window


def test_escape_stops(window, fake_agent):
    window.keys("a", "Return", "Escape")
    assert fake_agent.sent_params("session/cancel")


def test_shift_with_either_enter_breaks_the_line(window):
    window.keys("a", "Shift-Return", "b", "Shift-KP_Enter", "c")
    assert window.view.model.draft == "a\nb\nc"


def test_arrows_recall_once_the_cursor_is_at_the_edge(window):
    for text in ("One", "Two\nlines"):
        window.view.model.send(text)
    seen = []
    for key in ("Up", "Up", "Up", "Down", "Down"):
        window.keys(key)
        seen.append(window.box.get("1.0", "end-1c"))
    assert seen == ["Two\nlines", "Two\nlines", "One", "Two\nlines", ""]


def test_queued_prompt_is_edited_in_the_box(window, silo_store):
    window.keys("a", "Return", "b", "Return")
    window.click("Edit")
    window.keys("c", "Return")
    assert [each.text for each in silo_store.snapshot.queued_prompts] == ["bc"]


def test_sending_scrolls_to_the_end(window, fake_agent):
    fake_agent.say("A paragraph.\n\n" * 60 + "End")
    window.sees("End")
    window.transcript.yview_moveto(0)
    window.keys("a", "Return")
    window.wait_until(lambda: window.transcript.dlineinfo("end-1c"))


def test_workers_page_shares_the_zoom(window, fake_agent):
    fake_agent.start_worker("scan")
    window.transcript.event_generate("<Control-MouseWheel>", delta=120)
    window.click("Transcript")
    assert window.transcript.master.looks.zoom == 1.1


def test_click_on_the_boxs_edge_focuses_it(window):
    window.focus(window.transcript)
    window.box.master.event_generate("<Button-1>", x=2, y=2)
    window.wait_until(lambda: window.top.focus_get() is window.box)


def test_attached_image_has_a_thumbnail(window):
    window.view.model.attach_image(GIF)
    assert window.label("Image")["image"] in window.top.image_names()
