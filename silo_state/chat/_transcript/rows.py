"""What each row of a transcript says, open or folded, and what an app adds to it."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TypeAlias

from attrs import evolve, frozen

from silo_state import (
    Dispatch,
    Message,
    Notice,
    Row,
    Snapshot,
    TextBlock,
    ToolCall,
    Turn,
    WorkerLink,
)
from silo_state._state.persistent import to_catalog
from silo_state._state.queries import says_nothing
from silo_state._state.reading import use_of
from silo_state._state.views.phrases import Translator
from silo_state.chat import _words as words
from silo_state.chat._text.legible import in_pieces
from silo_state.chat._transcript import calls, folds
from silo_state.chat._values import TICK, Action, Paragraph, Span

DrawTool: TypeAlias = Callable[[ToolCall], Iterable[Paragraph] | None]
RowActions: TypeAlias = Callable[[Row], Iterable[Action] | None]

_LONGEST_NOTE = 500
# A longer notice would outweigh the answer around it, so it folds unless it is an error.
_LONGEST_OPEN_NOTICE = 200


def _paragraphs(row: Row, drawing: folds.Drawing) -> list[Paragraph]:
    """For any row but the text of the agent's messages, which streams."""
    match row:
        case Message() if says_nothing(row):
            return []
        case Message(role="thought"):
            return _thought(row, drawing)
        case Message():
            return _prompt(row, drawing)
        case ToolCall():
            return _call(row, drawing)
        case Dispatch():
            return [_dispatch(row, drawing)]
        case Notice():
            return _notice(row, drawing)


def workers_in(row: Row) -> list[str]:
    """The workers whose name, state or rows bear on how it is drawn, if they are workers."""
    if isinstance(row, ToolCall):
        linked = [each.subagent_id for each in row.content if isinstance(each, WorkerLink)]
        return [row.subagent_id or row.tool_call_id, row.parent_tool_call_id or "", *linked]
    return [row.subagent_id] if isinstance(row, Dispatch) else []


def changed_workers(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    """The ids that differ between two values of `delegations`, at no cost for the others."""
    return [] if old is new else to_catalog(new).changed_since(to_catalog(old))


def workers_to_redraw(old: Snapshot, new: Snapshot) -> list[str]:
    """Those whose delegation has changed, or that have gained their first row or lost them all."""
    found = changed_workers(old.delegations, new.delegations)
    for worker in changed_workers(old.worker_transcripts, new.worker_transcripts):
        if bool(old.transcript_of(worker)) != bool(new.transcript_of(worker)):
            found.append(worker)
    return found


def turn_end(turn: Turn, say: Translator) -> list[Paragraph]:
    found = []
    if turn.error:
        found.append(Paragraph("error", (Span(str(turn.error)),), gap=True))
    elif said := words.ending(turn, say):
        found.append(folds.note(said, gap=True))
    if answer := turn.text:  # It follows every answer, so it is quieter than a link.
        copy = Action(say("Copy as Markdown"), copies=answer)
        found.append(Paragraph("note", (Span(copy.label, ("dim",), copy),), gap=True))
    return found


def _prompt(row: Message, drawing: folds.Drawing) -> list[Paragraph]:
    text = "\n".join(each.text for each in row.blocks if isinstance(each, TextBlock))
    found = folds.prompt_paragraphs(text.lstrip("\n").rstrip(), drawing)
    for position, block in enumerate(row.blocks):
        if not isinstance(block, TextBlock):
            found += calls.content(block, str(position), drawing)
    return found


def _thought(row: Message, drawing: folds.Drawing) -> list[Paragraph]:
    heading = [Span(drawing.say("Thinking"), ("dim",))]
    return _folding(drawing, heading, lambda: folds.thought_paragraphs(row.text, drawing))


def _call(call: ToolCall, drawing: folds.Drawing) -> list[Paragraph]:
    sign, word = words.marked(words.call_state(call, drawing.snapshot), drawing.say)
    remarks = [*_unless_ticked(sign, word)]
    if call.answered_by_rule and call.refused:
        remarks = [Span("  " + drawing.say("refused by a rule"), word.styles)]
    elif call.answered_by_rule:
        remarks.append(Span("  " + drawing.say("allowed by a rule"), ("dim",)))
    heading = [sign, *calls.title_spans(call, drawing), *remarks]
    found = _folding(drawing, heading, lambda: in_pieces(_opened_call(call, drawing)))
    # Some agents put a worker's calls among their own.
    parent = call.parent_tool_call_id
    return _indented(found) if parent and parent not in drawing.snapshot.delegations else found


def _opened_call(call: ToolCall, drawing: folds.Drawing) -> list[Paragraph]:
    plan = use_of(call).plan
    detail = folds.markdown_paragraphs(plan, "plan", drawing) if plan else []
    detail += calls.call_detail(call, drawing, plan)
    whole = calls.whole_title(call, drawing)
    if words.one_line(whole) != whole:
        is_short = len(whole) <= _LONGEST_NOTE
        detail[:0] = (
            [folds.note(whole)]
            if is_short
            else folds.folded_text(whole, "title", drawing, is_literal=True)
        )
    worker_id = call.subagent_id or call.tool_call_id
    if drawing.snapshot.transcript_of(worker_id):
        detail += calls.content(WorkerLink(subagent_id=worker_id), "worker", drawing)
    return detail or [folds.note(drawing.say("No details."))]


def _indented(drawn: Iterable[Paragraph]) -> list[Paragraph]:
    return [evolve(each, indent=each.indent + 1) for each in drawn]


def _unless_ticked(sign: Span, word: Span) -> tuple[Span, ...]:
    return () if sign.text == TICK or not word.text else (Span("  "), word)


def _dispatch(row: Dispatch, drawing: folds.Drawing) -> Paragraph:
    worker = drawing.snapshot.delegations.get(row.subagent_id)
    sign, word = words.marked(words.worker_state(worker) if worker else "unknown", drawing.say)
    kind = drawing.say("Resumed") if row.resumed else drawing.say("Worker")
    name = folds.worker_link(row.subagent_id, drawing)
    if word.styles == ("blue",):  # It would read as part of the link.
        word = Span(word.text, ("dim",))
    return Paragraph(
        "row", (sign, Span(f" {kind} ", ("dim",)), name, *_unless_ticked(sign, word)), gap=True
    )


def _notice(row: Notice, drawing: folds.Drawing) -> list[Paragraph]:
    if row.kind == "notice":
        text = ": ".join(filter(None, [row.title, row.description]))
        if row.severity == "error":
            return [Paragraph("error", (Span(text),), gap=True)]
        colour = "yellow" if row.severity == "warning" else "dim"
        if len(text) <= _LONGEST_OPEN_NOTICE:
            return [Paragraph("note", (Span(text, (colour,)),), gap=True)]
        heading = [Span(words.one_line(text), (colour,))]
        return _folding(drawing, heading, lambda: [folds.note(text)])
    sign, word = words.marked((row.status or "").replace("_", " "), drawing.say)
    title = drawing.say("Context compaction") if row.kind == "compaction" else row.title
    heading = [sign, Span(f" {title}"), *_unless_ticked(sign, word)]
    detail = folds.note(row.error or row.description or drawing.say("No details."))
    return _folding(drawing, heading, lambda: [detail])


def _folding(
    drawing: folds.Drawing, heading: list[Span], inside: Callable[[], Iterable[Paragraph]]
) -> list[Paragraph]:
    """A row's one line, and while it is open what is `inside` it."""
    is_open = "" in drawing.opened
    action = Action(
        drawing.say("Fold") if is_open else drawing.say("Open"), partial(drawing.toggle, "")
    )
    clickable = tuple(Span(each.text, each.styles, action) for each in heading)
    line = Paragraph("row", clickable, gap=True, marker="▾" if is_open else "▸")
    return [line, *_indented(inside())] if is_open else [line]


@frozen
class Additions:
    """An app's own drawing of calls, and its actions for rows."""

    draw_tool: DrawTool | None
    row_actions: RowActions | None
    report: Callable[[Exception], object]

    def paragraphs(self, row: Row, drawing: folds.Drawing) -> list[Paragraph]:
        """The app's drawing of the row if it has one, and otherwise ours."""
        try:
            if self.draw_tool and isinstance(row, ToolCall):
                drawn = self.draw_tool(row)
                if drawn is not None:
                    return [self._paragraph(each) for each in drawn]
        except Exception as error:
            self.report(error)
        return _paragraphs(row, drawing)

    def with_actions(self, row: Row, drawn: list[Paragraph]) -> list[Paragraph]:
        """They go on a row's one line, and under anything else."""
        if self.row_actions is None:
            return drawn
        try:
            actions = [self._action(each) for each in self.row_actions(row) or ()]
        except Exception as error:
            self.report(error)
            return drawn
        buttons = tuple(span for action in actions for span in (Span("   "), folds.button(action)))
        if drawn and drawn[0].kind == "row":
            return [evolve(drawn[0], spans=drawn[0].spans + buttons), *drawn[1:]]
        return [*drawn, Paragraph("note", buttons[1:])] if buttons else drawn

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
        return evolve(given, run=Guarded(given.run, self.report))


@frozen
class Guarded:
    """An app's code, whose faults are reported. PyQt ends the program if a click raises."""

    function: Callable[..., object]
    report: Callable[[Exception], object]

    def __call__(self, *given: object) -> None:
        try:
            self.function(*given)
        except Exception as error:
            self.report(error)


def _expect(kind: type, *values: object) -> None:
    for value in values:
        if not isinstance(value, kind):
            raise TypeError(
                f"draw_tool or row_actions gave {type(value).__name__} in place of {kind.__name__}."
            )
