"""Making values safe to share: frozen JSON, encodable text and cheap copies."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import isfinite
from operator import attrgetter
from typing import Any, NoReturn, TypeAlias, TypeVar, cast, get_origin

from attrs import fields
from typing_extensions import override

Json: TypeAlias = "bool | int | float | str | tuple[Json, ...] | Mapping[str, Json] | None"
"""Read-only JSON. An array is a tuple, and changing an object raises `TypeError`."""

T = TypeVar("T")

_CONTAINERS: tuple[object, ...] = (Json, Any, tuple, Sequence, Mapping)

_allocate = object.__new__
_assign = object.__setattr__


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


class Value:
    """What attrs would compile for each class, which slows the import, written once."""

    __slots__ = ()

    @override
    def __eq__(self, other: object) -> bool:
        kind: Any = type(self)
        compared = _compared(kind)
        return compared(self) == compared(other) if type(other) is kind else NotImplemented

    @override
    def __hash__(self) -> int:
        kind: Any = type(self)
        return hash(_compared(kind)(self))

    @override
    def __repr__(self) -> str:
        shown = (each.name for each in fields(cast("Any", type(self))) if each.repr)
        parts = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"{type(self).__name__}({parts})"


@cache
def _compared(cls: Any) -> Callable[[object], tuple[object, ...]]:
    return attrgetter("__class__", *(each.name for each in fields(cls) if each.eq))


def encodable(text: str) -> str:
    """Join surrogate pairs and turn lone surrogates into U+FFFD."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text


def freeze(value: Any) -> Json:
    """An immutable copy of parsed JSON."""
    kind = type(value)
    if kind is str:
        return encodable(value)
    if kind is dict:
        return freeze_object(value)
    if kind is list:
        return tuple(map(freeze, value))
    if kind is float and not isfinite(value):
        return None  # JSON has no such number, and NaN would make a snapshot unequal to itself.
    return value  # type: ignore[no-any-return]


def freeze_object(value: Mapping[str, Any]) -> Mapping[str, Json]:
    frozen = FrozenDict(value)
    for key, item in value.items():
        if not key.isascii():
            return FrozenDict(zip(map(encodable, value), map(freeze, value.values()), strict=True))
        if type(item) is not str or not item.isascii():
            dict.__setitem__(frozen, key, freeze(item))
    return frozen


def _copy(value: Any) -> Any:
    """Like `freeze`, for what a caller made, whose tuples and other mappings may hold lists."""
    if type(value) is FrozenDict:
        return value
    if isinstance(value, (tuple, list)):
        return tuple(map(_copy, value))
    if isinstance(value, Mapping):
        return FrozenDict({key: _copy(item) for key, item in value.items()})
    return freeze(value)


def copying(cls: type, fields: list[Any]) -> list[Any]:
    """A `field_transformer`: the constructor keeps no list or dictionary of its caller's.

    A hot path avoids the cost by using `replace` on a blank value.
    """
    return [
        each.evolve(converter=_copy)
        if each.init and not each.converter and (get_origin(each.type) or each.type) in _CONTAINERS
        else each
        for each in fields
    ]


def merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> Mapping[str, Any]:
    """`new` laid over `old`, two levels deep, as vendors keep their data under one key."""
    if not old:
        return new
    both = dict(old)
    for key, value in new.items():
        known: Any = both.get(key)
        are_objects = isinstance(known, dict) and isinstance(value, dict)
        both[key] = {**known, **value} if are_objects else value
    return both


def replace(value: T, /, **changes: object) -> T:
    """`attrs.evolve` for classes declared with `slots=False`, several times faster.

    It copies the instance dictionary, so it runs no converter and takes private names as they are.
    With `|` the copy would share its keys and be smaller, but Python 3.11 would read it slowly.
    """
    copy = _allocate(type(value))
    _assign(copy, "__dict__", {**value.__dict__, **changes})
    return copy


def patch(value: T, changes: Mapping[str, object] = NO_JSON, /, **named: object) -> T:
    """Like `replace`, but whatever is already equal keeps its identity, `value` included.

    The changes are given either as a mapping or as keywords.
    """
    held = original = value.__dict__
    for name, new in (named or changes).items():
        old = held[name]
        if new is old or new == old:
            continue
        if held is original:
            held, value = held.copy(), _allocate(type(value))
            _assign(value, "__dict__", held)
        held[name] = new
    return value
