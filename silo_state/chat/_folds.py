"""A long part of a row shows a little at first, and then a page at a time, so no step is long."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeVar

from attrs import evolve, frozen

from silo_state._phrases import phrase
from silo_state.chat._drawing import Drawing, button, spans_of
from silo_state.chat._output import terminal_lines, visible, without_controls
from silo_state.chat._values import Action, Paragraph, Span

T = TypeVar("T")

_LONGEST_LINE = 1000
_PIECE = 500


@frozen
class Fold:
    """How many items show while it is folded, how many make a page, and how to offer the rest."""

    shown: int
    page: int
    offer: str = phrase("Show all")
    paged_offer: str = phrase("Show all, a page at a time")
    shows_end: bool = False


@frozen
class Outline(Paragraph):
    """Stands for a page of `part`, or for one paragraph. It shows once `opened` are open."""

    words: str = ""
    opened: frozenset[str] = frozenset()
    part: str | None = None


def as_outline(paragraph: Paragraph) -> Outline:
    if isinstance(paragraph, Outline):
        return paragraph
    return Outline(words="".join(span.text for span in spans_of(paragraph)))


LINES = Fold(
    12, 100, phrase("Show all {count} lines"), phrase("Show all {count} lines, a page at a time")
)
LAST_LINES = evolve(LINES, shows_end=True)


def folded(
    items: Sequence[T],
    draw: Callable[[Sequence[T]], list[Paragraph]],
    part: str,
    drawing: Drawing,
    fold: Fold = LINES,
    whole: Callable[[], str] | None = None,
    words: Callable[[Sequence[T]], str] | None = None,
) -> list[Paragraph]:
    """`whole` gives the text to copy, where there is too much to select on one page.

    `words` gives the text that `draw` would show, at far less cost.
    """
    # The last page takes what is left over, so pages stay put while the end grows.
    pages = max(1, len(items) // fold.page)

    def items_on(page: int) -> Sequence[T]:
        return items[page * fold.page : None if page == pages - 1 else (page + 1) * fold.page]

    if drawing.outlines(part):
        outlines: list[Paragraph] = []
        for page in range(pages if items else 0):
            opened = frozenset({part, f"{part} page {page}"} if pages > 1 else {part})
            if words:
                outlines.append(Outline(words=words(items_on(page)), opened=opened, part=part))
            else:
                inner = map(as_outline, draw(items_on(page)))
                outlines += [evolve(each, opened=each.opened | opened) for each in inner]
        return outlines
    if len(items) <= fold.shown or drawing.is_for_approval:
        return draw(items)
    copy = [Action(drawing.say("Copy all"), copies=whole())] if whole and pages > 1 else []
    toggle = partial(drawing.toggle, part)
    if part not in drawing.opened:
        label = drawing.say(fold.paged_offer if pages > 1 else fold.offer, count=len(items))
        switch = _bar("", [Action(label, toggle), *copy])
        if fold.shows_end:
            return [switch, *draw(items[-fold.shown :])]
        return [*draw(items[: fold.shown]), switch]
    less = Action(drawing.say("Show less"), toggle)
    if pages == 1:
        return [*draw(items), _bar("", [less])]
    page, turns = _page_and_turns(pages, part, drawing, fold)
    return [
        _bar(drawing.say("Page {number} of {total}", number=page + 1, total=pages), turns),
        *draw(items_on(page)),
        _bar("", [*turns, *copy, less]),
    ]


def folded_text(
    text: str, part: str, drawing: Drawing, fold: Fold = LINES, *, is_literal: bool = False
) -> list[Paragraph]:
    """What is to be run `is_literal`: a control character in it must show, and hide nothing."""
    lines = text.rstrip("\n").split("\n") if text else []
    if drawing.is_for_approval:
        return _literal_lines(lines)
    if is_literal:
        return folded(
            short_lines(lines), _literal_lines, part, drawing, fold, lambda: text, "\n".join
        )
    shown = short_lines(lines, _last_written)
    whole = partial(_plain_text, lines)
    return folded(shown, terminal_lines, part, drawing, fold, whole, _terminal_words)


def short_lines(lines: list[str], simplify: Callable[[str], str] = str) -> list[str]:
    """A very long line counts as several, each of which goes on behind a sign."""
    if max(map(len, lines), default=0) <= _LONGEST_LINE:
        return lines
    found = []
    for line in lines:
        if len(line) <= _LONGEST_LINE:
            found.append(line)
        else:
            text = simplify(line)
            found.append(text[:_PIECE])
            found += [f"↪{text[at : at + _PIECE]}" for at in range(_PIECE, len(text), _PIECE)]
    return found


def _page_and_turns(
    pages: int, part: str, drawing: Drawing, fold: Fold
) -> tuple[int, list[Action]]:
    """A page that the user has turned to is an open part of its own, such as `output page 3`."""
    prefix = f"{part} page "
    usual = pages - 1 if fold.shows_end else 0
    chosen = {each for each in drawing.opened if each.startswith(prefix)}
    page = min(pages - 1, max((int(each.removeprefix(prefix)) for each in chosen), default=usual))

    def turn_to(wanted: int) -> None:
        if wanted != usual:
            drawing.toggle(f"{prefix}{wanted}")
        for each in chosen:
            drawing.toggle(each)

    targets = {
        phrase("First"): 0,
        phrase("Previous"): page - 1,
        phrase("Next"): page + 1,
        phrase("Last"): pages - 1,
    }
    return page, [
        Action(
            drawing.say(label),
            partial(turn_to, wanted),
            hint=drawing.say("From page {old} to {new}", old=page + 1, new=wanted + 1),
        )
        for label, wanted in targets.items()
        if wanted != page and 0 <= wanted < pages
    ]


def _bar(text: str, actions: list[Action]) -> Paragraph:
    spans = [Span(text, ("dim",))] if text else []
    for action in actions:
        spans += [Span("   "), button(action)] if spans else [button(action)]
    return Paragraph("note", tuple(spans))


def _literal_lines(lines: Sequence[str]) -> list[Paragraph]:
    return [Paragraph("code", (Span(visible(line)),)) for line in lines]


def _last_written(line: str) -> str:
    """A progress bar writes over its line again and again."""
    return without_controls(line.rstrip("\r").rpartition("\r")[2])


def _terminal_words(lines: Sequence[str]) -> str:
    return "\n".join(line if line.isprintable() else _last_written(line) for line in lines)


def _plain_text(lines: list[str]) -> str:
    """By pages, since all but the last are the same as when the output last grew."""
    starts = range(0, len(lines), LINES.page)
    return "\n".join(_plain_page("\n".join(lines[at : at + LINES.page])) for at in starts)


_plain_page = lru_cache(maxsize=1024)(without_controls)
