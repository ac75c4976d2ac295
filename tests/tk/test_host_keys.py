import pytest


@pytest.fixture
def reaches_host(window):
    def reaches_host(key):
        fired = []
        window.top.bind("<Key>", fired.append)
        window.keys(key)
        return bool(fired)

    window.focus(window.box)
    return reaches_host


def test_escape_is_the_hosts_only_with_nothing_to_stop(reaches_host, fake_agent, silo_store):
    assert reaches_host("Escape")
    silo_store.prompt("Go")
    assert not reaches_host("Escape")
    assert len(fake_agent.sent_params("session/cancel")) == 1


def test_prompt_box_keeps_its_keys_and_leaves_the_rest(window, reaches_host):
    assert not any(map(reaches_host, ["a", "space", "b", "BackSpace", "Left", "Up"]))
    assert all(map(reaches_host, ["Control-s", "F5"]))
    assert window.view.model.draft == "a "


def test_find_bar_keeps_its_keys(window, reaches_host):
    assert not any(map(reaches_host, ["Control-f", "a", "Return", "Control-f", "Escape"]))
    assert window.view.model.draft == ""


def test_copy_is_the_hosts_only_with_nothing_selected(window, reaches_host, fake_agent):
    fake_agent.say("Hello")
    window.sees("Hello")
    window.focus(window.transcript)
    assert reaches_host("Control-c")
    window.transcript.tag_add("sel", "1.0", "end")
    assert not any(map(reaches_host, ["Control-c", "Prior", "Control-f"]))
