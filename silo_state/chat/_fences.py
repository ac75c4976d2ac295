"""Fenced code, highlighted a line at a time."""

from functools import cache
from itertools import groupby
from operator import itemgetter

from attrs import evolve
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from silo_state._phrases import Translator
from silo_state.chat._output import visible
from silo_state.chat._values import Action, Paragraph, Span

# Some lexers take exponential time on crafted text, so only well-worn ones run, on short lines.
_LANGUAGES = (
    "bash sh shell zsh console c cpp c++ csharp cs css diff docker dockerfile go haskell html ini "
    "java javascript js jsx json kotlin lua make makefile powershell py python python3 r rb ruby "
    "rs rust scala sql swift toml ts tsx typescript xml yaml"
)
_ALIASES = {name: name for name in _LANGUAGES.split()} | {"yml": "yaml", "jsonc": "json"}
_LONGEST_HIGHLIGHTED = 200
_COLOURS = {
    Token.Comment: "dim",
    Token.Comment.Preproc: "magenta",
    Token.Keyword: "magenta",
    Token.Keyword.Type: "cyan",
    Token.Operator.Word: "magenta",
    Token.String: "green",
    Token.Number: "yellow",
    Token.Name.Function: "blue",
    Token.Name.Tag: "blue",
    Token.Name.Class: "cyan",
    Token.Name.Builtin: "cyan",
    Token.Name.Attribute: "cyan",
    Token.Name.Decorator: "yellow",
    Token.Generic.Inserted: "green",
    Token.Generic.Deleted: "red",
    Token.Generic.Subheading: "cyan",
    Token.Generic.Prompt: "dim",
}


class Fence:
    """An open fence, whose header is the paragraph at `start`."""

    def __init__(
        self, header: Paragraph, start: int, mark: str, info: str, say: Translator
    ) -> None:
        self._say = say
        self.start = start
        self._header, self.mark = header, mark
        self._language = "".join(info.split()[:1])[:40]
        self._lexer = _lexer(_ALIASES.get(self._language.lower()))
        self._source: list[str] = []
        # The line that began a string or comment which is still open. It is lexed before each.
        self._opener = ""

    def header(self, *, is_closed: bool) -> Paragraph:
        """Copy comes at the end: a header that changed with each line would redraw them all."""
        spans = [Span(visible(self._language) or self._say("code"), ("dim",))]
        if is_closed:
            action = Action(self._say("Copy"), copies="".join(self._source).removesuffix("\n"))
            spans += [Span("  "), Span(action.label, ("link",), action)]
        return evolve(self._header, spans=tuple(spans))

    def add(self, line: str, *, is_cut: bool) -> Paragraph:
        self._source.append(line if is_cut else f"{line}\n")
        drawn, self._opener = self._draw(line)
        return drawn

    def preview(self, line: str, *, is_last: bool) -> list[Paragraph]:
        """Nothing for what may become the closing fence."""
        shown = line.strip() if is_last else line.strip().strip(self.mark)
        return [self._draw(line)[0]] if shown else []

    def _draw(self, line: str) -> tuple[Paragraph, str]:
        line, opener = visible(line), self._opener
        spans = [Span(line)]
        if self._lexer and len(line) <= _LONGEST_HIGHLIGHTED:
            # Many lexers know a block comment only if they see its end.
            closer = "*/" if "/*" in opener + line else ""
            tokens = self._lexer.get_tokens(f"{opener}{line}\n{closer}")
            kinds = [kind for kind, text in tokens for _ in text][len(opener) :]
            if len(kinds) > len(line):
                letters = zip(map(_styles, kinds), line, strict=False)
                runs = groupby(letters, itemgetter(0))
                spans = [Span("".join(map(itemgetter(1), run)), styles) for styles, run in runs]
                end = kinds[len(line)]
                is_open = end[:2] in (Token.String, Token.Comment.Multiline)
                opener = (opener or f"{line}\n") if is_open else ""
        header = self._header
        return Paragraph("code", tuple(spans), indent=header.indent, quote=header.quote), opener


@cache
def _lexer(name: str | None) -> Lexer | None:
    try:
        return get_lexer_by_name(name, stripnl=False) if name else None
    except ValueError:  # An older Pygments lacks a few.
        return None


@cache
def _styles(kind: tuple[str, ...]) -> tuple[str, ...]:
    colours = [colour for general, colour in _COLOURS.items() if kind[: len(general)] == general]
    return tuple(colours[-1:])
