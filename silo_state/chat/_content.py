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
from silo_state._phrases import Translator, phrase
from silo_state.chat._diffs import comparison, diff_lines
from silo_state.chat._drawing import Drawing, location_span, note, with_short_paths, worker_link
from silo_state.chat._folds import LAST_LINES, LINES, folded, folded_text, short_lines
from silo_state.chat._links import link, location_in
from silo_state.chat._output import visible
from silo_state.chat._values import Paragraph, Span

_OPERATIONS = {"delete": phrase("delete"), "move": phrase("move"), "copy": phrase("copy")}
_FENCED = re.compile(r"(`{3,})[\w+#.-]*\r?\n(.*?)^\1`*", re.DOTALL | re.MULTILINE)


def content(
    item: ToolContent, part: str, drawing: Drawing, line: int | None = None
) -> list[Paragraph]:
    """A click on a diff's file goes to `line`."""
    match item:
        case TextBlock():
            return folded_text(unfenced(item.text), part, drawing)
        case Terminal():
            lines = folded_text(item.output, part, drawing, LAST_LINES)
            if item.signal:
                lines = [*lines, note(drawing.say("Ended with {signal}.", signal=item.signal))]
            elif code := item.exit_code:
                lines = [*lines, note(drawing.say("Ended with exit code {code}.", code=str(code)))]
            return lines
        case Diff():
            place = location_span(Location(path=item.path, line=line), drawing)
            drawn = [Paragraph("code_header", (place,)), *folded_diff(item, part, drawing)]
            if item.operation in ("modify", "add"):
                return drawn
            return [note(visible(_operation(item, drawing))), *drawn]
        case ImageBlock():
            if item.uri and not item.data:
                return [_address(item.uri, item.uri, drawing)]
            return [_image(item.data, drawing.say)]
        case ResourceLink():
            return [_address(item.uri, item.title or item.name or item.uri, drawing)]
        case Resource():
            address = _heading(item.uri, drawing)
            if item.blob and (item.mime_type or "").startswith("image/"):
                return [address, _image(item.blob, drawing.say)]
            return [address, *folded_text(item.text or "", part, drawing)]
        case WorkerLink():
            return [Paragraph("note", (worker_link(item.subagent_id, drawing),))]
    return [note(drawing.say("Content of type {type}.", type=item.type))]


def folded_diff(diff: Diff, part: str, drawing: Drawing) -> list[Paragraph]:
    lines = comparison(diff, drawing.say).lines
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


def _operation(diff: Diff, drawing: Drawing) -> str:
    known = _OPERATIONS.get(diff.operation)
    word = drawing.say(known) if known else diff.operation
    if not diff.old_path:
        return word
    return drawing.say(
        "{operation} from {path}", operation=word, path=with_short_paths(diff.old_path, drawing)
    )


def _image(data: str, say: Translator) -> Paragraph:
    try:
        return Paragraph("image", (Span(say("Image")),), gap=True, image=b64decode(data))
    except ValueError:
        return note(say("An image that cannot be read."))


def _heading(uri: str, drawing: Drawing) -> Paragraph:
    place = location_in(uri, None) if uri.startswith("file:") else None
    if place is None or drawing.is_for_approval:
        return _address(uri, uri, drawing)
    return Paragraph("note", (location_span(place, drawing),))


def _address(uri: str, name: str, drawing: Drawing) -> Paragraph:
    action = link(uri, on_location=drawing.on_location, folder=drawing.snapshot.cwd)
    if drawing.is_for_approval and name != uri:  # The name could be anything.
        name = f"{name} ({uri})"
    return Paragraph("note", (Span(name, ("link",) if action else ("code",), action),))
