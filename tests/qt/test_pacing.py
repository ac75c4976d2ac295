import gc

from tests.chat.approvals import ask

LINES = "".join(f"Line {n}.\n\n" for n in range(200))


def test_long_reply_is_drawn_over_several_turns_and_followed_to_its_end(panel, fake_agent):
    fake_agent.say(LINES)
    assert "Line 0." in panel.text and "Line 199." not in panel.text
    page = panel["Conversation"]
    panel.until(lambda: "Line 199." in panel.text)
    panel.until(lambda: page.viewport().rect().contains(panel.place_of("Line 199.")))


def test_back_from_a_worker_returns_to_the_same_place(panel, fake_agent):
    fake_agent.start_worker("scan")
    fake_agent.say("Found it.", worker="scan")
    fake_agent.say(LINES)
    panel.until(lambda: "Line 199." in panel.text)
    panel["Conversation"].verticalScrollBar().setValue(900)
    place = panel.place_of("Line 50.")
    panel.click("Transcript")
    assert panel.text.strip() == "Found it."
    fake_agent.say("Meanwhile.")
    panel.click("Back")
    assert panel.place_of("Line 50.") == place
    assert "Meanwhile." in panel.text


def test_last_line_of_a_long_request_can_be_scrolled_into_sight(panel, fake_agent):
    ask(fake_agent, rawInput={"command": "echo\n" * 300 + "rm -rf src"})
    page, bar = panel["Details"], panel["The agent asks for permission"].verticalScrollBar()

    def is_in_sight():
        gc.collect()  # Only a pending timer holds what is still to be drawn.
        bar.setValue(bar.maximum())
        found = page.document().find("rm -rf src")
        region = page.viewport().visibleRegion().boundingRect()
        return not found.isNull() and region.contains(page.cursorRect(found))

    panel.until(is_in_sight)
    page.verticalScrollBar().setValue(0)  # As the Home key does.
    assert bar.value() == 0


def test_wakeups_do_not_pile_up_while_the_loop_stands_still(qt_user):
    from qtpy.QtCore import QCoreApplication

    from silo_state.qt._attach import Alarm

    calls = []
    alarm = Alarm(lambda: calls.append("called"))
    for expected in (1, 2):
        for _ in range(3):
            alarm.ring()
        QCoreApplication.processEvents()
        assert len(calls) == expected
    alarm.close()
