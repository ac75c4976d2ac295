import re
import tkinter

import pytest

from tests.chat.approvals import any_command, ask, crowd

LONG = "Yes, and do not ask again for any command like this one in this project"


def is_in_sight(widget):
    top, holder = widget.winfo_rooty(), widget
    while holder is not widget.winfo_toplevel():
        holder = holder.master
        if not 0 <= top - holder.winfo_rooty() <= holder.winfo_height() - widget.winfo_reqheight():
            return False
    return True


@pytest.mark.parametrize("seed", range(6))
def test_each_line_of_any_command_is_in_view_or_counted(fake_agent, window, seed):
    window.top.geometry("360x480")
    ask(fake_agent, rawInput={"command": any_command(seed) + "\nb" * 20})
    window.sees("more lines below")
    (text,) = [each for each in window.shown(tkinter.Text) if each.get("1.0", "1.3") == "$ a"]
    lines = range(1, int(text.index("end-1c").split(".")[0]))

    def is_all_told():
        counted = int(re.search(r"(\d+) more lines below", window.read())[1])
        ends = filter(None, (text.dlineinfo(f"{line}.end") for line in lines))
        in_view = sum(y + height <= text.winfo_height() for _, y, _, height, _ in ends)
        return in_view + counted == len(lines)

    window.wait_until(is_all_told)
    text.yview_moveto(1)
    window.sees("more lines above")
    window.wait_until(lambda: "below" not in window.read())


def test_buttons_are_in_sight_in_a_small_crowded_panel_and_wrap(fake_agent, window):
    window.top.geometry("360x480")
    crowd(fake_agent)
    ask(fake_agent, LONG, "Always", "Never", rawInput={"command": "a\n" * 60})
    fake_agent.ask_permission("Another")
    window.sees("1 more request below")
    buttons = [window.label(name) for name in (LONG, "Always", "Never")]
    window.wait_until(lambda: all(map(is_in_sight, buttons)))
    assert buttons[0].winfo_height() > buttons[1].winfo_height()
