"""Running an agent's commands."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from silo_state import Connection, SessionStore, hosts, replay
from silo_state.testing import FakeAgent
from tests.transports.leftovers import has_ended, is_running
from tests.transports.waiting import PATIENCE, pump_until

FAMILY = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
print(os.getpid(), child.pid, "ready")
time.sleep(int(sys.argv[1]))
"""
MIB = 1024 * 1024


def shown(snapshot):
    return snapshot.transcript[0].content[0]


def start_family(caller, seconds=600):
    terminal = caller.start(FAMILY, str(seconds))
    pump_until(caller.store, lambda snapshot: "ready" in shown(snapshot).output)
    return terminal, [int(pid) for pid in shown(caller.store.snapshot).output.split()[:2]]


def test_command_gives_both_streams_and_its_exit_code(caller):
    terminal = caller.start("import os; os.write(1, b'a'); os.write(2, b'b\\xff'); os._exit(3)")
    status = {"exitCode": 3, "signal": None}
    assert caller.ask("terminal/wait_for_exit", **terminal) == status
    expected = {"output": "ab\ufffd", "truncated": False, "exitStatus": status}
    assert caller.finish(terminal) == expected
    seen = shown(caller.store.snapshot)
    assert (seen.output, seen.exited, seen.exit_code) == ("ab\ufffd", True, 3)
    assert sys.executable in seen.command


def test_command_starts_in_the_sessions_folder_with_added_variables_and_no_input(caller_with, root):
    caller = caller_with(hosts.terminals(root.parent))
    code = "import os, sys; print(os.getcwd(), os.environ['A'], 'PATH' in os.environ, *sys.stdin)"
    terminal = caller.start(code, env=[{"name": "A", "value": "b"}])
    assert caller.finish(terminal)["output"].strip() == f"{root} b True"


def test_command_without_arguments_is_a_shell_line(caller):
    terminal = caller.show(command=f'"{sys.executable}" -c "print(1)" && echo 2', args=[])
    assert caller.finish(terminal)["output"].split() == ["1", "2"]


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="Needs bash.")
def test_shell_line_runs_in_bash_whatever_path_the_agent_sets(caller, root):
    (root / "fruit.sh").write_text("FRUIT=(fig plum)")
    line = "source ./fruit.sh && echo ${FRUIT[1]}"
    terminal = caller.show(command=line, env=[{"name": "PATH", "value": str(root)}])
    assert caller.finish(terminal)["output"] == "plum\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sh.")
def test_shell_line_runs_in_sh_where_there_is_no_bash(caller, root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))
    assert caller.finish(caller.show(command="echo $0"))["output"] == "/bin/sh\n"


def test_program_with_a_space_in_its_path_needs_no_arguments(caller, root):
    is_windows = sys.platform == "win32"
    program = root / "a tool.cmd"
    program.write_text("@echo ran" if is_windows else "#!/bin/sh\necho ran")
    program.chmod(0o755)
    assert caller.finish(caller.show(command=str(program)))["output"].strip() == "ran"


def test_no_shell_reads_arguments(caller):
    terminal = caller.start("import sys; print(sys.argv[1])", "$HOME %OS% && *")
    assert caller.finish(terminal)["output"].strip() == "$HOME %OS% && *"


@pytest.mark.parametrize(("limit", "kept"), [(0, ""), (2, ""), (5, "€"), (6, "€€"), (7, "a€€")])
def test_output_is_cut_at_a_characters_edge(caller, limit, kept):
    terminal = caller.start(f"import os; os.write(1, {'a€€'.encode()})", outputByteLimit=limit)
    answer = caller.finish(terminal)
    assert (answer["output"], answer["truncated"]) == (kept, limit < 7)
    assert shown(caller.store.snapshot).output == "a€€"


def test_flood_keeps_only_its_end(caller):
    answer = caller.finish(caller.start(f"print('x' * {8 * MIB}, end='end')"))
    assert (len(answer["output"]), answer["output"][-4:], answer["truncated"]) == (
        MIB,
        "xend",
        True,
    )
    assert shown(caller.store.snapshot).output == answer["output"]


@pytest.mark.parametrize("ending", ["kill", "release", "crash", "close"])
def test_whole_tree_ends_and_the_journal_keeps_what_was_shown(caller_with, root, ending):
    caller = caller_with(hosts.terminals(root), journal=root / "journal")
    terminal, pids = start_family(caller)
    assert "exitStatus" not in caller.ask("terminal/output", **terminal)
    if ending == "crash":
        caller.agent.crash()
    elif ending == "close":
        caller.store.close()
    else:
        assert caller.ask(f"terminal/{ending}", **terminal) == {}
    assert all(map(has_ended, pids))
    caller.store.close()
    seen = shown(list(replay(root / "journal"))[-1])
    assert (seen.output.split()[2:], seen.exited) == (["ready"], True)
    assert (seen.exit_code, seen.signal) == (
        (1, None) if sys.platform == "win32" else (None, "SIGKILL")
    )


needs_timeout = pytest.mark.skipif(sys.platform != "linux", reason="Needs `timeout` and /proc.")
# `timeout` moves itself and the job to a process group of their own.
UNDER_TIMEOUT = "timeout 100 sh -c 'trap \"\" TERM; echo $$; exec sleep 100' | cat"


@needs_timeout
@pytest.mark.parametrize("ending", ["kill", "release", "close"])
def test_job_in_a_group_of_its_own_ends_and_another_command_does_not(caller_with, root, ending):
    one, other = caller_with(hosts.terminals(root)), caller_with(hosts.terminals(root))
    terminal, _ = one.show(command=UNDER_TIMEOUT), other.show(command=UNDER_TIMEOUT)
    job, bystander = (
        int(pump_until(each.store, lambda snapshot: shown(snapshot).output))
        for each in (one, other)
    )
    if ending == "close":
        one.store.close()
    else:
        one.ask(f"terminal/{ending}", **terminal)
    assert has_ended(job)
    assert is_running(bystander)


APP = """
import os, sys
from silo_state import hosts
from silo_state.testing import FakeAgent
agent = FakeAgent()
store = agent.connect(handlers=hosts.terminals("."))
terminal = agent.answer_to(agent.request("terminal/create", command=sys.argv[1]))
while not (job := agent.answer_to(agent.request("terminal/output", **terminal))["output"]):
    pass
if os.fork():
    print(job.strip(), flush=True)
sys.stdin.read()
os._exit(0)
"""


@needs_timeout
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_command_ends_with_a_killed_app_though_a_fork_of_it_lives(name):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", APP, UNDER_TIMEOUT], **pipes) as app:
        job = int(app.stdout.readline())
        assert is_running(job)
        os.kill(app.pid, signal.Signals[name])
        app.wait(PATIENCE)
        assert has_ended(job)


def test_killed_terminal_can_be_read_until_it_is_released(caller):
    terminal, _ = start_family(caller)
    waiting = caller.agent.request("terminal/wait_for_exit", **terminal)
    caller.ask("terminal/kill", **terminal)
    assert caller.ask("terminal/output", **terminal)["exitStatus"] == caller.agent.answer_to(
        waiting
    )
    caller.ask("terminal/release", **terminal)
    assert caller.ask("terminal/output", **terminal)["code"] == -32002


def test_child_that_holds_the_pipe_ends_with_the_command(caller):
    terminal, pids = start_family(caller, seconds=0)
    assert caller.finish(terminal)["exitStatus"]["exitCode"] == 0
    assert all(map(has_ended, pids))


def test_sessions_that_share_a_host_keep_their_own_terminals(caller_with, root):
    handlers = hosts.terminals(root)
    one, other = caller_with(handlers), caller_with(handlers)
    terminal, pids = start_family(one)
    assert other.ask("terminal/kill", sessionId="other", **terminal)["code"] == -32002
    other.finish(other.start("pass"))
    other.store.close()
    assert all(map(is_running, pids))


@pytest.mark.parametrize(
    "bad",
    [{"command": 1}, {"args": "a"}, {"args": [1]}, {"args": ["\0"]}, {"env": [1]}, {"cwd": "a"}],
)
def test_bad_parameter_is_refused(caller, bad):
    assert caller.ask("terminal/create", **{"command": sys.executable} | bad)["code"] == -32602


def test_missing_program_is_named(caller):
    answer = caller.ask("terminal/create", command="no-such-program", args=["a"])
    assert (answer["code"], "no-such-program" in answer["message"]) == (-32002, True)


def test_closing_one_store_of_a_connection_ends_its_command_and_shows_the_output_once(
    root, strict_subscribers
):
    agent = FakeAgent()
    with Connection(agent, handlers=hosts.terminals(root)) as connection:
        store = SessionStore(connection, cwd=root, journal=root / "journal")
        store.ready.result()
        code = "import os, time; os.write(1, b'%d' % os.getpid()); time.sleep(600)"
        asked = agent.request("terminal/create", command=sys.executable, args=["-c", code])
        store.pump()
        content = [{"type": "terminal", **agent.answer_to(asked)}]
        agent.update("tool_call", toolCallId="run", content=content)
        store.pump()
        pid = pump_until(store, lambda snapshot: shown(snapshot).output)
        store.close()
        assert has_ended(int(pid))
        connection.pump()
    for snapshot in store.snapshot, list(replay(root / "journal"))[-1]:
        assert (shown(snapshot).output, shown(snapshot).exited) == (pid, True)


def test_command_does_not_get_the_apps_environment(caller, monkeypatch):
    monkeypatch.setenv("DATABASE_PASSWORD", "made-up")
    terminal = caller.start("import os; print('DATABASE_PASSWORD' in os.environ, end='')")
    assert caller.finish(terminal)["output"] == "False"
