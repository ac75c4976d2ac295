"""The JSON-RPC envelope."""

from typing import Any, TypeAlias

from silo_state._protocol.fields import Fields, Object, dig_text, given
from silo_state._state.failure import INTERNAL_ERROR, REQUEST_CANCELLED, Failure
from silo_state._state.frozen import encodable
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
