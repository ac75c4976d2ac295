"""The real agents: how each is pointed at the mock model, and what its tools are called."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest

from silo_state import StdioTransport

_NOT_A_KEY = "only-the-mock-model-takes-this"


def sealed_transport(agent, home, model_url):
    """The only way that an agent is started: with no way out, and nothing of the user's."""
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        pytest.fail(
            f"A real agent runs only where loopback is the one network interface, not with "
            f"{interfaces}. docs/architecture.md has the command.",
            pytrace=False,
        )
    program, node = os.environ.get(agent.variable), shutil.which("node")
    if not program or not node:
        pytest.skip(f"{agent.variable} is not set, or node is not on the PATH")
    for folder in ("tmp", "project"):
        (home / folder).mkdir(exist_ok=True)
    env = {
        "PATH": f"{Path(node).parent}:/usr/bin:/bin",
        "SHELL": "/bin/bash",
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "XDG_RUNTIME_DIR": str(home / "tmp"),
    }
    env |= agent.configure(home, model_url)
    return StdioTransport([os.path.abspath(program)], env=env, cwd=home / "project")


def _write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


class Claude:
    variable = "SILO_STATE_CLAUDE_AGENT"
    effort_id = "effort"
    editing_mode = "acceptEdits"

    def configure(self, home, model_url):
        # In its own default mode a second model, not the user, grants permissions.
        _write(home / ".claude/settings.json", '{"permissions": {"defaultMode": "default"}}')
        return {
            "ANTHROPIC_BASE_URL": model_url,
            "ANTHROPIC_API_KEY": _NOT_A_KEY,
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "CLAUDE_CODE_TMPDIR": str(home / "tmp"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "ENABLE_TOOL_SEARCH": "false",
        }

    def run_command(self, command):
        return "Bash", {"command": command}

    def call_tool(self, server, name, arguments):
        return f"mcp__{server}__{name}", arguments

    def start_worker(self, name, prompt):
        return "Agent", {
            "subagent_type": "general-purpose",
            "description": name,
            "prompt": prompt,
            "run_in_background": True,
        }

    def effort_in(self, request):
        return request["output_config"]["effort"]


class Codex:
    variable = "SILO_STATE_CODEX_AGENT"
    effort_id = "reasoning_effort"
    editing_mode = "workspace-write"

    def configure(self, home, model_url):
        settings = {
            "model_provider": "mock",
            "model_providers.mock.name": "mock",
            "model_providers.mock.base_url": f"{model_url}/v1",
            "model_providers.mock.env_key": "MOCK_MODEL_KEY",
            "model_providers.mock.request_max_retries": 0,
            "model_providers.mock.stream_max_retries": 0,
            "cli_auth_credentials_store": "file",
            "analytics.enabled": False,
            "features.apps": False,
            "features.plugins": False,
            "features.daemon_auto_start": False,
            "features.enable_request_compression": False,
        }
        toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        _write(home / ".codex/config.toml", toml)
        return {
            "CODEX_HOME": str(home / ".codex"),
            "MOCK_MODEL_KEY": _NOT_A_KEY,
            "INITIAL_AGENT_MODE": "read-only",
            "NO_BROWSER": "1",
        }

    def run_command(self, command):
        """Its model calls the shell from JavaScript, and must ask to leave the sandbox."""
        arguments = {
            "cmd": command,
            "login": False,
            "sandbox_permissions": "require_escalated",
            "justification": "The test asks for it.",
        }
        return "functions.exec", f"await tools.exec_command({json.dumps(arguments)})"

    def call_tool(self, server, name, arguments):
        return "functions.exec", f"text(await tools.mcp__{server}__{name}({json.dumps(arguments)}))"

    def start_worker(self, name, prompt):
        arguments = {"task_name": name, "message": prompt, "fork_turns": "none"}
        return "collaboration.spawn_agent", arguments

    def effort_in(self, request):
        return request["reasoning"]["effort"]
