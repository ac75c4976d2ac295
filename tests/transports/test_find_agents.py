import re
import subprocess
import sys
from pathlib import Path

import pytest

from silo_state import SessionStore, UsageError, find_agents
from silo_state._transports.installed import KNOWN
from tests.transports.machine import Machine


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


def test_known_agents_on_path_are_found_and_not_started(machine):
    for name in ("kiro-cli", "gemini", "agent"):
        machine.install(name)
    found = {agent.id: agent.command for agent in find_agents()}
    assert found == {
        "gemini": ("gemini", "--acp"),
        "kiro": ("kiro-cli", "acp", "--agent-engine=v3"),
    }
    assert not (machine.home / "started").exists()


def test_agents_of_earlier_releases_are_listed_first(machine):
    for name in ("auggie", "grok", "hermes"):
        machine.install(name)
    assert [agent.id for agent in find_agents()] == ["hermes", "auggie", "grok"]


def test_program_that_may_be_another_tool_is_found_only_if_settings_name_it(machine):
    for name in ("bob", "cortex", "nova"):
        machine.install(name)
    assert find_agents() == ()
    (agent,) = find_agents(machine.configure({"cortex-code": {"type": "registry"}}))
    assert agent.command == ("cortex", "acp", "serve")


def test_settings_add_to_the_variables_that_an_agent_needs(machine):
    machine.install("vtcode")
    (agent,) = find_agents(machine.configure({"vtcode": {"env": {"A": "1"}}}))
    assert (agent.env["VT_ACP_ENABLED"], agent.env["A"]) == ("1", "1")


def test_manual_lists_every_known_agent():
    page = (Path(__file__).parents[2] / "docs/transports.md").read_text(encoding="utf-8")
    paragraph = page.partition("/registry):\n\n")[2].partition("\n\n")[0]
    assert re.findall(r"`(\S+)`", paragraph) == sorted(each.id for each in KNOWN)


def test_only_the_files_given_are_read(machine):
    machine.write("broken", ".config/zed/settings.json")
    assert find_agents() == find_agents(machine.write("\n")) == ()


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize("kind", ["", '"type": "custom",'])
def test_settings_may_have_comments_trailing_commas_a_bom_and_crlf(machine, mark, ending, kind):
    machine.install("mine")
    text = (
        '// Zed\n{"agent_servers": {\n"Mine": {KIND "command": "~/bin/mine", "args": ["a",],},},}'
    )
    (agent,) = find_agents(machine.write(mark + text.replace("KIND", kind).replace("\n", ending)))
    assert (agent.id, agent.command) == ("Mine", (str(machine.bin / "mine"), "a"))


def test_entry_with_no_command_adds_env_to_a_known_agent(machine):
    machine.install("claude-agent-acp")
    entry = {"type": "registry", "env": {"A": "secret"}}
    (agent,) = find_agents(machine.configure(dict.fromkeys(["claude-acp", "gemini", "x"], entry)))
    assert (agent.id, agent.env) == ("claude", {"A": "secret"})
    assert "secret" not in repr(agent)


def test_later_file_replaces_an_agent_of_the_same_id(machine):
    machine.install("mine")
    files = [machine.configure({"a": {"command": "mine", "args": [n]}}, n) for n in "12"]
    assert [agent.command for agent in find_agents(*files)] == [("mine", "2")]


def test_program_is_looked_for_on_the_entrys_own_path(machine):
    machine.install("mine")
    assert not find_agents(machine.configure({"a": {"command": "mine", "env": {"PATH": "none"}}}))


def test_transport_lays_extra_env_over_the_agents(machine):
    machine.install("mine")
    file = machine.configure({"a": {"command": "mine", "env": {"A": "1", "B": "2"}}})
    with SessionStore(find_agents(file)[0].transport(extra_env={"B": "3"})) as store:
        store.new_session().result(30)
    assert machine.started_with() == ["1", "3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', "line 3: Unexpected"),
        ('\ufeff\r\n{"a": 1\r\n"b": 2}', "line 3: Unexpected"),
        ("[]", "must be an object"),
        ("[" * 5000, "recursion"),
        ('{"agent_servers": [1]}', "`agent_servers`"),
    ],
    ids=lambda text: text[:40],
)
def test_broken_file_is_named_with_the_cause(machine, text, cause):
    with pytest.raises(UsageError, match=rf"settings\.json.*{cause}"):
        find_agents(machine.write(text))


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (1, "an object"),
        ({"type": "custom"}, "`command`"),
        ({"command": {"path": "mine"}}, "`command`"),
        ({"command": "~\0"}, "`command`"),
        ({"command": "mine", "args": "hunter2"}, "`args`"),
        ({"command": "mine", "args": [["hunter2"]]}, "`args`"),
        ({"command": "mine", "env": ["hunter2"]}, "`env`"),
        ({"command": "mine", "env": {"A": None}}, "`env`"),
        ({"command": "mine", "env": {"PATH": "\0"}}, "`env`"),
    ],
)
def test_odd_entry_is_named_and_hides_no_other(machine, caplog, odd, cause):
    machine.install("mine")
    found = find_agents(machine.configure({"odd": odd, "good": {"command": "mine"}}))
    assert [agent.id for agent in found] == ["good"]
    assert re.search(rf"settings\.json.*'odd'.*{cause}", caplog.text)
    assert "hunter2" not in caplog.text


def test_whole_numbers_and_flags_are_read_as_text(machine):
    machine.install("mine")
    entry = {"command": "mine", "args": ["--port", 80], "env": {"PORT": 80, "FAST": True}}
    (agent,) = find_agents(machine.configure({"a": entry}))
    assert (agent.command, agent.env) == (("mine", "--port", "80"), {"PORT": "80", "FAST": "true"})


def test_missing_file_is_named(machine):
    with pytest.raises(UsageError, match="absent: No such file"):
        find_agents(machine.home / "absent")


def test_missing_extra_is_named(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "json5", None)
    with pytest.raises(UsageError, match="`settings` extra"):
        find_agents(machine.configure({}))


def test_importing_the_store_does_not_load_the_finder():
    script = "from silo_state import SessionStore; import sys; print(*sys.modules)"
    assert b"_finding" not in subprocess.check_output([sys.executable, "-c", script])
