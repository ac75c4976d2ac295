"""The `session/update` notification, whatever the version."""

import re
from json.decoder import scanstring  # type: ignore[attr-defined]
from typing import TypeAlias

from silo_state._events import Event, WorkerUpdate
from silo_state._protocol import dialects, v1, v2
from silo_state._protocol.fields import Fields, Object, dig_text
from silo_state._state.ledger import Owner

METHOD = "session/update"

# What comes before the text, what comes after it, and the length of both.
Frame: TypeAlias = tuple[bytes, bytes, int]

_TEXT_MEMBER = re.compile(rb'("text"\s*:\s*)"(?:[^"\\]++|\\.)*+"')
_ESCAPE = ord("\\")
_DECODERS = {1: v1.UPDATES, 2: v2.UPDATES}


def decode(update: Fields, owner: Owner, version: int) -> list[Event]:
    decoder = _DECODERS[version].get(update.raw["sessionUpdate"])
    if "_meta" in update.raw:
        owner = dialects.sender(update.raw) or owner
    return decoder(update, owner) if decoder else []


def decode_news(method: str, params: Fields, owner: Owner, version: int) -> list[Event]:
    """A vendor's own message, which may carry a worker's update."""
    found: list[Event] = []
    for event in dialects.NEWS[method].decode(params, owner):
        if isinstance(event, WorkerUpdate):
            found += decode(Fields(event.update, params.problems), event.subagent_id, version)
        else:
            found.append(event)
    return found


def lineage(update: Object) -> tuple[str | None, str | None]:
    """The dispatch that an update says it stems from, and the tool call that it is about."""
    parent_call = dialects.parent_call(update) if "_meta" in update else None
    return parent_call, dig_text(update, "toolCallId") if "toolCallId" in update else None


def as_pattern(text_chunk: Object) -> Object:
    """A copy of a chunk, for `text_like` to write in."""
    return text_chunk | {"content": dict(text_chunk["content"])}


def text_like(update: Object, pattern: Object) -> str | None:
    """The text of a chunk that differs from `pattern` in nothing else, and so decodes like it."""
    try:
        text = pattern["content"]["text"] = update["content"]["text"]
    except (KeyError, TypeError):
        return None
    is_alike = update == pattern and type(text) is str
    return text if is_alike and not text.startswith(dialects.SIGNAL_STARTS) else None


def frame_of(line: bytes) -> Frame | None:
    """A text chunk's line, but for its text; `None` unless it is beyond doubt where that is."""
    parts = _TEXT_MEMBER.split(line)
    if len(parts) != 3:
        return None
    before, after = parts[0] + parts[1], parts[2]
    return None if _ESCAPE in before + after else (before, after, len(before + after))


def text_in(line: bytes, frame: Frame) -> str | None:
    """What `text_like` would find in a line that has this frame, without parsing the frame."""
    before, after, length = frame
    inside = line.removeprefix(before).removesuffix(after)
    if len(inside) + length != len(line):
        return None
    try:
        literal = inside.decode()
        text, end = scanstring(literal, 1)
    except ValueError:
        return None
    is_text = literal[0] == '"' and end == len(literal)
    return text if is_text and not text.startswith(dialects.SIGNAL_STARTS) else None
