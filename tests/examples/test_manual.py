import re

import pytest


@pytest.fixture
def manual(examples):
    return (examples.parent / "gui.md").read_text(encoding="utf-8")


def test_code_in_the_manual_runs(user, manual, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (code,) = [block for block in blocks if f"{user.name}.attach" in block]
    shown = []

    def act(window):
        user.wait_until(lambda: user.read(window) != "connecting")
        shown.append(user.read(window))

    user.replace_main_loop(monkeypatch, act)
    exec(code, {})
    assert shown == ["idle"]


def test_manual_has_every_public_name(user, manual):
    assert [name for name in user.shell.__all__ if f"`{user.name}.{name}(" not in manual] == []
