"""The line that a long journal repeats, so that its end says what the conversation is."""

import re
from itertools import islice

from silo_state._events import AgentIdentified, Event, FieldsReplaced, SessionNamed
from silo_state._protocol.fields import Object, dig_text, given
from silo_state._state.agent import AgentInfo
from silo_state._state.rows import Message
from silo_state._state.snapshot import Snapshot

# No more than this is written without a summary after it.
SUMMARY_EVERY_BYTES = 32 * 1024
_LONGEST_TITLE = 500
_ROWS_BEFORE_A_PROMPT = 20
_FIRST_LINE = re.compile(rf"\S[^\r\n]{{0,{_LONGEST_TITLE}}}")


def summary_of(state: Snapshot) -> dict[str, str]:
    agent = state.agent or AgentInfo()
    return given(
        session_id=state.session_id,
        title=_first_line(state.title or ""),
        prompt=first_prompt(state),
        agent=_first_line(agent.title or agent.name or ""),
        cwd=state.cwd,
    )


def is_summary(line: Object) -> bool:
    return line.get("from") == "local" and line.get("event") == "summary"


def events_in(summary: Object) -> list[Event]:
    """What brings a new session to the point of the summary, as far as a listing can tell."""
    return [
        SessionNamed(dig_text(summary, "session_id") or ""),
        AgentIdentified(AgentInfo(name=dig_text(summary, "agent"))),
        FieldsReplaced({name: dig_text(summary, name) for name in ("title", "cwd")}),
    ]


def first_prompt(state: Snapshot) -> str | None:
    """The first line of text that the user wrote."""
    for row in islice(state.transcript, _ROWS_BEFORE_A_PROMPT):
        if isinstance(row, Message) and row.role == "user":
            for block in row.blocks:
                if block.type == "text" and (line := _first_line(block.text)):
                    return line
    return None


def _first_line(text: str) -> str | None:
    found = _FIRST_LINE.search(text)
    if found is None:
        return None
    line = found[0].rstrip()
    return line if len(found[0]) <= _LONGEST_TITLE else line[: _LONGEST_TITLE - 1] + "…"
