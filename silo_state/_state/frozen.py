"""Making data safe to share: read-only JSON, and text that can be encoded."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any, NoReturn, TypeAlias, get_origin

from typing_extensions import override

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
    if isinstance(value, str):
        return value if value.isascii() else encodable(value)
    if value is None or isinstance(value, (FrozenDict, int)):
        return value
    if isinstance(value, (list, tuple)):
        return tuple(map(freeze, value))
    if isinstance(value, (dict, Mapping)):
        return FrozenDict({freeze(key): freeze(item) for key, item in value.items()})
    if isinstance(value, float) and not isfinite(value):
        return None  # JSON has no such number, and NaN would make a snapshot unequal to itself.
    return value


def freezing(cls: type, fields: list[Any]) -> list[Any]:
    """A `field_transformer` that makes `freeze` the converter of each field for a container."""
    return [
        each.evolve(converter=freeze)
        if not each.converter and (get_origin(each.type) or each.type) in _CONTAINERS
        else each
        for each in fields
    ]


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
