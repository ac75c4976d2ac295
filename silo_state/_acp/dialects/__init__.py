"""The table of dialects, and the only way to them. In vendors' data, an odd shape is absence."""

from functools import lru_cache

from silo_state._acp.dialects import (
    air,
    claude,
    codex,
    copilot,
    cursor,
    devin,
    gemini,
    grok,
    hermes,
    kimi,
    kiro,
    oh_my_pi,
    opencode,
    qwen,
    zed,
)
from silo_state._acp.dialects.dialect import AddressedParams as AddressedParams
from silo_state._acp.dialects.dialect import Dialect
from silo_state._acp.fields import Object
from silo_state._state.events import Chunk, Event, ToolCallReported
from silo_state._state.ledger import WorkerId

DIALECTS = (
    air.DIALECT,
    claude.DIALECT,
    codex.DIALECT,
    copilot.DIALECT,
    cursor.DIALECT,
    devin.DIALECT,
    gemini.DIALECT,
    grok.DIALECT,
    hermes.DIALECT,
    kimi.DIALECT,
    kiro.DIALECT,
    oh_my_pi.DIALECT,
    opencode.DIALECT,
    qwen.DIALECT,
    zed.DIALECT,
)

ADVERTISED = {key: value for each in DIALECTS for key, value in each.advertises.items()}
UPDATES = {kind: decode for each in DIALECTS for kind, decode in each.updates.items()}
VENDOR_MESSAGES = {name: kind for each in DIALECTS for name, kind in each.messages.items()}
USER_REQUESTS = {method: ask for each in DIALECTS for method, ask in each.user_requests.items()}
EFFORTS = next(each.efforts for each in DIALECTS if each.efforts)

_SIGNALS = {start: read for each in DIALECTS for start, read in each.text_signals.items()}
SIGNAL_STARTS = (*_SIGNALS, *(start for each in DIALECTS for start in each.text_marks))

_MARKS = frozenset(mark for each in DIALECTS for mark in each.marks)
_REDIRECTING_MARKS = {m for each in DIALECTS if each.sender or each.read_update for m in each.marks}
_WORKER_ID_READERS = [each.worker_named_by for each in DIALECTS if each.worker_named_by]


def signal_in(text: str) -> Event | None:
    return next((read(text) for start, read in _SIGNALS.items() if text.startswith(start)), None)


@lru_cache(maxsize=256)
def _having(marks: frozenset[str]) -> tuple[Dialect, ...]:
    return tuple(each for each in DIALECTS if not each.marks.isdisjoint(marks))


def _marked(meta: object) -> tuple[Dialect, ...]:
    return _having(_MARKS.intersection(meta)) if type(meta) is dict else ()


def may_redirect(meta: object) -> bool:
    """Whether `sender` or `read_update` can find anything in an update with this `_meta`."""
    return type(meta) is dict and not _REDIRECTING_MARKS.isdisjoint(meta)


def read_update(update: Object, worker: WorkerId) -> list[Event] | None:
    for each in _marked(update["_meta"]):
        if each.read_update and (found := each.read_update(update, worker)) is not None:
            return found
    return None


def read_chunk(chunk: Chunk) -> list[Event]:
    readers = _marked(chunk.meta) if chunk.meta else ()
    if type(text := chunk.content) is str and text.startswith(SIGNAL_STARTS):
        readers += tuple(each for each in DIALECTS if text.startswith(each.text_marks))
    for each in readers:
        if each.read_chunk and (found := each.read_chunk(chunk)) is not None:
            return found
    return [chunk]


def read_tool_call(call: Object, report: ToolCallReported) -> list[Event]:
    found: list[Event] = [report]
    keys = [report.changes.get("kind")]
    for name in ("_meta", "rawInput", "rawOutput"):
        if name in call and type(call[name]) is dict:
            keys += call[name]
    for each in _having(_MARKS.intersection(keys)):
        if each.read_tool_call:
            found += each.read_tool_call(call, report) or ()
    return found


def read_response(result: Object, events: list[Event]) -> list[Event]:
    for dialect in DIALECTS:
        if dialect.read_response:
            events = [dialect.read_response(result, event) for event in events]
    return events


def sender(meta: object) -> str | None:
    for each in _marked(meta):
        if each.sender and (worker := each.sender(meta)):
            return worker
    return None


def worker_named_by(wire_id: str) -> str:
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
