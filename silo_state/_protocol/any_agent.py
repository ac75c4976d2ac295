"""Reading what agents say in much the same way, though each spells and nests it differently."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from silo_state._protocol.fields import Object
from silo_state._state.frozen import encodable

_LONGEST_KEY = 100
_LONGEST_JSON_STRING = 200_000
_PARENT_KEYS = ("parenttoolcallid", "parenttooluseid")
_MCP_KEYS = ("ismcptoolcall", "mcpservername", "servername", "serverid")
_TOOL_KEYS = ("tool", "toolcall")


@lru_cache(maxsize=1024)
def _plain(key: str) -> str:
    return re.sub("[^a-z0-9]", "", re.split("[/.]", key)[-1].lower())


def arguments(sent: object) -> Object:
    """An object, or the JSON text of one, with `example.com/Tool_name` spelled `toolname`."""
    if type(sent) is str and sent.startswith("{") and len(sent) <= _LONGEST_JSON_STRING:
        try:
            sent = json.loads(sent)
        except (ValueError, RecursionError):
            return {}
    if not isinstance(sent, dict):
        return {}
    return {_plain(str(key)[-_LONGEST_KEY:]): value for key, value in sent.items()}


def namespaces(meta: object) -> Iterator[Object]:
    """The `_meta` itself and each object in it, spelled as by `arguments`."""
    if isinstance(meta, dict):
        yield arguments(meta)
        yield from (arguments(each) for each in meta.values() if isinstance(each, dict))


def tool_name(meta: object) -> str | None:
    for each in namespaces(meta):
        tools = [arguments(each[key]) for key in _TOOL_KEYS if key in each]
        names = [each[key] for key in each if key.endswith("toolname") and "parent" not in key]
        for name in names + [tool.get("toolname") or tool.get("name") for tool in tools]:
            if name and type(name) is str:
                return name
    return None


def is_mcp_call(meta: object) -> bool:
    return any(each.get(key) for each in namespaces(meta) for key in _MCP_KEYS)


def parent_call(meta: object) -> str | None:
    """The tool call that started the worker which sent this."""
    named = (each.get(key) for each in namespaces(meta) for key in _PARENT_KEYS)
    return next((encodable(each) for each in named if each and type(each) is str), None)
