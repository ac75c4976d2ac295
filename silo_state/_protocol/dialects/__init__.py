"""The table of dialects, and the only way to them. In vendors' data, an odd shape is absence."""

from functools import cache

from silo_state._events import Chunk, Event, ToolCallReported
from silo_state._protocol.dialects import (
    air,
    claude,
    codex,
    cursor,
    gemini,
    grok,
    kiro,
    opencode,
    qwen,
    zed,
)
from silo_state._protocol.dialects.dialect import Dialect
from silo_state._protocol.dialects.dialect import Part as Part
from silo_state._protocol.fields import Object

DIALECTS = (
    air.DIALECT,
    claude.DIALECT,
    codex.DIALECT,
    cursor.DIALECT,
    gemini.DIALECT,
    grok.DIALECT,
    kiro.DIALECT,
    opencode.DIALECT,
    qwen.DIALECT,
    zed.DIALECT,
)

ADVERTISED = {key: value for each in DIALECTS for key, value in each.advertises.items()}
UPDATES = {kind: decode for each in DIALECTS for kind, decode in each.updates.items()}
NEWS = {method: news for each in DIALECTS for method, news in each.news.items()}
USER_REQUESTS = {method: ask for each in DIALECTS for method, ask in each.user_requests.items()}
OUTPUT_PATHS = [path for each in DIALECTS for path in each.output_paths]

_SIGNALS = {start: read for each in DIALECTS for start, read in each.text_signals.items()}
SIGNAL_STARTS = tuple(_SIGNALS)

# For each mark, the set of dialects that have it, as one bit for each.
_BITS = {
    mark: sum(1 << place for place, each in enumerate(DIALECTS) if mark in each.marks)
    for dialect in DIALECTS
    for mark in dialect.marks
}
_SENDER_MARKS = frozenset(mark for each in DIALECTS if each.sender for mark in each.marks)
_WORKER_ID_READERS = [each.worker_id for each in DIALECTS if each.worker_id]


def signal_in(text: str) -> Event | None:
    return next((read(text) for start, read in _SIGNALS.items() if text.startswith(start)), None)


@cache
def _marked(bits: int) -> tuple[Dialect, ...]:
    return tuple(each for place, each in enumerate(DIALECTS) if bits >> place & 1)


def _in_meta(update: Object) -> tuple[Dialect, ...]:
    meta, bits = update.get("_meta"), 0
    for key in meta if type(meta) is dict else ():
        bits |= _BITS.get(key, 0)
    return _marked(bits) if bits else ()


def read_chunk(update: Object, chunk: Chunk) -> list[Event]:
    if type(meta := update["_meta"]) is dict:
        chunk.meta = meta
        for each in _in_meta(update):
            if each.parent_call:
                chunk.parent_tool_call_id = each.parent_call(meta)
            if each.read_chunk and (found := each.read_chunk(meta, chunk)) is not None:
                return found
    return [chunk]


def read_tool_call(call: Object, report: ToolCallReported) -> list[Event]:
    found: list[Event] = [report]
    bits = _BITS.get(report.changes.get("kind", ""), 0)
    for name in ("_meta", "rawInput", "rawOutput"):
        if name in call and type(call[name]) is dict:
            for key in call[name]:
                if key in _BITS:
                    bits |= _BITS[key]
    for each in _marked(bits) if bits else ():
        if each.read_tool_call:
            found += each.read_tool_call(call, report) or ()
    return found


def read_response(result: Object, events: list[Event]) -> list[Event]:
    for dialect in DIALECTS:
        for event in events:
            if dialect.read_response:
                dialect.read_response(result, event)
    return events


def sender(update: Object) -> str | None:
    meta = update["_meta"]
    if type(meta) is dict and not _SENDER_MARKS.isdisjoint(meta):
        for each in _in_meta(update):
            if each.sender and (worker := each.sender(meta)):
                return worker
    return None


def parent_call(update: Object) -> str | None:
    """The call that started the update's sender; for a reported worker, its own id."""
    for each in _in_meta(update):
        if (read := each.parent_call or each.sender) and (parent := read(update["_meta"])):
            return parent
    return None


def worker_id(wire_id: str) -> str:
    for read in _WORKER_ID_READERS:
        if worker := read(wire_id):
            return worker
    return wire_id


def is_secret(field: Object) -> bool:
    return any(each.is_secret and each.is_secret(field) for each in DIALECTS)


def key_meta(method: Object, key: str) -> Object | None:
    return next(
        filter(None, (each.key_meta and each.key_meta(method, key) for each in DIALECTS)), None
    )
