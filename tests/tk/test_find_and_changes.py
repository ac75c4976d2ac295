from silo_state import Diff


def test_find_keys_scroll_to_each_match(fake_agent, silo_store, open_window):
    for number in range(200):
        fake_agent.run_tool("ls", output=f"fig {number}" if number in (5, 170) else "")
    window = open_window(silo_store)
    page = window.transcript

    def sees(words):
        window.sees(words)
        window.wait_until(lambda: page.bbox(page.search(words, "1.0")))

    window.focus(window.box)
    window.keys("Control-f", *"fig")
    sees("fig 5")
    window.keys("Control-f")
    sees("fig 170")
    window.sees("2 of 2")
    window.keys("Shift-Return")
    sees("fig 5")
    window.keys("Escape")
    assert "Find" not in window.read()
    assert window.top.focus_get() is window.box


def test_change_list_opens_to_the_diffs(fake_agent, window):
    fake_agent.run_tool("Edit", diff=Diff(path="/a.py", old_text="a\n", new_text="b\n"))
    window.press("1 file changed")
    window.sees("-a\n+b")
    window.press("1 file changed")
    assert "+b" not in window.read()


def test_destroyed_panel_leaves_the_windows_find_keys_as_they_were(window, silo_store):
    window.top.bind("<Control-f>", lambda event: None, add=True)
    before = window.top.bind("<Control-f>")
    type(window.view)(window.top, silo_store).destroy()
    assert window.top.bind("<Control-f>") == before
