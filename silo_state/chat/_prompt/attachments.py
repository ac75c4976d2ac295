"""The files, images and selections that the user adds, in the form that the agent takes."""

import mimetypes
import re
from base64 import b64encode
from pathlib import Path

from silo_state import (
    AgentInfo,
    Block,
    Capabilities,
    ImageBlock,
    Resource,
    ResourceLink,
    TextBlock,
    UsageError,
)
from silo_state._acp.commands import check_blocks, prompt_blocks
from silo_state._acp.updates.content import for_the_model
from silo_state._state.views.phrases import Translator

# The types that models take, by how each begins, and about as much as they do.
_IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_LARGEST_IMAGE = 10 * 2**20


def of_file(path: Path, takes_images: bool, *, say: Translator) -> Block:
    """An image goes whole. Any other file goes as a link, for the agent to read."""
    if not path.is_file():
        raise UsageError(say("There is no file {path}.", path=str(path)))
    with path.open("rb") as file:
        image_type = _image_type(file.read(12))
    if takes_images and image_type and path.stat().st_size <= _LARGEST_IMAGE:
        return of_image(path.read_bytes(), image_type, takes_images, say=say)
    mime_type = image_type or _other_type(path.name)
    return ResourceLink(uri=path.as_uri(), name=path.name, mime_type=mime_type)


def of_mention(path: Path, takes_images: bool, *, say: Translator) -> Block:
    """The app vouches for the path, which may be a folder, or be only on the agent's machine."""
    if path.is_file():
        return of_file(path, takes_images, say=say)
    return ResourceLink(uri=path.as_uri(), name=path.name)


def of_selection(path: Path, text: str, line: int | None, takes_resources: bool) -> Block:
    if takes_resources:
        uri = path.as_uri() if line is None else f"{path.as_uri()}#L{line}"
        return Resource(uri=uri, text=text, mime_type=_other_type(path.name))
    return _as_text(str(path) if line is None else f"{path}:{line}", text)


def of_context(given: object, able: Capabilities) -> dict[str, object]:
    """A block that is marked as the model's alone, in a form that the agent takes."""
    if isinstance(given, Resource) and given.blob is None and not able.embedded_context:
        given = _as_text(given.uri, given.text or "")
    elif isinstance(given, str | TextBlock):
        given = f"\n\n{given if isinstance(given, str) else given.text}"
    (block,) = prompt_blocks([given])
    check_blocks([block], AgentInfo(capabilities=able))
    return for_the_model(block)


def _as_text(place: str, text: str) -> Block:
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    lines = text.removesuffix("\n")
    # An agent may join a prompt's text blocks with nothing between them.
    return TextBlock(text=f"\n\n{place}\n{fence}\n{lines}\n{fence}")


def of_image(data: bytes, mime_type: str, takes_images: bool, *, say: Translator) -> Block:
    if not takes_images:
        raise UsageError(say("This agent does not take images."))
    if len(data) > _LARGEST_IMAGE:
        raise UsageError(say("An image may be {size} MiB at most.", size=_LARGEST_IMAGE // 2**20))
    return ImageBlock(data=b64encode(data).decode(), mime_type=_image_type(data) or mime_type)


def _image_type(data: bytes) -> str | None:
    return next((kind for kind, start in _IMAGE_TYPES.items() if re.match(start, data)), None)


def _other_type(name: str) -> str | None:
    """A link's type is a hint, so the name may give it, but not for a packed file or an image."""
    mime_type, packing = mimetypes.guess_type(name)
    return None if packing or mime_type in _IMAGE_TYPES else mime_type
