"""Public values as plain data, and back. The classes' own fields and their types drive both."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from math import isfinite
from types import UnionType
from typing import Any, Union, get_args, get_origin

import attrs

from silo_state._state.agent import ConfigOption
from silo_state._state.errors import UsageError
from silo_state._state.frozen import Json, freeze
from silo_state._state.persistent import Rope, Series
from silo_state._state.rows import Block, Message
from silo_state._state.snapshot import Snapshot, without_secrets
from silo_state._state.value import public_fields

_TAG = "$type"


class _State:
    """The type of an extension's state. Nothing says what it holds, so its JSON has to."""


def to_json(value: object) -> Any:
    """Turn a value or a change into plain data for `json.dumps`, or a sequence into a list.

    A snapshot's secrets are hidden. Any thread may call this. It raises `UsageError` for anything
    else, and for an extension's state that is not like JSON.

    That state may hold tuples and this library's values, and its keys must be strings. A tuple
    becomes `{"$type": "tuple", "items": […]}`, and a dictionary that has a `$type` of its own
    becomes `{"$type": "dict", "items": {…}}`.
    """
    if isinstance(value, tuple | list | Series):
        return [to_json(each) for each in value]
    name = type(value).__name__
    if _classes().get(name) is not type(value):
        raise UsageError(f"to_json takes silo_state's values and changes, not {name}.")
    return _write(without_secrets(value) if type(value) is Snapshot else value, name)


def from_json(data: object) -> Any:
    """Return the value for which `to_json` gave `data`. A list gives a tuple.

    An unknown field is ignored, and a missing one gets its default. Any thread may call this. It
    raises a `UsageError` that names the place if `data` has the wrong shape or an unknown type.
    """
    if isinstance(data, list):
        return tuple(map(from_json, data))
    return _read_value(data, "data")


@cache
def _classes() -> dict[str, Any]:
    """The public ones. Some live in the parts above this one, so they are found by their names."""
    public = vars(import_module("silo_state")).items()
    return {name: each for name, each in public if isinstance(each, type) and attrs.has(each)}


@cache
def _fields(cls: Any) -> dict[str, tuple[str, Any]]:
    """For each of the constructor's arguments, the attribute that holds it and its type."""
    fields = {each.alias: (each.name, each.type) for each in public_fields(cls)}
    if cls is Message:  # Its blocks include its text.
        fields["blocks"] = "blocks", Sequence[Block]
        del fields["text"]
    elif cls is ConfigOption:  # One of an unknown type may have any value.
        fields["current_value"] = "current_value", Json
    elif cls is Snapshot:
        fields["extensions"] = "extensions", Mapping[str, _State]
    return fields


def _write(value: Any, path: str, is_state: bool = False) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and isfinite(value):
        return value
    if isinstance(value, Rope):
        return str(value)
    if isinstance(value, tuple | list | Series):
        items = [_write(each, f"{path}[{index}]", is_state) for index, each in enumerate(value)]
        return {_TAG: "tuple", "items": items} if is_state and isinstance(value, tuple) else items
    if isinstance(value, Mapping):
        entries = _write_entries(value, path, is_state)
        return {_TAG: "dict", "items": entries} if is_state and _TAG in value else entries
    cls: type = type(value)
    if _classes().get(cls.__name__) is not cls:
        raise UsageError(f"{path} is {value!r:.80}, which is neither JSON nor a silo_state value.")
    data: dict[str, Any] = {_TAG: cls.__name__}
    for key, (name, hint) in _fields(cls).items():
        if _State in get_args(hint):
            data[key] = _write_entries(getattr(value, name), f"{path}.{key}", is_state=True)
        else:
            data[key] = _write(getattr(value, name), f"{path}.{key}")
    return data


def _write_entries(entries: Mapping[Any, Any], path: str, is_state: bool) -> dict[str, Any]:
    for key in entries:
        if not isinstance(key, str):
            raise UsageError(f"{path} has the key {key!r:.80}, but JSON's keys are strings.")
    return {key: _write(each, f"{path}[{key!r}]", is_state) for key, each in entries.items()}


def _read_value(data: object, path: str) -> Any:
    if not isinstance(data, dict) or _TAG not in data:
        raise UsageError(f'{path} should be an object with a "{_TAG}", not {data!r:.80}.')
    cls = _classes().get(str(data[_TAG]))
    if cls is None:
        raise UsageError(f"{path} has the unknown type {data[_TAG]!r:.80}.")
    arguments = {
        key: _read(data[key], hint, f"{path}.{key}")
        for key, (_, hint) in _fields(cls).items()
        if key in data
    }
    try:
        return cls(**arguments)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{path} is not a whole {cls.__name__}: {error}") from error


def _read(data: Any, hint: Any, path: str) -> Any:
    if hint in (Json, Any):  # The agent's own JSON, in which nothing is a tag.
        return freeze(data)
    if hint is _State:
        return _read_state(data, path)
    options = get_args(hint) if get_origin(hint) in (UnionType, Union) else (hint,)
    for option in options:
        kind, inner = str if option is Rope else get_origin(option) or option, get_args(option)
        if not inner and (type(data) is kind or (kind is float and type(data) is int)):
            return data
        if inner and isinstance(data, dict) and issubclass(kind, Mapping):
            return {key: _read(each, inner[-1], f"{path}[{key!r}]") for key, each in data.items()}
        if inner and isinstance(data, list) and issubclass(kind, Sequence):
            return tuple(_read(each, inner[0], f"{path}[{at}]") for at, each in enumerate(data))
        if attrs.has(kind) and isinstance(data, dict) and data.get(_TAG) == kind.__name__:
            return _read_value(data, path)
    names = " or ".join(map(_name_of, options))
    raise UsageError(f"{path} should be {names}, not {data!r:.80}.")


def _name_of(hint: Any) -> str:
    kind = get_origin(hint) or hint
    if kind in (str, Rope):
        return "a string"
    if get_args(hint):
        return "an object" if issubclass(kind, Mapping) else "a list"
    return "null" if kind is type(None) else str(kind.__name__)


def _read_state(data: Any, path: str) -> Any:
    if isinstance(data, list):
        return list(_read(data, Sequence[_State], path))
    if not isinstance(data, dict):
        return data
    if _TAG not in data:
        return _read(data, Mapping[str, _State], path)
    if data[_TAG] in ("tuple", "dict"):
        hint = Sequence[_State] if data[_TAG] == "tuple" else Mapping[str, _State]
        return _read(data.get("items"), hint, f"{path}.items")
    return _read_value(data, path)
