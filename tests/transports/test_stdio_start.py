"""Finding and starting the agent's program."""

import os
import shlex
import sys

import pytest

from silo_state import DisconnectedError, Limits, StdioTransport, UsageError
from silo_state._transports.stdio import sign_in_command
from tests.transports.far_ends import TINY_AGENT, program, surroundings, tiny_agent_at
from tests.transports.leftovers import nothing_left_behind
from tests.transports.waiting import PATIENCE, failure_to_open


@pytest.fixture
def script(tmp_path):
    return tiny_agent_at(tmp_path / "bin" / "my agent")


def test_name_is_looked_up_on_the_path_that_the_agent_is_given(store_on, script):
    store = store_on(StdioTransport([script.name], env={"PATH": str(script.parent)}))

    assert surroundings(store)["env"]["PATH"] == str(script.parent)


def test_environment_is_inherited_by_default(store_on, script, monkeypatch):
    monkeypatch.setenv("PATH", str(script.parent))

    assert surroundings(store_on(StdioTransport([script.name])))["env"]["PATH"] == str(
        script.parent
    )


def test_env_replaces_the_environment(store_on, script, monkeypatch):
    monkeypatch.setenv("PATH", str(script.parent))
    monkeypatch.setenv("OURS", "1")

    env = surroundings(store_on(StdioTransport([script.name], env={"THEIRS": "1"})))["env"]

    assert "THEIRS" in env
    assert "OURS" not in env


def test_extra_env_adds_to_the_environment(store_on, monkeypatch):
    monkeypatch.setenv("OURS", "1")

    env = surroundings(store_on(StdioTransport(TINY_AGENT, extra_env={"THEIRS": "2"})))["env"]

    assert (env["OURS"], env["THEIRS"]) == ("1", "2")


@pytest.mark.parametrize("original", ["libraries", None])
def test_agent_of_a_frozen_app_does_not_get_its_libraries(store_on, monkeypatch, original):
    monkeypatch.setattr(sys, "_MEIPASS", "bundle", raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", os.pathsep.join(filter(None, ["bundle", original])))
    monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", original or "")

    env = surroundings(store_on(StdioTransport(TINY_AGENT)))["env"]

    assert env.get("LD_LIBRARY_PATH") == original


def test_sign_in_command_is_the_agents_own_with_more(tmp_path):
    code = "import os, sys; sys.exit(int(os.environ['A'] + os.environ['B']) + int(sys.argv[1]))"
    transport = StdioTransport(program(code), extra_env={"A": "1", "KEY": "hush"}, cwd=tmp_path)

    command = sign_in_command(transport, (), ["30"], {"B": "2"})

    assert (command.run(), command.cwd) == (42, str(tmp_path))
    assert "hush" not in repr(command)


def test_missing_program_says_where_it_was_looked_for(store_on, tmp_path):
    store = store_on(StdioTransport(["no-such-agent"], extra_env={"PATH": str(tmp_path)}))

    assert failure_to_open(store).endswith(f"'no-such-agent'. Looked in {tmp_path}")


def test_relative_path_is_taken_from_cwd(store_on, script, tmp_path):
    store = store_on(StdioTransport([script.relative_to(tmp_path)], cwd=tmp_path))

    assert surroundings(store)["cwd"] == str(tmp_path)


def test_relative_entry_of_the_path_is_taken_from_cwd(store_on, script, tmp_path):
    store = store_on(StdioTransport([script.name], env={"PATH": "bin"}, cwd=tmp_path))

    assert surroundings(store)["cwd"] == str(tmp_path)


def test_bare_name_is_not_looked_for_in_cwd(store_on, script):
    store = store_on(StdioTransport([script.name], env={"PATH": "elsewhere"}, cwd=script.parent))

    assert "No such file" in failure_to_open(store)


def test_no_shell_reads_the_arguments(store_on):
    arguments = ["$HOME", "*", "a b", "; exit 1", ""]

    store = store_on(StdioTransport([*TINY_AGENT, *arguments]))

    assert surroundings(store)["arguments"] == arguments


def test_missing_program_fails_ready_with_the_command(store_on):
    with nothing_left_behind():
        reason = failure_to_open(store_on(StdioTransport(["no-such-agent", "--acp"])))

    assert reason.startswith("Cannot start `no-such-agent --acp`: ")
    assert "No such file" in reason


def test_file_that_is_not_executable_is_named_as_such(store_on, script):
    script.chmod(0o644)

    assert "Permission denied" in failure_to_open(store_on(StdioTransport([script])))


def test_missing_cwd_is_named(store_on, tmp_path):
    store = store_on(StdioTransport(TINY_AGENT, cwd=tmp_path / "gone"))

    assert str(tmp_path / "gone") in failure_to_open(store)


def test_early_exit_gives_the_command_the_code_and_stderr(store_on):
    command = program("import sys; print('No key' + ' found', file=sys.stderr); sys.exit(3)")

    reason = failure_to_open(store_on(StdioTransport(command)))

    assert reason == f"`{shlex.join(command)}` exited with code 3: No key found"


def test_death_by_a_signal_names_it(store_on):
    store = store_on(StdioTransport(program("import os; os.kill(os.getpid(), 9)")))

    assert "signal 9" in failure_to_open(store)


def test_agent_that_never_answers_initialize_times_out(store_on):
    transport = StdioTransport(program("import sys; sys.stdin.read()"))

    with nothing_left_behind(), store_on(transport, limits=Limits(handshake_seconds=0.05)) as store:
        queued = store.prompt("Hello")
        assert "did not answer `initialize`" in failure_to_open(store)
        assert isinstance(queued.exception(0), DisconnectedError)


def test_second_use_is_refused_and_leaves_the_first_alone(store_on):
    transport = StdioTransport(TINY_AGENT)
    first = store_on(transport)

    with store_on(transport) as second:
        assert "used once" in failure_to_open(second)

    assert first.prompt("Hello").result(PATIENCE).stop_reason == "end_turn"


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("opencode acp", {}),
        ([], {}),
        (["agent"], {"max_message_bytes": 0}),
        (["agent"], {"stderr_tail_bytes": -1}),
    ],
)
def test_misuse_raises_at_once(command, options):
    with pytest.raises(UsageError):
        StdioTransport(command, **options)
