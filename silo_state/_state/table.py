"""A persistent hash table: a trie with small dictionaries as leaves.

Most tables are one leaf, which is read at the speed of a `dict`. No entry is ever removed, but its
value may become `None`.
"""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any, Generic, TypeAlias, TypeVar, final

V = TypeVar("V")

_BITS = 4
_MASK = (1 << _BITS) - 1
_LEAF_SIZE = 40
_HASH_BITS = 64


@final
class Leaf(dict[Any, V | None]):
    __slots__ = ()

    def with_item(self, key: Hashable, value: V | None, shift: int = 0) -> "Table[V]":
        leaf = Leaf(self)
        leaf[key] = value
        if len(leaf) <= _LEAF_SIZE or shift >= _HASH_BITS:
            return leaf
        leaves: list[Leaf[V]] = [Leaf() for _ in range(_MASK + 1)]
        for each, item in leaf.items():
            leaves[(hash(each) >> shift) & _MASK][each] = item
        return Branch(tuple(leaves))


@final
class Branch(Generic[V]):
    __slots__ = ("children",)

    def __init__(self, children: "tuple[Table[V], ...]") -> None:
        self.children = children

    def get(self, key: Hashable) -> V | None:
        node: Table[V] = self
        code = hash(key)
        while type(node) is Branch:
            node = node.children[code & _MASK]
            code >>= _BITS
        return node.get(key)

    def with_item(self, key: Hashable, value: V | None, shift: int = 0) -> "Table[V]":
        children = list(self.children)
        slot = (hash(key) >> shift) & _MASK
        children[slot] = children[slot].with_item(key, value, shift + _BITS)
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

_rebuild = to_table  # The name in release 1's pickles.
