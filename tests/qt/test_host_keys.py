import pytest


@pytest.fixture
def reaches_host(panel):
    from qtpy.QtGui import QKeySequence, QShortcut
    from qtpy.QtTest import QTest

    def reaches_host(keys):
        fired, sequence = [], QKeySequence(keys)
        shortcut = QShortcut(sequence, panel.widget)
        shortcut.activated.connect(lambda: fired.append(keys))
        QTest.keySequence(panel.widget.focusWidget(), sequence)
        shortcut.setEnabled(False)
        return bool(fired)

    return reaches_host


def test_escape_is_the_hosts_only_with_nothing_to_stop(panel, reaches_host, fake_agent, silo_store):
    assert reaches_host("Esc")
    silo_store.prompt("Go")
    assert not reaches_host("Esc")
    assert len(fake_agent.sent_params("session/cancel")) == 1


def test_find_bar_keeps_its_keys(panel, reaches_host):
    assert not any(map(reaches_host, ["Ctrl+F", "Return", "Shift+Return", "Esc"]))
    assert panel["Prompt"].hasFocus()


def test_transcript_keeps_its_keys_and_leaves_the_rest(panel, reaches_host, fake_agent):
    fake_agent.say("Hello")
    panel["Conversation"].setFocus()
    assert reaches_host("Ctrl+S")
    assert not any(map(reaches_host, ["Ctrl+A", "Ctrl+C", "PgUp", "Up", "Esc"]))
    assert panel["Prompt"].hasFocus()


def test_tab_completes_though_the_host_has_a_use_for_it(panel, reaches_host, fake_agent):
    commands = [{"name": "review", "description": ""}]
    fake_agent.update("available_commands_update", availableCommands=commands)
    panel.type("/re")
    assert not reaches_host("Tab")
    assert panel.widget.model.draft == "/review "
