"""Making data safe to share: read-only JSON, and text that can be encoded."""

from collections.abc import Mapping, Sequence
from math import isfinite
from types import NoneType, UnionType
from typing import Any, NoReturn, TypeAlias, get_args, get_origin

from typing_extensions import override

from silo_state._state.persistent import Catalog, Series, to_catalog, to_series
from silo_state._state.value import IS_JSON, Value

Json: TypeAlias = "bool | int | float | str | tuple[Json, ...] | Mapping[str, Json] | None"
"""Read-only JSON. An array is a tuple, and changing an object raises `TypeError`."""

_CONTAINERS: tuple[object, ...] = (Json, Any, tuple, Sequence, Mapping)


class FrozenDict(dict[str, Json]):
    """A JSON object that refuses changes. It is a `dict` so that `json.dumps` takes it."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A snapshot's JSON is read-only; copy it with dict() to change it.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    @override
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


NO_JSON: Mapping[str, Json] = FrozenDict()
_READ_ONLY = frozenset({NoneType, bool, int, FrozenDict})


def encodable(text: str) -> str:
    """Join surrogate pairs and turn lone surrogates into U+FFFD."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text


def freeze(value: Any) -> Any:
    """A read-only copy of JSON. Whatever is not JSON stays as it is."""
    kind = type(value)
    if kind in _READ_ONLY:
        return value
    if kind is dict:
        return _freeze_object(value)
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, (list, tuple)):
        return tuple(map(freeze, value))
    if isinstance(value, float):
        # JSON has no other numbers, and NaN would make a snapshot unequal to itself.
        return value if isfinite(value) else None
    return _freeze_object(value) if isinstance(value, Mapping) else value


def _freeze_object(members: Mapping[Any, Any]) -> FrozenDict:
    """Most keys and members are ASCII text or numbers, which need no visit."""
    copy = FrozenDict(members)
    for key, member in members.items():
        if type(key) is not str or not key.isascii():
            return FrozenDict(zip(map(freeze, members), map(freeze, members.values()), strict=True))
        kind = type(member)
        if kind is dict:
            dict.__setitem__(copy, key, _freeze_object(member))
        elif not (member.isascii() if kind is str else kind in _READ_ONLY):
            dict.__setitem__(copy, key, freeze(member))
    return copy


def freezing(cls: type, fields: list[Any]) -> list[Any]:
    """A `field_transformer` that gives each field for a container a converter to read-only."""
    return [each if each.converter else _read_only(each) for each in fields]


def _read_only(field: Any) -> Any:
    if (get_origin(field.type) or field.type) not in _CONTAINERS:
        return field
    if isinstance(field.default, Series | Catalog):
        return field.evolve(converter=to_series if type(field.default) is Series else to_catalog)
    if _lists_values(field.type):
        return field.evolve(converter=_as_tuple)
    return field.evolve(converter=freeze, metadata={IS_JSON: True})


def _lists_values(hint: object) -> bool:
    if get_origin(hint) not in (tuple, Sequence):
        return False
    item = get_args(hint)[0]
    kinds = get_args(item) if isinstance(item, UnionType) else (item,)
    return all(isinstance(each, type) and issubclass(each, Value) for each in kinds)


def _as_tuple(values: object) -> object:
    return tuple(values) if isinstance(values, list) else values


def merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> Mapping[str, Any]:
    """`new` laid over `old`, two levels deep, as vendors keep their data under one key.

    It is as read-only as its two parts are.
    """
    both = dict(old)
    for key, value in new.items():
        known: Any = both.get(key)
        are_objects = isinstance(known, dict) and isinstance(value, dict)
        both[key] = FrozenDict({**known, **value}) if are_objects else value
    return FrozenDict(both)


def dig(value: Any, *path: str) -> Any:
    """Follow `path` through a vendor's data, where an odd shape just means absent."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def dig_text(value: Any, *path: str) -> str | None:
    value = dig(value, *path)
    return encodable(value) if type(value) is str else None
