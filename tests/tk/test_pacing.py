LINES = "".join(f"Line {n}.\n\n" for n in range(200))


def test_long_reply_is_drawn_over_several_turns_and_followed_to_its_end(window, fake_agent):
    text = window.transcript
    fake_agent.say(LINES)
    assert text.search("Line 0.", "1.0") and not text.search("Line 199.", "1.0")
    window.sees("Line 199.")
    window.wait_until(lambda: text.bbox(text.search("Line 199.", "1.0")))


def test_back_from_a_worker_returns_to_the_same_place(window, fake_agent):
    fake_agent.start_worker("scan")
    fake_agent.say("Found it.", worker="scan")
    fake_agent.say(LINES)
    window.sees("Line 199.")
    text = window.transcript
    text.yview(text.search("Line 50.", "1.0"))
    window.top.update()
    window.focus(text)
    top = text.index("@0,0")
    window.view.model.show_worker("scan")
    window.sees("Found it.")
    assert not text.winfo_viewable() and window.top.focus_get() is not text
    fake_agent.say("Meanwhile.")
    window.press("Back")
    window.sees("Meanwhile.")
    assert window.transcript.index("@0,0") == top
