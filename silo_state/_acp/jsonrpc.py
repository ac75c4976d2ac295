"""JSON-RPC: its envelope, and parsing. Bad input costs no more than the message that it is in."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from silo_state._acp.fields import Fields, Object, given
from silo_state._state.errors import INTERNAL_ERROR, REQUEST_CANCELLED, Failure
from silo_state._state.frozen import dig_text, encodable
from silo_state._state.reports import WireMessage

RequestId: TypeAlias = str | int | float | None


def request(request_id: RequestId, method: str, params: Object) -> Object:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def notification(method: str, params: object) -> Object:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def success(request_id: RequestId, result: object) -> Object:
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def refusal(request_id: RequestId, code: int, message: str, data: object = None) -> Object:
    error = given(code=code, message=message, data=data)
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def cancelled(request_id: RequestId) -> Object:
    return refusal(request_id, REQUEST_CANCELLED, "Request cancelled")


def kind_of(message: Any) -> str | None:
    """`request`, `notification` or `response`; `None` for other JSON, such as a structured log."""
    if type(message) is not dict:
        return None
    request_id = message.get("id")
    if request_id is not None and type(request_id) not in (str, int, float):
        return None
    method = message.get("method")
    if type(method) is str and ("jsonrpc" in message or "params" in message):
        return "request" if "id" in message else "notification"
    if method is None and "id" in message and ("jsonrpc" in message or "result" in message):
        return "response"
    return None


def as_value(sender: str, message: Object, request: Object) -> WireMessage:
    params = request.get("params")
    return WireMessage(
        sender=sender,
        method=encodable(request["method"]),
        params=params if type(params) is dict else {},
        result=message.get("result"),
        error=failure_in(Fields(message, [])),
    )


def failure_in(holder: Fields) -> Failure | None:
    """The `error` of a response, or of a state that ended in one."""
    if holder.raw.get("error") is None:
        return None
    if type(holder.raw["error"]) is str:
        return Failure(code=INTERNAL_ERROR, message=holder.text("error") or "")
    error = holder.child("error")
    code, data = error.integer("code"), error.raw.get("data")
    return Failure(
        code=INTERNAL_ERROR if code is None else code,
        message=error.text("message") or "The agent gave no reason.",
        detail=dig_text(data, "details") or dig_text(data, "message") or dig_text(data),
        data=error.json("data"),
    )


_LONGEST_INTEGER = 400
_EXCERPT_LENGTH = 200
_MOST_RUN_TOGETHER = 10_000

_DECODER = json.JSONDecoder()

# White space, a byte-order mark, or what a shell's start-up files print: titles and colours.
_NOISE = re.compile(
    r"(?:[\s\ufeff]+|\x1b\][^\x07\x1b]*+(?:\x07|\x1b\\)"
    r"|\x1b\[[0-?]*+[ -/]*+[@-~]|\x1b[ -/]*+[0-~])*+"
)
# A key, a scalar or an opening bracket, with what leads up to it. A string is passed in one step.
_VALUE = (
    rf"[\s,:\]}}]*+{_NOISE.pattern}"
    r'(?:[\[{]|"[^"\\]*+(?:\\.[^"\\]*+)*+"|[^\s,:\[\]{}"]++)'
)
_MEMBER = r'\s*"(?:jsonrpc|id|method)"\s*:\s*(?:"[^"\\\x00-\x1f]*"|0|-?[1-9]\d*)\s*'
_HEAD = rf'\{{((?:{_MEMBER},)*)\s*"(params|result|error)"'
_TAIL = rf"((?:,{_MEMBER})+)\}}\s*$"


class Unreadable:
    """What is left of a message that could not be parsed: enough to fail or answer it."""

    def __init__(self, envelope: Object) -> None:
        self.envelope = envelope


def parse_plain(text: str, nesting: int, most_values: int) -> Object | None:
    """The object that `text` is, if it has nothing around it and needs no repair."""
    if text[:1] != "{" or (len(text) > most_values and has_more_values(text, most_values)):
        return None
    try:
        message, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return None
    if end < len(text) or (_may_nest_beyond(text, nesting) and _too_deep(message, nesting)):
        return None
    return message  # type: ignore[no-any-return]


def parse(text: str, nesting: int, most_values: int, problems: list[str]) -> list[Any]:
    """The values in `text`, with a batch taken apart."""
    values: list[Any] = []
    position = _skip_noise(text, 0)
    if has_more_values(text, most_values):
        problems.append(f"Dropped a message of too many values; Limits.values is {most_values:,}.")
        return [*_salvage(text[position:])]
    for _ in range(_MOST_RUN_TOGETHER):
        if position == len(text):
            break
        try:
            value, end = _scan_container(text, position, problems)
        except (ValueError, RecursionError) as error:
            too_deep = isinstance(error, RecursionError)
            cause = f"nests deeper than {nesting} levels" if too_deep else "is not JSON-RPC"
            problems.append(f"Skipped input that {cause}: {excerpt(text[position:])}")
            return values + _salvage(text[position:])
        if _may_nest_beyond(text[position:end], nesting):
            _prune(value, nesting, problems)
        values += value if type(value) is list and value else [value]
        position = _skip_noise(text, end)
    if position < len(text):
        problems.append(f"Skipped the rest of a line after {_MOST_RUN_TOGETHER:,} JSON texts.")
    return values


def parse_line(text: str, nesting: int) -> Any:
    """The one value in a recording's line, under the same limits as a message."""
    try:
        try:
            value = json.loads(text)
        except ValueError:
            value = _lenient_decoder([]).decode(text)
    except RecursionError:
        return {}
    if isinstance(value, dict | list) and _may_nest_beyond(text, nesting):
        _prune(value, nesting, [])
    return value


def has_more_values(text: str, most: int) -> bool:
    """Builds nothing, and stops at the first value too many."""
    return len(text) > most and re.match(f"(?:{_VALUE}){{{most + 1}}}+", text) is not None


def _may_nest_beyond(text: str, nesting: int) -> bool:
    shortest_level = 2 if "[" in text else 4  # As `[]`, and less than `{"":}`.
    return len(text) > shortest_level * nesting and text.count("{") + text.count("[") > nesting


def _prune(value: Any, nesting: int, problems: list[str]) -> None:
    """Replace with null whatever lies more than `nesting` levels deep."""
    too_deep = _too_deep(value, nesting)
    for container, key in too_deep:
        container[key] = None
    if too_deep:
        problems.append(f"Ignored the part of a message that nests deeper than {nesting} levels.")


def _too_deep(value: Any, nesting: int) -> list[tuple[Any, Any]]:
    level = [value]
    for _ in range(nesting - 1):
        level = [
            item
            for each in level
            for item in (each.values() if type(each) is dict else each)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            break
    return [
        (each, key)
        for each in level
        for key, item in (each.items() if type(each) is dict else enumerate(each))
        if type(item) is dict or type(item) is list
    ]


def serialise(message: object) -> bytes:
    """ASCII, so that a lone surrogate in an id goes back as it came."""
    return _ENCODER.encode(message).encode()


def skipped(what: str, message: object) -> str:
    return f"Skipped {what}: {excerpt(serialise(message).decode())}"


def excerpt(text: str) -> str:
    shown = text[:_EXCERPT_LENGTH].strip().encode(errors="replace").decode()
    return shown + "…" if len(text) > _EXCERPT_LENGTH else shown


def as_object(value: object) -> Object:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not a JSON type")


_ENCODER = json.JSONEncoder(separators=(",", ":"), default=as_object)


def _skip_noise(text: str, position: int) -> int:
    if position == len(text) or text[position] == "{":
        return position
    noise = _NOISE.match(text, position)
    return noise.end() if noise else position


def _scan_container(text: str, position: int, problems: list[str]) -> tuple[Any, int]:
    if text[position] not in "{[":
        raise ValueError("neither an object nor a batch")
    try:
        return _DECODER.raw_decode(text, position)
    except json.JSONDecodeError:
        raise
    except ValueError:
        return _lenient_decoder(problems).raw_decode(text, position)


def _lenient_decoder(problems: list[str]) -> json.JSONDecoder:
    """For an integer of thousands of digits, which Python refuses to convert."""

    def parse_integer(digits: str) -> int | None:
        if len(digits) <= _LONGEST_INTEGER:
            return int(digits)
        problems.append(f"Ignored an integer of {len(digits)} digits.")
        return None

    return json.JSONDecoder(parse_int=parse_integer)


def _salvage(text: str) -> list[Unreadable]:
    """Find the id and method at either end of a broken message, so that nobody waits for it."""
    head = re.match(_HEAD, text[:_EXCERPT_LENGTH])
    if head is None:
        return []
    tail = re.search(_TAIL, text[-_EXCERPT_LENGTH:])
    members = f'{head[1]}"{head[2]}":null{tail[1] if tail else ""}'
    try:
        envelope = json.loads(f"{{{members}}}")
    except ValueError:
        return []
    return [Unreadable(envelope)] if "id" in envelope else []
