"""Content blocks, in both directions."""

from collections.abc import Callable
from typing import Any

from silo_state._acp.dialects import worker_named_by
from silo_state._acp.fields import Fields, Object, given
from silo_state._state.frozen import dig
from silo_state._state.reading import plain_path
from silo_state._state.rows import (
    AudioBlock,
    Block,
    Diff,
    ImageBlock,
    Resource,
    ResourceLink,
    Terminal,
    TextBlock,
    ToolContent,
    UnknownBlock,
    WorkerLink,
)


def block(fields: Fields) -> Block | None:
    kind = fields.required_text("type")
    if kind is None:
        return None
    read = _BLOCKS.get(kind)
    return read(fields) if read else UnknownBlock(type=kind, raw=fields.raw)


def blocks(holder: Fields, key: str) -> tuple[Block, ...] | None:
    items = holder.children(key)
    if items is None:
        return None
    return tuple(b for each in items if not is_for_the_model(each.raw) and (b := block(each)))


def unseen_blocks(holder: Fields, key: str) -> tuple[Block, ...]:
    """Those that `blocks` leaves out."""
    items = holder.children(key) or ()
    return tuple(b for each in items if is_for_the_model(each.raw) and (b := block(each)))


def for_the_model(encoded: Object) -> Object:
    return encoded | {"annotations": {"audience": ["assistant"]}}


def is_for_the_model(content: object) -> bool:
    if type(content) is not dict or "annotations" not in content:
        return False
    audience = dig(content, "annotations", "audience")
    return type(audience) is list and bool(audience) and "user" not in audience


def chunk_content(update: Fields) -> str | Block:
    """A chunk's content. Text keeps its lone surrogates: the next chunk may hold the other half."""
    content: Any = update.raw.get("content")
    is_text = type(content) is dict and content.get("type") == "text"
    if is_text and type(text := content.get("text")) is str:
        return text
    return block(update.child("content")) or ""


def tool_content(holder: Fields, key: str) -> tuple[ToolContent, ...] | None:
    items = holder.children(key)
    if items is None:
        return None
    content: list[ToolContent] = []
    for item in items:
        content += tool_content_item(item)
    return tuple(content)


def tool_content_item(item: Fields) -> list[ToolContent]:
    match item.raw.get("type"):
        case "content":
            found: ToolContent | None = block(item.child("content"))
        case "diff":
            return _diffs(item)
        case "terminal":
            found = Terminal(terminal_id=item.required_text("terminalId") or "")
        case "session":
            found = WorkerLink(subagent_id=worker_named_by(item.required_text("sessionId") or ""))
        case _:
            found = block(item)
    return [found] if found else []


def encode_block(value: Block) -> Object:
    match value:
        case TextBlock():
            return {"type": "text", "text": value.text}
        case ImageBlock():
            return given(type="image", data=value.data, mimeType=value.mime_type, uri=value.uri)
        case AudioBlock():
            return {"type": "audio", "data": value.data, "mimeType": value.mime_type}
        case ResourceLink():
            return given(
                type="resource_link",
                uri=value.uri,
                name=value.name,
                title=value.title,
                description=value.description,
                mimeType=value.mime_type,
                size=value.size,
            )
        case Resource():
            body = {"text": value.text or ""} if value.blob is None else {"blob": value.blob}
            return {
                "type": "resource",
                "resource": given(uri=value.uri, mimeType=value.mime_type, **body),
            }
        case UnknownBlock():
            return {**value.raw, "type": value.type}


def _text(fields: Fields) -> Block | None:
    text = fields.required_text("text")
    return None if text is None else TextBlock(text=text)


def _image(fields: Fields) -> Block:
    data, mime_type = fields.text("data") or "", fields.text("mimeType") or ""
    return ImageBlock(data=data, mime_type=mime_type, uri=fields.text("uri"))


def _audio(fields: Fields) -> Block:
    return AudioBlock(data=fields.text("data") or "", mime_type=fields.text("mimeType") or "")


def _resource_link(fields: Fields) -> Block:
    return ResourceLink(
        uri=fields.text("uri") or "",
        name=fields.text("name") or "",
        title=fields.text("title"),
        description=fields.text("description"),
        mime_type=fields.text("mimeType"),
        size=fields.integer("size"),
    )


def _resource(fields: Fields) -> Block:
    resource = fields.child("resource")
    return Resource(
        uri=resource.text("uri") or "",
        text=resource.text("text"),
        blob=resource.text("blob"),
        mime_type=resource.text("mimeType"),
    )


_BLOCKS: dict[str, Callable[[Fields], Block | None]] = {
    "text": _text,
    "image": _image,
    "audio": _audio,
    "resource_link": _resource_link,
    "resource": _resource,
}


def _diffs(diff: Fields) -> list[ToolContent]:
    changes = diff.children("changes")
    if changes is None:
        old, new = diff.text("oldText"), diff.text("newText")
        operation = "add" if old is None else "modify"
        if not new and diff.meta().get("kind") == "delete":
            operation = "delete"
        path = plain_path(diff.text("path") or "")
        return [Diff(path=path, old_text=old, new_text=new, operation=operation)]
    sent = diff.child("patch")
    patch = sent.text("text") if sent.text("format") in (None, "git_patch") else None
    # One patch covers all of the changes, so the first carries it.
    return [
        Diff(
            path=plain_path(change.text("path") or ""),
            operation=change.text("operation") or "modify",
            old_path=(source := change.text("oldPath")) and plain_path(source),
            patch=None if position else patch,
        )
        for position, change in enumerate(changes or [Fields({}, diff.problems)])
    ]
