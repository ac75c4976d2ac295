"""The agents that are looked for on `PATH`."""

from typing import NamedTuple


class KnownAgent(NamedTuple):
    id: str
    name: str
    command: tuple[str, ...]
    # What an editor's settings call it, where that is not `id`.
    registry_id: str | None = None


KNOWN = (
    KnownAgent("claude", "Claude", ("claude-agent-acp",), "claude-acp"),
    KnownAgent("codex", "Codex", ("codex-acp",), "codex-acp"),
    KnownAgent("gemini", "Gemini", ("gemini", "--acp")),
    KnownAgent("opencode", "opencode", ("opencode", "acp")),
    KnownAgent("qwen", "Qwen Code", ("qwen", "--acp"), "qwen-code"),
    KnownAgent("vibe", "Mistral Vibe", ("vibe-acp",), "mistral-vibe"),
    KnownAgent("kimi", "Kimi", ("kimi", "acp")),
    KnownAgent("kiro", "Kiro", ("kiro-cli", "acp")),
    # Cursor also installs `agent`, a name that any program might have.
    KnownAgent("cursor", "Cursor", ("cursor-agent", "acp")),
    KnownAgent("hermes", "Hermes", ("hermes", "acp")),
)
