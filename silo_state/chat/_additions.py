"""What an app adds to the rows. A fault in its code is reported, and the row drawn without it."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from attrs import evolve, frozen

from silo_state import Row, ToolCall
from silo_state.chat._drawing import button
from silo_state.chat._values import Action, Paragraph, Span

DrawTool: TypeAlias = Callable[[ToolCall], Iterable[Paragraph] | None]
RowActions: TypeAlias = Callable[[Row], Iterable[Action] | None]


@frozen
class Additions:
    draw_tool: DrawTool | None
    row_actions: RowActions | None
    report: Callable[[Exception], object]

    def paragraphs(self, row: Row) -> list[Paragraph] | None:
        """The app's drawing of the row, if it has one."""
        if self.draw_tool is None or not isinstance(row, ToolCall):
            return None
        try:
            drawn = self.draw_tool(row)
            return None if drawn is None else [self._paragraph(each) for each in drawn]
        except Exception as error:
            self.report(error)
            return None

    def buttons(self, row: Row) -> tuple[Span, ...]:
        """The app's actions for the row, each after a space."""
        if self.row_actions is None:
            return ()
        try:
            actions = [self._action(each) for each in self.row_actions(row) or ()]
        except Exception as error:
            self.report(error)
            return ()
        return tuple(span for action in actions for span in (Span("   "), button(action)))

    # These check each value now, since a view that met a wrong one would be left half drawn.

    def _paragraph(self, given: Paragraph) -> Paragraph:
        _expect(Paragraph, given)
        _expect(str, given.kind, given.marker)
        _expect(int, given.gap, given.indent, given.quote, given.level)
        _expect(bytes, given.image)
        cells = tuple(tuple(map(self._spans, row)) for row in given.cells)
        return evolve(given, spans=self._spans(given.spans), cells=cells)

    def _spans(self, given: Iterable[Span]) -> tuple[Span, ...]:
        spans = []
        for span in given:
            _expect(Span, span)
            _expect(str, span.text, *span.styles)
            action = span.action and self._action(span.action)
            spans.append(Span(span.text, tuple(span.styles), action))
        return tuple(spans)

    def _action(self, given: Action) -> Action:
        _expect(Action, given)
        _expect(str, given.label, given.hint, given.copies or "")
        return evolve(given, run=guarded(given.run, self.report))


def guarded(
    function: Callable[..., object], report: Callable[[Exception], object]
) -> Callable[..., None]:
    """For the app's code that a click runs. PyQt ends the program if such code raises."""

    def run(*given: object) -> None:
        try:
            function(*given)
        except Exception as error:
            report(error)

    return run


def _expect(kind: type, *values: object) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise TypeError(
                f"draw_tool or row_actions gave {type(value).__name__} in place of {kind.__name__}."
            )
