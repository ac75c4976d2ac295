"""What a row is drawn with, and the small pieces that every kind of row uses."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from attrs import frozen

from silo_state import Location, Row, Snapshot
from silo_state._phrases import ENGLISH, Translator
from silo_state.chat import _wording as wording
from silo_state.chat._output import visible
from silo_state.chat._values import Action, Paragraph, Span, nothing

OnLocation: TypeAlias = Callable[[Location], object]


@frozen
class Drawing:
    """A row's surroundings. Its parts are open if they are in `opened`; the row itself is `""`.

    In what `is_for_approval`, nothing is folded or left out, and control characters show.
    Where it `outlines` a part that folds, that part gives only its words, for a search.
    """

    snapshot: Snapshot
    opened: frozenset[str] = frozenset()
    toggle: Callable[[str], object] = nothing
    show_worker: Callable[[str], object] = nothing
    on_location: OnLocation | None = None
    is_for_approval: bool = False
    outlines: Callable[[str], bool] = lambda part: False
    say: Translator = ENGLISH


def rows_of(snapshot: Snapshot, worker: str | None) -> Sequence[Row]:
    return snapshot.transcript if worker is None else snapshot.transcript_of(worker)


def note(text: str, *, gap: bool = False) -> Paragraph:
    return Paragraph("note", (Span(text, ("dim",)),), gap=gap)


def button(action: Action) -> Span:
    return Span(action.label, ("link",), action)


def spans_of(paragraph: Paragraph) -> list[Span]:
    """Its own, or those of a table's cells."""
    in_cells = [span for row in paragraph.cells for cell in row for span in cell]
    return in_cells or list(paragraph.spans)


def with_short_paths(text: str, drawing: Drawing) -> str:
    """With each path that is inside the session's folder made relative to it."""
    folder = (drawing.snapshot.cwd or "").rstrip("/\\")
    if not folder or drawing.is_for_approval:
        return text
    return re.sub(rf"""(?<![^\s'"`(]){re.escape(folder)}[/\\](?=[^\s'"`)/\\])""", "", text)


def location_span(place: Location, drawing: Drawing) -> Span:
    whole = visible(place.path if place.line is None else f"{place.path}:{place.line}")
    label = with_short_paths(whole, drawing)
    if drawing.on_location is None:
        return Span(label, ("dim",))
    return button(Action(label, partial(drawing.on_location, place), hint=whole))


def worker_link(subagent_id: str, drawing: Drawing) -> Span:
    name = wording.worker_name(drawing.snapshot, subagent_id)
    show = partial(drawing.show_worker, subagent_id)
    return button(Action(name, show, hint=drawing.say("Show its transcript")))
