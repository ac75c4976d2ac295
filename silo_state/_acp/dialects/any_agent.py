"""Reading what agents say in much the same way, though each spells and nests it differently."""

import json
import re
from functools import lru_cache

from silo_state._acp.fields import Object
from silo_state._state.frozen import dig_text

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
    return {_plain(key[-_LONGEST_KEY:]): value for key, value in sent.items()}


def namespaces(meta: object) -> list[Object]:
    """The `_meta` itself and each object in it, spelled as by `arguments`."""
    if not meta or not isinstance(meta, dict):
        return []
    return [arguments(each) for each in (meta, *meta.values()) if isinstance(each, dict)]


def tool_name(metas: list[Object]) -> str | None:
    for each in metas:
        for key, value in each.items():
            if key in _TOOL_KEYS:
                tool = arguments(value)
                value = tool.get("toolname") or tool.get("name")
            elif not key.endswith("toolname") or "parent" in key:
                continue
            if value and type(value) is str:
                return value
    return None


def is_mcp_call(metas: list[Object]) -> bool:
    return any(each[key] for each in metas for key in each.keys() & _MCP_KEYS)


def parent_call(metas: list[Object]) -> str | None:
    """The tool call that started the worker which sent this."""
    for each in metas:
        for key in _PARENT_KEYS:
            if key in each and (parent := dig_text(each, key)):
                return parent
    return None
