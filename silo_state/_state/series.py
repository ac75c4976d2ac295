"""A persistent sequence that only grows, and whose items can be found by name.

All but the last item sit in a trie of tuples. Versions share every chunk that did not change, so
finding what differs between two costs as much as the difference. The last item is held apart,
because a stream replaces it again and again.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Self, TypeVar, overload

from typing_extensions import override

from silo_state._state.table import NO_ENTRIES, Table

T = TypeVar("T")

_BITS = 4
_MASK = (1 << _BITS) - 1

_Node = tuple[Any, ...]


class Series(Sequence[T]):
    __slots__ = ("_last", "_names", "_origin", "_root", "_shift", "_size")

    def __init__(
        self,
        origin: str = "",
        names: Table[int] = NO_ENTRIES,
        root: _Node = (),
        shift: int = 0,
        size: int = 0,
        last: Any = None,
    ) -> None:
        self._origin = origin
        self._names = names
        self._root = root
        self._shift = shift
        self._size = size
        self._last: T = last

    @property
    def origin(self) -> str:
        """Series of one origin are versions of each other. Row keys start with it."""
        return self._origin

    @property
    def names(self) -> Table[int]:
        return self._names

    @property
    def last(self) -> T | None:
        return self._last

    def find(self, name: Hashable) -> int | None:
        """The index of the latest item added under `name`."""
        return self._names.get(name)

    def without_names(self) -> "Series[T]":
        return Series(self._origin, NO_ENTRIES, self._root, self._shift, self._size, self._last)

    def next_key(self) -> str:
        return f"{self._origin}{self._size}"

    def plus(self, item: T, name: Hashable = None) -> "Series[T]":
        root, shift, size = self._root, self._shift, self._size
        if size:
            if size - 1 == 1 << (shift + _BITS):
                root, shift = (root,), shift + _BITS
            root = _put(root, shift, size - 1, self._last)
        names = self._names if name is None else self._names.with_item(name, size)
        return Series(self._origin, names, root, shift, size + 1, item)

    def with_item(self, index: int, item: T) -> "Series[T]":
        root, last = self._root, self._last
        if index == self._size - 1:
            last = item
        else:
            root = _put(root, self._shift, index, item)
        return Series(self._origin, self._names, root, self._shift, self._size, last)

    def changed_since(self, old: Self) -> list[tuple[int, T | None, T]]:
        """`(index, before, after)` for each item that is another object in `old`, or is new.

        `old` must be no longer than this.
        """
        found: list[tuple[int, T | None, T]] = []
        root, size = self._root, old._size
        if root is not old._root:
            shift = self._shift
            while shift > old._shift:
                root, shift = root[0], shift - _BITS
            _compare(old._root, root, shift, 0, found)
        if size:
            after = self[size - 1]
            if after is not old._last:
                found.append((size - 1, old._last, after))
        while size < self._size:
            found.append((size, None, self[size]))
            size += 1
        return found

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    @override
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        if isinstance(index, slice):
            return tuple(map(self.__getitem__, range(*index.indices(self._size))))
        if not 0 <= index < self._size:
            if not -self._size <= index < 0:
                raise IndexError("index out of range")
            index += self._size
        if index == self._size - 1:
            return self._last
        node, shift = self._root, self._shift
        while shift:
            node = node[(index >> shift) & _MASK]
            shift -= _BITS
        return node[index & _MASK]  # type: ignore[no-any-return]

    @override
    def __len__(self) -> int:
        return self._size

    @override
    def __iter__(self) -> Iterator[T]:
        items: Iterable[Any] = self._root
        for _ in range(0, self._shift, _BITS):
            items = chain.from_iterable(items)
        return chain(items, (self._last,) if self._size else ())

    @override
    def __eq__(self, other: object) -> bool:
        if isinstance(other, Series):
            if self._size != other._size or self._last != other._last:
                return False
            return all(before == after for _, before, after in self.changed_since(other))
        if isinstance(other, tuple | list):
            return tuple(self) == tuple(other)
        return NotImplemented

    @override
    def __hash__(self) -> int:
        return hash(tuple(self))

    @override
    def __repr__(self) -> str:
        return repr(tuple(self))

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def _put(node: _Node, shift: int, index: int, item: object) -> _Node:
    slot = (index >> shift) & _MASK
    if slot == len(node):
        return (*node, _put((), shift - _BITS, index, item) if shift else item)
    children = list(node)
    children[slot] = _put(node[slot], shift - _BITS, index, item) if shift else item
    return tuple(children)


def _compare(old: _Node, new: _Node, shift: int, start: int, found: list[Any]) -> None:
    for slot, before in enumerate(old):
        if before is not new[slot]:
            if shift:
                _compare(before, new[slot], shift - _BITS, start + (slot << shift), found)
            else:
                found.append((start + slot, before, new[slot]))


NO_ITEMS: Series[Any] = Series()


def to_series(items: Iterable[T]) -> Series[T]:
    if isinstance(items, Series):
        return items
    series: Series[T] = NO_ITEMS
    for item in items:
        series = series.plus(item)
    return series
