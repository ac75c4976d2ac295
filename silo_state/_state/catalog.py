"""A persistent mapping that keeps its keys in order of appearance. No value is `None`."""

from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeVar

from typing_extensions import override

from silo_state._state.series import NO_ITEMS, Series, to_series
from silo_state._state.table import NO_ENTRIES, Table, differing_keys, to_table

V = TypeVar("V")


class Catalog(Mapping[str, V]):
    __slots__ = ("_keys", "_values")

    def __init__(self, keys: Series[str] = NO_ITEMS, values: Table[V] = NO_ENTRIES) -> None:
        self._keys = keys
        self._values = values

    def with_item(self, key: str, value: V) -> "Catalog[V]":
        old = self._values.get(key)
        if old is value:
            return self
        keys = self._keys.plus(key) if old is None else self._keys
        return Catalog(keys, self._values.with_item(key, value))

    def changed_since(self, old: Self) -> list[str]:
        """The keys that have come, gone or been given another value, in no order."""
        return differing_keys(old._values, self._values)

    @override
    def __getitem__(self, key: str) -> V:
        value = self._values.get(key)
        if value is None:
            raise KeyError(key)
        return value

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    @override
    def __len__(self) -> int:
        return len(self._keys)

    @override
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Catalog):
            return super().__eq__(other)
        if self._keys is not other._keys and self._keys != other._keys:
            return False
        return all(self[key] == other[key] for key in self.changed_since(other))

    @override
    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    @override
    def __repr__(self) -> str:
        return repr(dict(self))

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __setstate__(self, stored: tuple[None, dict[str, Any]]) -> None:
        """Release 1 stored pairs, and release 2 the keys and the values."""
        _, slots = stored
        if "_pairs" in slots:
            self._keys = to_series(key for key, _ in slots["_pairs"])
            self._values = to_table(slots["_pairs"])
        else:
            self._keys, self._values = slots["_keys"], slots["_values"]


NO_KEYS: Catalog[Any] = Catalog()


def to_catalog(items: Mapping[str, V]) -> Catalog[V]:
    if isinstance(items, Catalog):
        return items
    return Catalog(to_series(items), to_table(items.items()))
