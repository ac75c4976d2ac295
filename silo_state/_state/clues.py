"""What a tool call's name and input say of whether it starts a worker.

They may come in different reports, so a row keeps the latest clue of each sort.
"""

from typing import Literal, TypeAlias

NameClue: TypeAlias = Literal[
    "dispatch",  # It can mean nothing else, as `spawn_agent`.
    "ambiguous",  # As `task`, which is also a program, and a word for a to-do.
    "heading",  # Such a word only begins the title, as in "Task: fix the links".
    "unrelated",  # It is a tool's name, and says nothing of workers.
    "ruled_out",  # As `resume_agent`, or any MCP tool.
]

InputClue: TypeAlias = Literal[
    "dispatch",  # A prompt beside an agent's type.
    "addressed",  # A prompt beside a mere `agent`, who may be its reader or a to-do's owner.
    "prompt",  # Something that a worker could be given, but so could an image generator.
    "unknown",
    "ruled_out",  # As a command line, or the id of a worker that exists.
]

_VAGUE_KINDS = (None, "other", "think")


def mean_a_dispatch(name: NameClue | None, given: InputClue | None, kind: str | None) -> bool:
    """A false count is worse than a missed one, so the weaker one clue is, the more it needs."""
    if "ruled_out" in (name, given):
        return False
    if given == "dispatch":
        return True
    if kind not in (*_VAGUE_KINDS, "execute"):
        return False
    if name == "dispatch":
        return True
    if given == "addressed":
        return name != "unrelated"
    if given == "prompt":
        return name in ("ambiguous", "heading")
    return name == "ambiguous" and given is None and kind in _VAGUE_KINDS
