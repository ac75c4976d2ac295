"""One block of a message, or one item of a tool call's content."""

import re
from base64 import b64decode

from silo_state import (
    Diff,
    ImageBlock,
    Location,
    Resource,
    ResourceLink,
    Terminal,
    TextBlock,
    ToolContent,
    WorkerLink,
)
from silo_state.chat._diffs import comparison, diff_lines
from silo_state.chat._drawing import Drawing, location_span, note, with_short_paths, worker_link
from silo_state.chat._folds import LAST_LINES, LINES, folded, folded_text, short_lines
from silo_state.chat._links import link
from silo_state.chat._output import visible
from silo_state.chat._values import Paragraph, Span

_FENCED = re.compile(r"(`{3,})[\w+#.-]*\r?\n(.*?)^\1`*", re.DOTALL | re.MULTILINE)


def content(
    item: ToolContent, part: str, drawing: Drawing, line: int | None = None
) -> list[Paragraph]:
    """A click on a diff's file goes to `line`."""
    match item:
        case TextBlock():
            return folded_text(unfenced(item.text), part, drawing)
        case Terminal():
            ending = item.signal or (item.exit_code and f"exit code {item.exit_code}")
            lines = folded_text(item.output, part, drawing, LAST_LINES)
            return [*lines, note(f"Ended with {ending}.")] if ending else lines
        case Diff():
            place = location_span(Location(path=item.path, line=line), drawing)
            drawn = [Paragraph("code_header", (place,)), *folded_diff(item, part, drawing)]
            if item.operation in ("modify", "add"):
                return drawn
            was = f" from {with_short_paths(item.old_path, drawing)}" if item.old_path else ""
            return [note(visible(item.operation + was)), *drawn]
        case ImageBlock():
            if item.uri and not item.data:
                return [_address(item.uri, item.uri, drawing)]
            return [_image(item.data)]
        case ResourceLink():
            return [_address(item.uri, item.title or item.name or item.uri, drawing)]
        case Resource():
            address = _address(item.uri, item.uri, drawing)
            if item.blob and (item.mime_type or "").startswith("image/"):
                return [address, _image(item.blob)]
            return [address, *folded_text(item.text or "", part, drawing)]
        case WorkerLink():
            return [Paragraph("note", (worker_link(item.subagent_id, drawing),))]
    return [note(f"Content of type {item.type}.")]


def folded_diff(diff: Diff, part: str, drawing: Drawing) -> list[Paragraph]:
    lines = comparison(diff).lines
    if drawing.is_for_approval:
        return diff_lines(lines)

    def whole() -> str:
        return diff.patch or "\n".join(lines)

    return folded(short_lines(lines), diff_lines, part, drawing, LINES, whole, "\n".join)


def unfenced(text: str) -> str:
    """Agents put a tool's output in a fence, for clients that read it as Markdown."""
    whole = text.strip()
    fenced = _FENCED.match(whole)
    return fenced[2] if fenced and fenced.end() == len(whole) else text


def _image(data: str) -> Paragraph:
    try:
        return Paragraph("image", (Span("Image"),), gap=True, image=b64decode(data))
    except ValueError:
        return note("An image that cannot be read.")


def _address(uri: str, name: str, drawing: Drawing) -> Paragraph:
    action = link(uri, on_location=drawing.on_location, folder=drawing.snapshot.cwd)
    if drawing.is_for_approval and name != uri:  # The name could be anything.
        name = f"{name} ({uri})"
    return Paragraph("note", (Span(name, ("link",) if action else ("code",), action),))
