"""The `session/update` notification, whatever the version."""

from silo_state._acp import dialects
from silo_state._acp.fields import Fields, Object
from silo_state._acp.updates import v1, v2
from silo_state._state.clues import parent_call
from silo_state._state.events import Event, WorkerUpdate
from silo_state._state.frozen import dig, dig_text
from silo_state._state.ledger import WorkerId

METHOD = "session/update"

_DECODERS = {1: v1.UPDATES, 2: v2.UPDATES}


def decode(update: Fields, worker: WorkerId, version: int) -> list[Event]:
    raw = update.raw
    if "_meta" in raw and dialects.may_redirect(raw["_meta"]):
        worker = dialects.sender(raw["_meta"]) or worker
        if (vendors := dialects.read_update(raw, worker)) is not None:
            return vendors
    decoder = _DECODERS[version].get(raw["sessionUpdate"])
    return decoder(update, worker) if decoder else []


def decode_vendor_message(
    method: str, params: Fields, worker: WorkerId, version: int
) -> list[Event]:
    """A vendor's own message, which may carry a worker's update."""
    found: list[Event] = []
    for event in dialects.VENDOR_MESSAGES[method].decode(params, worker):
        if isinstance(event, WorkerUpdate):
            found += decode(Fields(event.update, params.problems), event.worker, version)
        else:
            found.append(event)
    return found


def lineage(update: Object) -> tuple[str | None, str | None]:
    """The dispatch that an update says it stems from, and the tool call that it is about."""
    meta = update.get("_meta")
    parent = (dialects.sender(meta) or parent_call(meta)) if meta else None
    return parent, dig_text(update, "toolCallId") if "toolCallId" in update else None


def text_continuing(text_chunk: Object, update: Object) -> str | None:
    """The text of an update that differs from `text_chunk` in nothing else."""
    if update.get("sessionUpdate") != text_chunk["sessionUpdate"]:
        return None
    text = dig(update, "content", "text")
    if type(text) is not str or text.startswith(dialects.SIGNAL_STARTS):
        return None
    if type(content := text_chunk.get("content")) is not dict:
        return None
    return text if update == text_chunk | {"content": content | {"text": text}} else None
