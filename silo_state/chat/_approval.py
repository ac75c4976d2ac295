"""What a permission or a question puts before the user, in a panel or at a terminal."""

from collections.abc import Callable

from attrs import evolve

from silo_state import PermissionRequest, QuestionField, Snapshot
from silo_state._phrases import ENGLISH, Translator
from silo_state.chat._call_detail import call_detail, plan_in, without_plan
from silo_state.chat._drawing import Drawing
from silo_state.chat._legible import in_pieces, legible, legible_text, literal_text
from silo_state.chat._values import Card, Paragraph, Span


def plan_of(request: PermissionRequest, snapshot: Snapshot) -> str:
    """The Markdown of the plan that it asks about, if it asks about one."""
    if request.tool_call and (plan := plan_in(request.tool_call)):
        return plan
    return (request.description or "") if request.description == snapshot.plan_text else ""


def detail_of(
    request: PermissionRequest, drawing: Drawing, draw_plan: Callable[[str], list[Paragraph]]
) -> list[Paragraph]:
    plan, call = plan_of(request, drawing.snapshot), request.tool_call
    if not plan:
        return legible(call_detail(call, drawing), drawing.say) if call else []
    rest = call_detail(without_plan(plan, call), drawing) if call else []
    return legible([*draw_plan(plan), *rest], drawing.say)


def description_of(
    request: PermissionRequest, snapshot: Snapshot, say: Translator = ENGLISH
) -> str:
    """Nothing if it is the plan, which is among the details."""
    description = request.description or ""
    return "" if description == plan_of(request, snapshot) else literal_text(description, say)


def legible_field(field: QuestionField, say: Translator) -> QuestionField:
    """Only what is shown changes. Names and values go back to the agent as they came."""
    options = tuple(
        evolve(
            each,
            name=legible_text(each.name or each.value, say),
            description=each.description and legible_text(each.description, say),
        )
        for each in field.options
    )
    return evolve(
        field,
        title=legible_text(field.title or field.name, say),
        description=field.description and legible_text(field.description, say),
        options=options,
    )


def body_of(card: Card) -> tuple[Paragraph, ...]:
    """Its text and its detail as a panel draws them, a paragraph for each line."""
    said = [Paragraph(spans=(Span(line),)) for line in card.text.splitlines()]
    first = [evolve(each, gap=bool(said)) for each in card.detail[:1]]
    return tuple(in_pieces([*said, *first, *card.detail[1:]]))
