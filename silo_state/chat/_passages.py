"""A prompt, a thought or a plan, cut into passages so that a long one can be folded."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from attrs import define, evolve

from silo_state._phrases import ENGLISH, Translator
from silo_state.chat._drawing import Drawing, OnLocation
from silo_state.chat._folds import Fold, folded
from silo_state.chat._markdown import MarkdownStream, without_markup
from silo_state.chat._values import Paragraph, Span

_PROMPT = Fold(shown=2, page=3)
_PROSE = Fold(shown=4, page=4)
# A passage ends at a blank line once it is half this long, and anywhere once it is this long.
_PASSAGE = 1000
# What a line counts as, beyond its characters.
_LINE = 40
_LINES = re.compile(r".{0,1000}\n|.{1,1000}\Z|.{1,1000} |.{1000}")
_MAY_LINK_TO_FILE = re.compile(r"\][(:]|file:", re.IGNORECASE)
_FENCE = re.compile(r"[ \t]*(`{3,}(?!.*`)|~{3,})")


@define
class _Passage:
    # The line that opened the fence inside which it begins, if it does.
    opener: str
    text: str = ""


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
    found, size, opener = [_Passage("")], 0, ""
    is_after_blank = False
    for line in _LINES.findall(text):
        is_at_break = is_after_blank and not opener and not line[0].isspace()
        if size >= (_PASSAGE // 2 if is_at_break else _PASSAGE):
            found.append(_Passage(opener))
            size = 0
        found[-1].text += line
        size += _LINE + len(line)
        opener, is_after_blank = _opener_after(line, opener), line.isspace()
    return found


def _opener_after(line: str, opener: str) -> str:
    fence = _FENCE.match(line)
    if not fence:
        return opener
    if not opener:
        return line
    is_bare = fence[1] == line.strip()
    opening = opener.strip()
    length = len(opening) - len(opening.lstrip(opening[0]))
    return "" if is_bare and fence[1].startswith(opening[:length]) else opener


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
    text = passages[0].opener + _joined(passages)
    found: list[Paragraph] = []
    run = opener = ""
    for line in text.splitlines(keepends=True):
        was_open, opener = opener, _opener_after(line, opener)
        if opener and not was_open:
            found, run = found + _typed(run), ""
        run += line
        if was_open and not opener:
            found, run = found + as_markdown(run, say=say), ""
    return found + (as_markdown(run.removesuffix("\n"), say=say) if opener else _typed(run))


def _typed(text: str) -> list[Paragraph]:
    text = text.lstrip("\n").rstrip()
    return [Paragraph("user", (Span(text),), gap=True)] if text else []
