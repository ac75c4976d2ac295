"""What each row of a transcript says, open or folded."""

from functools import partial

from attrs import evolve

from silo_state import Dispatch, Message, Notice, Row, TextBlock, ToolCall, Turn, WorkerLink
from silo_state._phrases import Translator
from silo_state.chat import _wording as wording
from silo_state.chat._call_detail import call_detail, plan_in, without_plan
from silo_state.chat._call_title import title_spans, whole_title
from silo_state.chat._content import content
from silo_state.chat._drawing import Drawing, OnLocation, note, worker_link
from silo_state.chat._folds import folded_text
from silo_state.chat._legible import in_pieces
from silo_state.chat._passages import markdown_paragraphs, prompt_paragraphs, thought_paragraphs
from silo_state.chat._values import Action, Paragraph, Span

__all__ = ["Drawing", "OnLocation", "content", "paragraphs", "turn_end"]

_LONGEST_NOTE = 500
# A longer notice would outweigh the answer around it, so it folds unless it is an error.
_LONGEST_OPEN_NOTICE = 200


def paragraphs(row: Row, drawing: Drawing) -> list[Paragraph]:
    """For any row but the text of the agent's messages, which streams."""
    match row:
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


def turn_end(turn: Turn, say: Translator) -> list[Paragraph]:
    found = []
    if turn.error:
        found.append(Paragraph("error", (Span(str(turn.error)),), gap=True))
    elif said := wording.ending(turn, say):
        found.append(note(said, gap=True))
    if answer := turn.text:  # It follows every answer, so it is quieter than a link.
        copy = Action(say("Copy as Markdown"), copies=answer)
        found.append(Paragraph("note", (Span(copy.label, ("dim",), copy),), gap=True))
    return found


def _prompt(row: Message, drawing: Drawing) -> list[Paragraph]:
    text = "\n".join(each.text for each in row.blocks if isinstance(each, TextBlock))
    found = prompt_paragraphs(text.lstrip("\n").rstrip(), drawing)
    for position, block in enumerate(row.blocks):
        if not isinstance(block, TextBlock):
            found += content(block, str(position), drawing)
    return found


def _thought(row: Message, drawing: Drawing) -> list[Paragraph]:
    found = [_row_heading(drawing, Span(drawing.say("Thinking"), ("dim",)))]
    if "" in drawing.opened:
        found += _indented(thought_paragraphs(row.text, drawing))
    return found


def _call(call: ToolCall, drawing: Drawing) -> list[Paragraph]:
    worker = drawing.snapshot.delegations.get(call.subagent_id or "")
    sign, word = wording.marked(wording.call_state(call, worker), drawing.say)
    found = [_row_heading(drawing, sign, *title_spans(call, drawing), *_unless_ticked(sign, word))]
    if "" in drawing.opened:
        found += _indented(list(in_pieces(_opened_call(call, drawing))))
    # Some agents put a worker's calls among their own.
    parent = call.parent_tool_call_id
    return _indented(found) if parent and parent not in drawing.snapshot.delegations else found


def _opened_call(call: ToolCall, drawing: Drawing) -> list[Paragraph]:
    if plan := plan_in(call):
        rest = call_detail(without_plan(plan, call), drawing)
        detail = markdown_paragraphs(plan, "plan", drawing) + rest
    else:
        detail = call_detail(call, drawing)
    whole = whole_title(call, drawing)
    if wording.one_line(whole) != whole:
        is_short = len(whole) <= _LONGEST_NOTE
        detail[:0] = (
            [note(whole)] if is_short else folded_text(whole, "title", drawing, is_literal=True)
        )
    worker_id = call.subagent_id or call.tool_call_id
    if drawing.snapshot.transcript_of(worker_id):
        detail += content(WorkerLink(subagent_id=worker_id), "worker", drawing)
    return detail or [note(drawing.say("No details."))]


def _indented(drawn: list[Paragraph]) -> list[Paragraph]:
    return [evolve(each, indent=each.indent + 1) for each in drawn]


def _unless_ticked(sign: Span, word: Span) -> tuple[Span, ...]:
    return () if sign.text == wording.TICK or not word.text else (Span("  "), word)


def _dispatch(row: Dispatch, drawing: Drawing) -> Paragraph:
    worker = drawing.snapshot.delegations.get(row.subagent_id)
    sign, word = wording.marked(wording.worker_state(worker) if worker else "unknown", drawing.say)
    kind = drawing.say("Resumed") if row.resumed else drawing.say("Worker")
    name = worker_link(row.subagent_id, drawing)
    if word.styles == ("blue",):  # It would read as part of the link.
        word = Span(word.text, ("dim",))
    return Paragraph(
        "row", (sign, Span(f" {kind} ", ("dim",)), name, *_unless_ticked(sign, word)), gap=True
    )


def _notice(row: Notice, drawing: Drawing) -> list[Paragraph]:
    if row.kind == "notice":
        text = ": ".join(filter(None, [row.title, row.description]))
        if row.severity == "error":
            return [Paragraph("error", (Span(text),), gap=True)]
        colour = "yellow" if row.severity == "warning" else "dim"
        if len(text) <= _LONGEST_OPEN_NOTICE:
            return [Paragraph("note", (Span(text, (colour,)),), gap=True)]
        line = _row_heading(drawing, Span(wording.one_line(text), (colour,)))
        return [line, *_indented([note(text)])] if "" in drawing.opened else [line]
    sign, word = wording.marked((row.status or "").replace("_", " "), drawing.say)
    title = drawing.say("Context compaction") if row.kind == "compaction" else row.title
    line = _row_heading(drawing, sign, Span(f" {title}"), *_unless_ticked(sign, word))
    detail = note(row.error or row.description or drawing.say("No details."))
    return [line, evolve(detail, indent=1)] if "" in drawing.opened else [line]


def _row_heading(drawing: Drawing, *spans: Span) -> Paragraph:
    is_open = "" in drawing.opened
    action = Action(
        drawing.say("Fold") if is_open else drawing.say("Open"), partial(drawing.toggle, "")
    )
    clickable = tuple(Span(each.text, each.styles, action) for each in spans)
    return Paragraph("row", clickable, gap=True, marker="▾" if is_open else "▸")
