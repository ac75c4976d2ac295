"""Collections whose versions share what did not change, so that a change costs its own size."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress
from operator import is_not
from typing import Any, Generic, Self, TypeAlias, TypeVar, final, overload
from zlib import crc32

from typing_extensions import override

# A persistent hash table: a trie with small dictionaries as leaves. Most tables are one leaf, which
# is read at the speed of a `dict`. No entry is ever removed, but its value may become `None`.


V = TypeVar("V")

BITS = 4
_MASK = (1 << BITS) - 1
_SLOTS = range(_MASK + 1)
_LEAF_SIZE = 40
_HASH_BITS = 32


def _hash(key: Hashable) -> int:
    """Python's own differs from one process to the next, and a checkpoint keeps the trie."""
    return crc32(repr(key).encode())


@final
class Leaf(dict[Any, V | None]):
    __slots__ = ()

    def with_item(self, key: Hashable, value: V | None, shift: int = 0) -> "Table[V]":
        leaf = Leaf(self)
        leaf[key] = value
        if len(leaf) <= _LEAF_SIZE or shift >= _HASH_BITS:
            return leaf
        leaves: list[Leaf[V]] = [Leaf() for _ in _SLOTS]
        for each, item in leaf.items():
            leaves[(_hash(each) >> shift) & _MASK][each] = item
        return Branch(tuple(leaves))


@final
class Branch(Generic[V]):
    __slots__ = ("children",)

    def __init__(self, children: "tuple[Table[V], ...]") -> None:
        self.children = children

    def get(self, key: Hashable) -> V | None:
        node: Table[V] = self
        code = _hash(key)
        while type(node) is Branch:
            node = node.children[code & _MASK]
            code >>= BITS
        return node.get(key)

    def with_item(self, key: Hashable, value: V | None, shift: int = 0) -> "Table[V]":
        children = list(self.children)
        slot = (_hash(key) >> shift) & _MASK
        children[slot] = children[slot].with_item(key, value, shift + BITS)
        return Branch(tuple(children))

    def items(self) -> Iterable[tuple[Any, V | None]]:
        return chain.from_iterable(child.items() for child in self.children)


Table: TypeAlias = Leaf[V] | Branch[V]


def differing_keys(old: Table[V], new: Table[V]) -> list[Any]:
    """The keys whose values are not the same object in both. What they share is not visited."""
    if type(old) is Branch and type(new) is Branch:
        pairs = zip(old.children, new.children, strict=True)
        return [key for a, b in pairs if a is not b for key in differing_keys(a, b)]
    were = dict(old.items())
    return [key for key, value in new.items() if were.pop(key, None) is not value] + [*were]


def to_table(items: Iterable[tuple[Hashable, V | None]]) -> Table[V]:
    table: Table[V] = NO_ENTRIES
    for key, value in items:
        table = table.with_item(key, value)
    return table


NO_ENTRIES: Table[Any] = Leaf()


# A persistent sequence that only grows, and whose items can be found by name. All but the last item
# sit in a trie of tuples. Versions share every chunk that did not change, so finding what differs
# between two costs as much as the difference. The last item is held apart, because a stream
# replaces it again and again.


T = TypeVar("T")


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
            if size - 1 == 1 << (shift + BITS):
                root, shift = (root,), shift + BITS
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

    def continues(self, old: Self) -> bool:
        """Whether it may be a later version of `old`."""
        return self._origin == old._origin and self._size >= old._size

    def changed_since(self, old: Self) -> list[tuple[int, T | None, T]]:
        """`(index, before, after)` for each item that is another object in `old`, or is new.

        `old` must be no longer than this.
        """
        found: list[tuple[int, T | None, T]] = []
        root, size = self._root, old._size
        if root is not old._root:
            shift = self._shift
            while shift > old._shift:
                root, shift = root[0], shift - BITS
            _compare(old._root, root, shift, 0, found)
        if size:
            after = self._last if size == self._size else self[size - 1]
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
        if self._size and index == self._size - 1:
            return self._last
        if isinstance(index, slice):
            return tuple(map(self.__getitem__, range(*index.indices(self._size))))
        if not 0 <= index < self._size:
            if not -self._size <= index < 0:
                raise IndexError("index out of range")
            return self[index + self._size]
        node, shift = self._root, self._shift
        while shift:
            node = node[(index >> shift) & _MASK]
            shift -= BITS
        return node[index & _MASK]  # type: ignore[no-any-return]

    @override
    def __len__(self) -> int:
        return self._size

    @override
    def __iter__(self) -> Iterator[T]:
        items: Iterable[Any] = self._root
        for _ in range(0, self._shift, BITS):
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
        return (*node, _put((), shift - BITS, index, item) if shift else item)
    children = list(node)
    children[slot] = _put(node[slot], shift - BITS, index, item) if shift else item
    return tuple(children)


def _compare(old: _Node, new: _Node, shift: int, start: int, found: list[Any]) -> None:
    for slot in compress(_SLOTS, map(is_not, old, new)):
        if shift:
            _compare(old[slot], new[slot], shift - BITS, start + (slot << shift), found)
        else:
            found.append((start + slot, old[slot], new[slot]))


NO_ITEMS: Series[Any] = Series()


def to_series(items: Iterable[T]) -> Series[T]:
    if isinstance(items, Series):
        return items
    series: Series[T] = NO_ITEMS
    for item in items:
        series = series.plus(item)
    return series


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

    @overload
    def get(self, key: str, /) -> V | None: ...
    @overload
    def get(self, key: str, /, default: V | T) -> V | T: ...
    @override
    def get(self, key: str, default: object = None) -> object:
        value = self._values.get(key)
        return default if value is None else value

    @override
    def __contains__(self, key: object) -> bool:
        return self._values.get(key) is not None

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


NO_KEYS: Catalog[Any] = Catalog()


def to_catalog(items: Mapping[str, V]) -> Catalog[V]:
    if isinstance(items, Catalog):
        return items
    return Catalog(to_series(items), to_table(items.items()))


_Chain: TypeAlias = "tuple[_Chain, str] | None"

# Copying this much costs less than allocating a link for each chunk.
_TAIL_LENGTH = 400


class Rope:
    __slots__ = ("_chain", "_chain_length", "_tail")

    def __init__(self, tail: str = "", chain: _Chain = None, chain_length: int = 0) -> None:
        self._tail = tail
        self._chain = chain
        self._chain_length = chain_length

    def plus(self, text: str) -> "Rope":
        tail = self._tail
        if len(tail) >= _TAIL_LENGTH:
            return Rope(text, (self._chain, tail), self._chain_length + len(tail))
        return Rope(tail + text, self._chain, self._chain_length)

    def without_last_character(self) -> "Rope":
        return Rope(self._tail[:-1], self._chain, self._chain_length)

    def then(self, other: Self) -> "Rope":
        """Both texts in one rope, which shares their pieces."""
        pieces, link = [], other._chain
        while link:
            link, piece = link
            pieces.append(piece)
        chain: _Chain = self._chain, self._tail
        for piece in reversed(pieces):
            chain = chain, piece
        return Rope(other._tail, chain, len(self) + other._chain_length)

    def added_since(self, old: Self) -> str | None:
        """What was appended to `old` to make this, or `None` if it was made some other way."""
        text, chain = self._tail, self._chain
        if chain is not old._chain:
            pieces = [text]
            while chain is not old._chain:
                if chain is None:
                    return None
                chain, piece = chain
                pieces.append(piece)
            text = "".join(reversed(pieces))
        added = text.removeprefix(old._tail)
        return added if len(old._tail) + len(added) == len(text) else None

    @override
    def __str__(self) -> str:
        return self.added_since(NO_TEXT) or ""

    def __len__(self) -> int:
        return self._chain_length + len(self._tail)

    @override
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rope):
            return NotImplemented
        if self._chain is other._chain:
            return self._tail == other._tail
        return len(self) == len(other) and str(self) == str(other)

    @override
    def __hash__(self) -> int:
        return hash(str(self))

    @override
    def __repr__(self) -> str:
        return repr(str(self))

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


NO_TEXT = Rope()


def to_rope(text: str | Rope) -> Rope:
    if isinstance(text, Rope):
        return text
    return Rope(text) if text else NO_TEXT
