"""The agent's requests that only the user can answer: permissions and questions."""

from collections.abc import Iterable, Mapping

from silo_state._acp import dialects
from silo_state._acp.fields import Fields, Object
from silo_state._acp.secrets import of_answer
from silo_state._acp.updates.tools import tool_call
from silo_state._state.agent import ConfigChoice
from silo_state._state.events import Event, PermissionAsked, QuestionAsked, ToolCallReported
from silo_state._state.frozen import Json, dig, dig_text, encodable
from silo_state._state.ledger import WorkerId
from silo_state._state.requests import PermissionOption, PermissionRequest, Question, QuestionField

PERMISSION = "session/request_permission"
QUESTION = "elicitation/create"
COMPLETION = "elicitation/complete"
WITHDRAWAL = "$/cancel_request"
KEY_PREFIXES = {PERMISSION: "permission", QUESTION: "question"}

_BOUNDS = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
}
# The types of field that the protocol has, and what a value of each is read as.
_VALUES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (tuple,),
}


def kind_of(method: str) -> str | None:
    """`PERMISSION` or `QUESTION`, if the method is either or a vendor's form of either."""
    vendors = dialects.USER_REQUESTS.get(method)
    return vendors.method if vendors else method if method in KEY_PREFIXES else None


def asked(method: str, params: Fields, key: str, worker: WorkerId) -> list[Event]:
    """The request as events; none if the user would have no way to answer it."""
    told: list[Event] = []
    if vendors := dialects.USER_REQUESTS.get(method):
        told = vendors.decode(params, worker)
        method, params = vendors.method, Fields(vendors.params(params.raw), params.problems)
    event = (_permission if method == PERMISSION else _question)(params, key, worker)
    return [*told, event] if event else []


def why_unshowable(method: str, raw: Object, offer: Object, version: int) -> str | None:
    """Such a question gets an error, since any result would pass for the user's choice."""
    if kind_of(method) != QUESTION:
        return None
    vendors = dialects.USER_REQUESTS.get(method)
    params = Fields(vendors.params(raw) if vendors else raw, [])
    mode = params.text("mode") or "form"
    is_offered = vendors or dig(offer, "clientCapabilities", "elicitation", mode) is not None
    if mode not in ("form", "url") or not is_offered:
        return f"The client does not show questions in the mode {mode!r}."
    if mode == "url":
        return None if params.text("url") else "The question has no url."
    schema = params.child("requestedSchema")
    properties, required = schema.child("properties"), schema.json("required")
    fields = {name: properties.child(name) for name in properties.raw}
    for name in required if isinstance(required, tuple) else ():
        field = fields.get(str(name))
        if field is not None and not _is_known(field):
            return f"The required field {name!r} is of an unknown type."
        if field is None and version == 2:
            return f"The required field {name!r} is not in the form."
    if version == 2 and any(each.has("enum") and each.has("oneOf") for each in fields.values()):
        return "A field has both enum and oneOf."
    return None


def worded_for(method: str, result: Object) -> Object:
    vendors = dialects.USER_REQUESTS.get(method)
    return vendors.result(result) if vendors else result


def cancelled(method: str) -> Object:
    if kind_of(method) == PERMISSION:
        return worded_for(method, {"outcome": {"outcome": "cancelled"}})
    return worded_for(method, {"action": "cancel"})


def selected(option_id: str) -> Object:
    return {"outcome": {"outcome": "selected", "optionId": option_id}}


def chosen(method: str, response: Object, options: Iterable[PermissionOption]) -> str | None:
    """The id of the option that a response selects, as far as a journal can tell."""
    if method == PERMISSION:
        return dig_text(response, "result", "outcome", "optionId")
    kept = of_answer(response).get("result")
    for option in options:
        result = worded_for(method, selected(option.option_id))
        if kept and of_answer({"result": result})["result"] == kept:
            return option.option_id
    return None


def answered(question: Question, answers: Mapping[str, object] | None) -> Object:
    if answers is None:
        return {"action": "decline"}
    return {"action": "accept"} | ({"content": dict(answers)} if question.mode == "form" else {})


def _permission(params: Fields, key: str, worker: WorkerId) -> Event | None:
    options = tuple(
        PermissionOption(
            option_id=name,
            name=each.text("name") or name,
            kind=each.text("kind") or "",
            meta=each.meta(),
        )
        for each in params.children("options") or ()
        if (name := each.required_text("optionId")) is not None
    )
    if not options:
        return None
    subject = params.child("subject")
    call = subject.child("toolCall") if subject.raw else params.child("toolCall")
    if subject.text("type") == "command" and subject.has("toolCallId"):
        call = Fields({"toolCallId": subject.raw["toolCallId"]}, params.problems)
    reports = tool_call(call, worker) if call.raw else []
    report = next((each for each in reports if isinstance(each, ToolCallReported)), None)
    details = dict.fromkeys(filter(None, [params.text("description"), subject.text("command")]))
    request = PermissionRequest(
        key=key,
        title=params.text("title") or call.text("title") or "",
        description="\n\n".join(details) or None,
        options=options,
        meta=params.meta(),
        subagent_id=worker,
        cwd=subject.text("cwd"),
    )
    return PermissionAsked(request, report)


def _question(params: Fields, key: str, worker: WorkerId) -> Event | None:
    mode, url = params.text("mode") or "form", params.text("url")
    if mode != "form" and not (mode == "url" and url):
        return None
    schema = params.child("requestedSchema")
    properties, required = schema.child("properties"), schema.json("required")
    question = Question(
        key=key,
        message=params.text("message") or "",
        mode=mode,
        fields=tuple(
            _field(encodable(name), properties.child(name), required)
            for name in properties.raw
            if _is_known(properties.child(name))
        ),
        url=url,
        tool_call_id=params.text("toolCallId"),
        subagent_id=worker,
        elicitation_id=params.text("elicitationId"),
    )
    return QuestionAsked(question)


def _is_known(schema: Fields) -> bool:
    kind = schema.text("type") or "string"
    if kind == "array":
        return schema.child("items").text("type") in (None, "string")
    return kind in _VALUES


def _field(name: str, schema: Fields, required: object) -> QuestionField:
    kind = schema.text("type") or "string"
    lowest, highest = _BOUNDS.get(kind, ("minimum", "maximum"))
    options = _choices(schema.child("items") if kind == "array" else schema)
    default = schema.json("default")
    return QuestionField(
        name=name,
        type=kind,
        title=schema.text("title") or name,
        description=schema.text("description"),
        required=isinstance(required, tuple) and name in required,
        default=default if _fits(default, kind, options) else None,
        options=options,
        minimum=schema.number(lowest),
        maximum=schema.number(highest),
        pattern=schema.text("pattern"),
        format=schema.text("format"),
        secret=dialects.is_secret(schema.raw),
    )


def _fits(value: Json, kind: str, options: tuple[ConfigChoice, ...]) -> bool:
    allowed = [each.value for each in options]
    chosen = value if isinstance(value, tuple) else (value,)
    return type(value) in _VALUES[kind] and all(not allowed or each in allowed for each in chosen)


def _choices(schema: Fields) -> tuple[ConfigChoice, ...]:
    plain = schema.json("enum")
    if isinstance(plain, tuple):
        return tuple(ConfigChoice(value=each, name=each) for each in plain if isinstance(each, str))
    return tuple(
        ConfigChoice(
            value=value, name=each.text("title") or value, description=each.text("description")
        )
        for each in schema.children("oneOf") or schema.children("anyOf") or ()
        if (value := each.required_text("const")) is not None
    )
