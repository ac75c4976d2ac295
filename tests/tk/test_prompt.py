import pytest


@pytest.fixture
def window(tk_user, silo_store):
    from tests.tk.window import Window

    window = Window(tk_user, tk_user.shell.PromptBox, silo_store)
    window.focus(window.box)
    return window


def typed(window):
    return window.box.get("1.0", "end-1c")


def test_box_and_model_share_the_draft(window):
    model = window.view.model
    model.draft = "ac"
    window.keys("Left", "b", "b")
    assert model.draft == typed(window) == "abbc"
    model.draft = "New"
    window.keys("e", "r")
    assert model.draft == "Newer"


def test_stop_gives_back_a_queued_prompt_and_leaves_the_cursor(window):
    window.keys("x", "Return", "y", "Return", "a", "c", "Left")
    window.press("Stop")
    window.keys("b")
    assert typed(window) == "y\n\nabc"


def test_stop_gives_back_a_prompt_and_keeps_a_key_not_yet_reported(window):
    window.keys("x", "Return", "y", "Return", "a")
    window.box.insert("insert", "b")
    window.view.model.cancel()
    assert typed(window) == window.view.model.draft == "y\n\nab"


def test_unusual_spaces_are_sent_as_they_were_typed(window, fake_agent):
    text = "a\xa0b\u202fc\u2028d\te\nf\xa0"
    window.box.insert("insert", text)
    window.keys("Return")
    assert fake_agent.sent_params("session/prompt")[0]["prompt"][0]["text"] == text
    assert typed(window) == ""


def test_prompt_that_a_lost_agent_left_is_marked_and_can_be_edited(window, fake_agent):
    window.keys("x", "Return", "y", "Return")
    fake_agent.crash()
    window.sees("not sent")
    window.click("Edit")
    assert typed(window) == "y"


def test_only_the_latest_drafts_are_kept_for_undoing(window):
    for number in range(200):
        window.view.model.draft = f"Draft {number}"
    window.box.edit_undo()
    assert typed(window) == "Draft 198"
    while window.box.tk.getboolean(window.box.edit("canundo")):
        window.box.edit_undo()
    assert typed(window) == "Draft 149"


def test_attaching_or_removing_a_file_leaves_the_other_chips_alone(window, tmp_path):
    for name in ("a.txt", "b.txt", "c.txt"):
        (tmp_path / name).touch()
        window.view.model.attach_file(tmp_path / name)
    first, last = window.label("a.txt"), window.label("c.txt")
    window.press("b.txt")
    window.wait_until(lambda: "b.txt" not in window.read())
    assert (window.label("a.txt"), window.label("c.txt")) == (first, last)
