import sys

import pytest

from silo_state._cli.main import main
from tests.cli.test_command import command

ZED = ".config/zed/settings.json"


def test_agents_lists_path_the_usual_files_and_those_given(machine, capsys):
    machine.install("gemini")
    for name, file in zip(
        "abcd", [ZED, "Zed/settings.json", ".jetbrains/acp.json", "mine"], strict=True
    ):
        given = machine.configure({name: {"command": "gemini", "env": {"A": "secret"}}}, file)
    assert main(["agents", "--settings", str(given)]) == 0
    listed = capsys.readouterr().out.splitlines()
    assert listed == ["gemini: gemini --acp", *(f"{name}: gemini" for name in "abcd")]


@pytest.mark.skipif(sys.platform == "darwin", reason="Zed ignores the variable there.")
@pytest.mark.parametrize(("value", "read"), [("{}/xdg", "moved"), ("xdg", "usual"), ("", "usual")])
def test_zeds_settings_follow_an_absolute_xdg_config_home(
    machine, capsys, monkeypatch, value, read
):
    machine.install("mine")
    machine.configure({"usual": {"command": "mine"}}, ZED)
    machine.configure({"moved": {"command": "mine"}}, "xdg/zed/settings.json")
    monkeypatch.chdir(machine.home)
    monkeypatch.setenv("XDG_CONFIG_HOME", value.format(machine.home))
    assert main(["agents"]) == 0
    assert capsys.readouterr().out == f"{read}: mine\n"


def test_program_that_may_be_another_tool_is_not_listed_but_runs_by_its_id(machine, capsys):
    machine.install("nova")
    assert main(["agents"]) == 0
    assert "nova" not in capsys.readouterr().out
    assert command("run", "nova").returncode == 0
    assert machine.started_with() == ["acp"]


def test_agents_says_what_it_looked_for_when_there_is_none(capsys):
    assert main(["agents"]) == 0
    assert "claude-agent-acp" in capsys.readouterr().out


def test_missing_extra_does_not_hide_agents_on_path(machine, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "json5", None)
    machine.install("gemini")
    machine.configure({}, ZED)
    assert main(["agents"]) == 0
    shown = capsys.readouterr()
    assert "gemini" in shown.out
    assert "`settings` extra" in shown.err


def test_broken_file_is_an_error_only_if_it_was_asked_for(machine):
    machine.install("gemini")
    broken = machine.write("{\n!", ZED)
    done = command("run", "gemini")
    assert (done.returncode, "line 2" in done.stderr) == (0, True)
    assert main(["agents", "--settings", str(broken)]) == 1


@pytest.mark.parametrize(
    ("words", "started_with"),
    [(["gemini"], ["--acp", "1"]), (["--", "gemini", "x"], ["x"]), (["--", "claude"], [])],
)
def test_run_takes_an_id_or_a_command(machine, words, started_with):
    machine.install(next(word for word in words if word != "--"))
    machine.configure({"gemini": {"type": "registry", "env": {"A": "1"}}}, ZED)
    assert command("run", *words).returncode == 0
    assert machine.started_with() == started_with


def test_agent_that_is_not_installed_is_named_with_where_we_looked(machine, capsys):
    machine.install("claude")
    assert main(["run", "claude"]) == 1
    error = capsys.readouterr().err
    assert all(each in error for each in ("'claude'", "claude-agent-acp", str(machine.bin)))
