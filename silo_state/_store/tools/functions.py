"""An app's function as a tool: its description, its arguments and its result."""

import inspect
import re
from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from silo_state._acp.commands import prompt_blocks
from silo_state._acp.fields import Object, given
from silo_state._acp.jsonrpc import as_object
from silo_state._state.errors import UsageError
from silo_state._state.frozen import encodable
from silo_state._state.rows import Block

try:
    import msgspec
except ImportError as error:
    raise UsageError("Tools need msgspec: pip install 'silo-state[tools]'") from error


class Tool:
    def __init__(self, function: Callable[..., object]) -> None:
        self.name: str = getattr(function, "__name__", "")
        self._function = function
        try:
            if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", self.name):
                raise TypeError("It must be a function with a name of ASCII letters, as from def.")
            if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
                raise TypeError("It is async; return a concurrent.futures.Future instead.")
            if inspect.isgeneratorfunction(function):
                raise TypeError("It is a generator; return a list instead.")
            self._parameters = inspect.signature(function).parameters.values()
            self._arguments = _struct_of(function, self._parameters)
            schema = _schema_of(self._arguments)
        except Exception as error:  # An annotation in quotes may raise anything.
            raise UsageError(f"{self.name or repr(function)} cannot be a tool. {error}") from error
        about = inspect.getdoc(function)
        self.listing = given(name=self.name, description=about, inputSchema=schema)

    def call(self, arguments: Object) -> object:
        checked = msgspec.structs.asdict(msgspec.convert(arguments, self._arguments))
        unnamed = [checked.pop(p.name) for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        return self._function(*unnamed, **checked)


def described(functions: Iterable[Callable[..., object]]) -> dict[str, Tool]:
    if not isinstance(functions, Iterable):
        raise UsageError("Give the tools as a list, such as tools=[plot].")
    tools: dict[str, Tool] = {}
    for tool in map(Tool, functions):
        if tools.setdefault(tool.name, tool) is not tool:
            raise UsageError(f"Two tools are named {tool.name!r}.")
    return tools


def result_of(value: object) -> Object:
    if isinstance(value, str):
        return {"content": [{"type": "text", "text": encodable(value)}]}
    items = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(each, Block) for each in items):
        return {"content": prompt_blocks([b for i in items for b in _blocks_of(i)])}
    text = msgspec.json.encode(value, enc_hook=as_object).decode()
    # The older version of MCP takes nothing but an object there.
    structured = msgspec.json.decode(text) if text.startswith("{") else None
    return result_of(text) | given(structuredContent=structured)


def failure(cause: str) -> Object:
    return result_of(cause) | {"isError": True}


def _blocks_of(item: object) -> Any:
    return [item] if isinstance(item, Block) else result_of(item)["content"]


def _struct_of(
    function: Callable[..., object], parameters: Iterable[inspect.Parameter]
) -> type[msgspec.Struct]:
    # Only the parameters' types are looked up: the result's may be imported for a checker alone.
    written = SimpleNamespace(__annotations__={each.name: each.annotation for each in parameters})
    names = getattr(inspect.unwrap(function), "__globals__", {})
    types = get_type_hints(written, names, include_extras=True)
    fields = []
    for each in parameters:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            raise TypeError(f"Name each parameter, in place of {each}.")
        if each.annotation is each.empty:
            raise TypeError(f"Give its parameter {each.name!r} a type.")
        default = msgspec.NODEFAULT if each.default is each.empty else each.default
        if type(default).__hash__ is None:  # msgspec refuses a default that can be changed.
            default = msgspec.field(default_factory=partial(copy, default))
        fields.append((each.name, types[each.name], default))
    return msgspec.defstruct("_Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def _schema_of(arguments: type[msgspec.Struct]) -> Object:
    """MCP wants the object itself at the top, where msgspec puts a reference to it."""
    definitions = msgspec.json.schema(arguments)["$defs"]
    schema: Object = definitions.pop(arguments.__name__)
    del schema["title"]
    return schema | ({"$defs": definitions} if definitions else {})
