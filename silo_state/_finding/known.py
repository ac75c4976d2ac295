"""The agents that are looked for on `PATH`. `docs/finding-agents.md` says where they come from."""

import sys
from collections.abc import Mapping

from attrs import field, frozen


@frozen
class KnownAgent:
    id: str
    name: str
    command: tuple[str, ...]
    # What an editor's settings call it, where that is not `id`.
    registry_id: str | None = None
    env: Mapping[str, str] = field(factory=dict)


_ANTIGRAVITY: tuple[str, ...]
if sys.platform == "win32":
    _ANTIGRAVITY = ("agy_acp_server.exe",)
elif sys.platform == "darwin":
    _ANTIGRAVITY = ("agy_acp_server.par",)
else:
    _ANTIGRAVITY = ("agy_acp_server.par", "--uid=")

KNOWN = (
    KnownAgent("claude", "Claude", ("claude-agent-acp",), "claude-acp"),
    KnownAgent("codex", "Codex", ("codex-acp",), "codex-acp"),
    KnownAgent("gemini", "Gemini", ("gemini", "--acp")),
    KnownAgent("opencode", "opencode", ("opencode", "acp"), "opencode-v2"),
    KnownAgent("qwen", "Qwen Code", ("qwen", "--acp"), "qwen-code"),
    KnownAgent("vibe", "Mistral Vibe", ("vibe-acp",), "mistral-vibe"),
    KnownAgent("kimi", "Kimi", ("kimi", "acp")),
    KnownAgent("kiro", "Kiro", ("kiro-cli", "acp")),
    # Cursor also installs `agent`, a name that any program might have.
    KnownAgent("cursor", "Cursor", ("cursor-agent", "acp")),
    KnownAgent("hermes", "Hermes", ("hermes", "acp")),
    # An app may take the first that is found, so those of earlier releases stay above.
    KnownAgent("amp", "Amp", ("amp-acp",), "amp-acp"),
    KnownAgent("antigravity", "Google Antigravity", _ANTIGRAVITY, "antigravity-acp"),
    KnownAgent("auggie", "Auggie", ("auggie", "--acp")),
    KnownAgent("autohand", "Autohand Code", ("autohand-acp",)),
    KnownAgent("bob", "IBM Bob", ("bob", "acp")),
    KnownAgent("cline", "Cline", ("cline", "--acp")),
    KnownAgent("codebuddy", "CodeBuddy Code", ("codebuddy", "--acp"), "codebuddy-code"),
    KnownAgent("copilot", "GitHub Copilot", ("copilot", "--acp"), "github-copilot-cli"),
    KnownAgent(
        "copilot-language-server",
        "GitHub Copilot Language Server",
        ("copilot-language-server", "--acp"),
        "github-copilot",
    ),
    KnownAgent("cortex", "Cortex Code", ("cortex", "acp", "serve"), "cortex-code"),
    KnownAgent("corust", "Corust Agent", ("corust-agent-acp",), "corust-agent"),
    KnownAgent("crow", "Crow", ("crow-cli", "acp"), "crow-cli"),
    KnownAgent("deepagents", "DeepAgents", ("deepagents-acp",)),
    KnownAgent("devin", "Devin", ("devin", "acp")),
    KnownAgent("dimcode", "DimCode", ("dim", "acp")),
    KnownAgent("dirac", "Dirac", ("dirac", "--acp")),
    KnownAgent(
        "droid",
        "Factory Droid",
        ("droid", "exec", "--output-format", "acp-daemon"),
        "factory-droid",
    ),
    KnownAgent("fast-agent", "fast-agent", ("fast-agent-acp", "-x")),
    KnownAgent("glm", "GLM Agent", ("glm-acp-agent",), "glm-acp-agent"),
    KnownAgent("goose", "goose", ("goose", "acp")),
    KnownAgent("grok", "Grok", ("grok", "agent", "stdio"), "grok-build"),
    KnownAgent("harn", "Harn", ("harn", "serve", "acp")),
    KnownAgent("junie", "Junie", ("junie", "--acp=true")),
    KnownAgent("kilo", "Kilo", ("kilo", "acp")),
    KnownAgent("kimchi", "Kimchi", ("kimchi", "--mode", "acp")),
    KnownAgent("minimax", "MiniMax Code", ("mcode", "acp"), "minimax-code"),
    KnownAgent("minion", "Minion Code", ("minion-code", "acp"), "minion-code"),
    KnownAgent("nova", "Nova", ("nova", "acp")),
    KnownAgent("oh-my-pi", "oh-my-pi", ("omp", "acp")),
    KnownAgent("pi", "pi", ("pi-acp",), "pi-acp"),
    KnownAgent("poolside", "Poolside", ("pool", "acp")),
    KnownAgent("qoder", "Qoder", ("qodercli", "--acp")),
    KnownAgent("sigit", "siGit Code", ("sigit",)),
    KnownAgent("stakpak", "Stakpak", ("stakpak", "acp")),
    KnownAgent(
        "vtcode",
        "VT Code",
        ("vtcode", "acp"),
        env={"VT_ACP_ENABLED": "1", "VT_ACP_ZED_ENABLED": "1"},
    ),
)

# The ids of those whose program's name is as likely to be another tool's: Neovim's version
# manager, a store of metrics, and OpenStack's client.
AMBIGUOUS = frozenset({"bob", "cortex", "nova"})
