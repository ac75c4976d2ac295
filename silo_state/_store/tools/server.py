"""An MCP server of tools, with no I/O. It speaks with a handshake, and without as from 2026."""

from collections.abc import Mapping

from attrs import frozen

from silo_state._acp.fields import Object, given
from silo_state._state.errors import INVALID_PARAMS, METHOD_NOT_FOUND
from silo_state._state.frozen import dig, dig_text
from silo_state._store.tools.functions import Tool
from silo_state._version import VERSION

STATELESS = "2026-07-28"
# What a server of tools says is the same in each of these.
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

_UNSUPPORTED_VERSION = -32022
_META = "io.modelcontextprotocol/"
_OFFER: Object = {"capabilities": {"tools": {}}}
_INFO = {"name": "silo_state", "version": VERSION}


@frozen
class Call:
    """A request that only the app can answer."""

    tool: Tool
    arguments: Object
    is_stateless: bool

    def outcome(self, result: Object) -> Object:
        return _success(result, self.is_stateless)


class Server:
    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.was_asked = False
        self._tools = tools

    def answer(self, method: str, params: object, version: str | None) -> Object | Call:
        """Give a `result`, an `error` or the call to make. `version` is what the carrier says."""
        named = version_in(params)
        is_stateless = bool(named) or version == STATELESS or method == "server/discover"
        if version not in (None, STATELESS, *WITH_HANDSHAKE) or named not in (None, STATELESS):
            versions = {"supported": [STATELESS, *WITH_HANDSHAKE], "requested": named or version}
            return refusal(_UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
        abilities = dig(params, "_meta", f"{_META}clientCapabilities")
        if is_stateless and not (named and isinstance(abilities, dict)):
            return refusal(INVALID_PARAMS, "_meta needs protocolVersion and clientCapabilities.")

        uncached = {"ttlMs": 0, "cacheScope": "private"} if is_stateless else {}
        result: Object
        match method:
            case "server/discover":
                result = _OFFER | uncached | {"supportedVersions": [STATELESS, *WITH_HANDSHAKE]}
            case "initialize" if not is_stateless:
                wanted = dig_text(params, "protocolVersion")
                agreed = wanted if wanted in WITH_HANDSHAKE else WITH_HANDSHAKE[0]
                result = _OFFER | {"protocolVersion": agreed, "serverInfo": _INFO}
            case "ping" if not is_stateless:
                result = {}
            case "tools/list":
                self.was_asked = True
                result = uncached | {"tools": [each.listing for each in self._tools.values()]}
            case "tools/call":
                self.was_asked = True
                return self._call(dig_text(params, "name"), dig(params, "arguments"), is_stateless)
            case _:
                return refusal(METHOD_NOT_FOUND, "Method not found")
        return _success(result, is_stateless)

    def _call(self, name: str | None, arguments: object, is_stateless: bool) -> Object | Call:
        if name is None or name not in self._tools:
            return refusal(INVALID_PARAMS, f"The tools are {', '.join(self._tools)}; not {name!r}.")
        if not isinstance(arguments, dict | None):
            return refusal(INVALID_PARAMS, "A tool's arguments are an object.")
        return Call(self._tools[name], arguments or {}, is_stateless)


def version_in(params: object) -> str | None:
    return dig_text(params, "_meta", f"{_META}protocolVersion")


def refusal(code: int, message: str, data: object = None) -> Object:
    return {"error": given(code=code, message=message, data=data)}


def _success(result: Object, is_stateless: bool) -> Object:
    marks = {"resultType": "complete", "_meta": {f"{_META}serverInfo": _INFO}}
    return {"result": result | marks if is_stateless else result}
