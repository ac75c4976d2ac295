import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from silo_state import from_json
from silo_state._cli.main import main
from silo_state.testing import FakeAgent
from tests.support.views import end_state

CASES = Path(__file__).parents[1] / "store" / "journal" / "cases"
AGENT = ["--", sys.executable, "-m", "silo_state.demo_agent", "--fast"]


def command(*arguments, typed=""):
    return subprocess.run(
        [sys.executable, "-m", "silo_state", *arguments],
        input=typed,
        capture_output=True,
        text=True,
        timeout=60,
    )


def test_demo_shows_controls_text_a_permission_and_workers_counting_down():
    done = command("demo")
    shown = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (0, "")
    assert shown[0].startswith("controls: mode=ask")
    assert "agent: The edit is made." in shown
    assert any(line.startswith("permission: ") for line in shown)
    assert [line.split()[1] for line in shown if line.startswith("workers:")] == list("1210")


def test_run_takes_options_prompts_and_answers():
    done = command("run", *AGENT, typed=":set fast true\nA question\n9\n2\n\ny\n2\n")
    assert done.returncode == 0
    for expected in ("fast=True", "A casual greeting", "I left the file alone.", "from 1 to 2"):
        assert expected in done.stdout
    assert "\n  | greet.py\n" in done.stdout


def test_run_cancels_a_request_that_nobody_is_left_to_answer():
    done = command("run", *AGENT, typed="Go\n")
    assert (done.returncode, "The edit is made." in done.stdout) == (1, False)
    assert "did not finish: cancelled" in done.stderr


@pytest.mark.parametrize("typed", ["Go\n:cancel\nAgain\n1\n", "Go\n:quit\n"])
def test_piped_run_fails_if_any_turn_was_left_undone(typed):
    assert command("run", *AGENT, typed=typed).returncode == 1


def test_journal_of_a_run_is_gone_on_from_and_replays(tmp_path):
    journal = str(tmp_path / "journal.jsonl")
    command("run", "--journal", journal, *AGENT, typed="First\n1\n")
    second = command("run", "--journal", journal, *AGENT, typed="Second\n1\n")
    for shown in (second.stdout, command("replay", journal).stdout):
        assert (shown.count("user: First"), shown.count("user: Second")) == (1, 1)


def test_run_goes_on_in_the_journals_folder(tmp_path):
    journal = tmp_path / "journal.jsonl"
    command("run", "--journal", journal, "--cwd", tmp_path, *AGENT, typed="First\n1\n")
    command("run", "--journal", journal, *AGENT)
    folders = re.findall(r'"cwd": ?"(.*?)"', journal.read_text())
    assert len(folders) > 1
    assert set(folders) == {str(tmp_path)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--", "no-such-agent"], "no-such-agent"),
        (["run", "--", sys.executable, "-c", "exit('bad\\n\\x1b[2Jnews')"], "code 1"),
        (["run", "--cwd", "missing", *AGENT], "no folder"),
        (["replay", __file__], "line 1"),
        (["replay", "missing.jsonl"], "No such file"),
        (["frobnicate"], "invalid choice"),
    ],
)
def test_error_is_one_harmless_line_and_a_non_zero_exit(arguments, cause):
    done = command(*arguments)
    (line,) = done.stderr.splitlines()
    assert done.returncode != 0
    assert cause in line
    assert "\x1b" not in line


def test_replay_prints_the_end_state_as_json(capsys):
    assert main(["replay", "--json", str(CASES / "subagent-lifecycle-sent-twice.jsonl")]) == 0
    printed = from_json(json.loads(capsys.readouterr().out))
    assert printed == end_state(CASES / "subagent-lifecycle-sent-twice.jsonl")
    assert len(printed.turns) == printed.delegation_counts.completed == 1


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_every_case_can_be_printed(capsys, flags):
    for case in CASES.iterdir():
        assert main(["replay", *flags, str(case)]) == 0
        assert "s1" in capsys.readouterr().out


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_agents_control_characters_never_reach_the_terminal(tmp_path, capsys, flags):
    hostile, agent = "a\x1b[2J\x9b\x07\r\x7f\u202eb", FakeAgent()
    with agent.connect(journal=tmp_path / "journal"):
        agent.say(hostile)
        agent.run_tool(hostile)
        agent.start_worker("w", name=hostile)
        agent.crash(hostile)
    main(["replay", *flags, str(tmp_path / "journal")])
    shown = capsys.readouterr().out
    assert "[2J" in shown
    assert all(line.isprintable() for line in shown.split("\n"))
