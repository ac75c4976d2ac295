"""What a row is drawn with. A long part shows a little at first, and then a page at a time."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeAlias, TypeVar

from attrs import define, evolve, frozen

from silo_state import Location, Snapshot
from silo_state._state.views.markdown import cut_at_fences
from silo_state._state.views.phrases import ENGLISH, Translator, phrase, plurals
from silo_state.chat._text.legible import terminal_lines, visible, without_controls
from silo_state.chat._text.markdown import MarkdownStream, without_markup
from silo_state.chat._values import Action, Paragraph, Span, nothing
from silo_state.chat._words import worker_name

OnLocation: TypeAlias = Callable[[Location], object]
T = TypeVar("T")

_LONGEST_LINE = 1000
_PIECE = 500
# A passage ends at a blank line once it is half this long, and anywhere once it is this long.
_PASSAGE = 1000
# What a line counts as, beyond its characters.
_LINE = 40
_LINES = re.compile(r".{0,1000}\n|.{1,1000}\Z|.{1,1000} |.{1000}")
_MAY_LINK_TO_FILE = re.compile(r"\][(:]|file:", re.IGNORECASE)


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


@frozen
class Fold:
    """How many items show while it is folded, how many make a page, and how to offer the rest."""

    shown: int
    page: int
    offer: tuple[str, str] | None = None
    shows_end: bool = False


@frozen
class Outline(Paragraph):
    """Stands for a page of `part`, or for one paragraph. It shows once `opened` are open."""

    words: str = ""
    opened: frozenset[str] = frozenset()
    part: str | None = None


@define
class _Passage:
    # The line that opened the fence inside which it begins, if it does.
    opener: str
    text: str = ""


LINES = Fold(12, 100, plurals("Show {count} line", "Show all {count} lines"))
LAST_LINES = evolve(LINES, shows_end=True)
_PROMPT = Fold(shown=2, page=3)
_PROSE = Fold(shown=4, page=4)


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
    name = worker_name(drawing.snapshot, subagent_id)
    show = partial(drawing.show_worker, subagent_id)
    return button(Action(name, show, hint=drawing.say("Show its transcript")))


def as_outline(paragraph: Paragraph) -> Outline:
    if isinstance(paragraph, Outline):
        return paragraph
    return Outline(words="".join(span.text for span in spans_of(paragraph)))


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
        label = drawing.say("Show all")
        if fold.offer:
            label = drawing.say.counted(*fold.offer, len(items))
        if pages > 1:
            label = drawing.say("{show_all}, a page at a time", show_all=label)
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


def as_markdown(
    text: str,
    on_location: OnLocation | None = None,
    folder: str | None = None,
    say: Translator = ENGLISH,
) -> list[Paragraph]:
    return MarkdownStream(on_location, folder, say).add(text + "\n", is_last=True)[1]


def prompt_paragraphs(text: str, drawing: Drawing) -> list[Paragraph]:
    """Only its fences are Markdown. The rest stays as the user typed it."""
    draw = partial(_draw_prompt, drawing.say)
    return folded(_passages(text), draw, "text", drawing, _PROMPT, lambda: text, _joined)


def thought_paragraphs(text: str, drawing: Drawing) -> list[Paragraph]:
    return [_dimmed(each) for each in markdown_paragraphs(text, "text", drawing)]


def markdown_paragraphs(text: str, part: str, drawing: Drawing) -> list[Paragraph]:
    def read(passage: str) -> Sequence[Paragraph]:
        has_fence = "```" in passage or "~~~" in passage  # Its header has words of ours.
        if _MAY_LINK_TO_FILE.search(passage) or (has_fence and drawing.say is not ENGLISH):
            return as_markdown(passage, drawing.on_location, drawing.snapshot.cwd, drawing.say)
        return _cached_markdown(passage)

    def words(passages: Sequence[_Passage]) -> str:
        return without_markup(passages[0].opener + _joined(passages))

    draw = partial(_each_apart, read)
    return folded(_passages(text), draw, part, drawing, _PROSE, lambda: text, words)


def _joined(passages: Sequence[_Passage]) -> str:
    return "".join(each.text for each in passages)


def _passages(text: str) -> list[_Passage]:
    found, size, is_after_blank = [_Passage("")], 0, False
    for stretch in cut_at_fences(text):
        opener = ""
        for line in _LINES.findall(stretch.source):
            is_at_break = is_after_blank and not opener and not line[0].isspace()
            if size >= (_PASSAGE // 2 if is_at_break else _PASSAGE):
                found.append(_Passage(opener))
                size = 0
            found[-1].text += line
            size += _LINE + len(line)
            opener, is_after_blank = stretch.opener, line.isspace()
    return found


def _each_apart(
    draw: Callable[[str], Sequence[Paragraph]], passages: Sequence[_Passage]
) -> list[Paragraph]:
    """But a fence is kept in one piece."""
    texts = [passages[0].opener + passages[0].text]
    for each in passages[1:]:
        if each.opener:
            texts[-1] += each.text
        else:
            texts.append(each.text)
    return [paragraph for text in texts for paragraph in draw(text)]


@lru_cache(maxsize=32)
def _cached_markdown(text: str) -> tuple[Paragraph, ...]:
    """An open thought is drawn again for each chunk. No file's link is kept: it holds the app."""
    return tuple(as_markdown(text))


def _dimmed(paragraph: Paragraph) -> Paragraph:
    def dim(span: Span) -> Span:
        return span if span.action else evolve(span, styles=(*span.styles, "dim"))

    if paragraph.kind != "text":
        return paragraph
    return evolve(paragraph, spans=tuple(map(dim, paragraph.spans)))


def _draw_prompt(say: Translator, passages: Sequence[_Passage]) -> list[Paragraph]:
    found = []
    for stretch in cut_at_fences(passages[0].opener + _joined(passages)):
        if stretch.opener:
            found += as_markdown(stretch.source.removesuffix("\n"), say=say)
        elif typed := stretch.source.lstrip("\n").rstrip():
            found.append(Paragraph("user", (Span(typed),), gap=True))
    return found
