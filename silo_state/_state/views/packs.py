"""A whole state, bookkeeping too, as compressed packs of JSON, and back.

Versions of a state share most of their parts. Each large part is a block of its own, which is
written once and then only named. The leaves of a collection are not unpacked until they are read.
"""

import json
import sys
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Hashable, Iterator
from functools import cache, lru_cache
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import attrs
from attrs import define

from silo_state._state.frozen import FrozenDict, freeze
from silo_state._state.persistent import BITS, Branch, Catalog, Leaf, Rope, Series

# Text is blocks, a line each, compressed and in base64. Bytes are one block that stands as it is.
Pack: TypeAlias = str | bytes

# In characters of JSON. Reading one block unpacks all of its pack.
_BLOCK, _PACK = 1500, 48 * 1024

_dumps = json.JSONEncoder(separators=(",", ":")).encode


class Packs:
    """Reads the packs that `Packer` gave, in the order that it gave them."""

    def __init__(self, packs: list[Pack]) -> None:
        self.count = len(packs)
        self._blocks_of = lru_cache(32)(lambda number: _blocks_in(packs[number]))

    def read(self, text: str) -> Any:
        return self._value(json.loads(text))

    def block(self, pack: int, index: int) -> Any:
        return self.read(self._blocks_of(pack)[index])

    def _value(self, data: Any) -> Any:
        if type(data) is not list:
            return freeze(data) if type(data) is dict else data
        tag, *parts = data
        if tag == "block":
            return self.block(*parts)
        if tag == "unread":
            return Unread(self, *parts)
        if cls := _classes().get(tag):
            value: Any = object.__new__(cls)
            for name, default in _defaults(cls):
                held = self._value(parts[0][name]) if name in parts[0] else default
                object.__setattr__(value, name, held)
            return value
        return _MAKERS[tag](*map(self._value, parts))


class Unread:
    """Stands for a leaf of a `Series` or a `Table`, and unpacks it when it is first used."""

    __slots__ = ("_read", "packs", "place")

    def __init__(self, packs: Packs, *place: int) -> None:
        self.packs, self.place = packs, place
        self._read: tuple[Any, ...] = ()

    @property
    def leaf(self) -> Any:
        if not self._read:
            leaf = self.packs.block(*self.place)
            self._read = self._read or (leaf,)  # Another thread may have been quicker.
        return self._read[0]

    def __getitem__(self, index: int) -> Any:
        return self.leaf[index]

    def __iter__(self) -> Iterator[Any]:
        items: Iterator[Any] = iter(self.leaf)
        return items

    def __len__(self) -> int:
        return len(self.leaf)

    def get(self, key: Hashable) -> Any:
        return self.leaf.get(key)

    def items(self) -> Any:
        return self.leaf.items()

    def with_item(self, *change: Any) -> Any:
        return self.leaf.with_item(*change)


@define(eq=False)
class _Block:
    """A part that has been written. It lives while the last state, or a block of that, has it."""

    value: object
    name: str
    parts: list["_Block"]


class Packer:
    """Packs one state after another, following on from `earlier`."""

    def __init__(self, earlier: Packs) -> None:
        self._earlier, self._count = earlier, earlier.count
        self._written: WeakValueDictionary[int, _Block] = WeakValueDictionary()
        self._last_parts: list[_Block] = []
        self._packs: list[Pack] = []
        self._open: list[str] = []
        self._open_size = 0
        self._stands_alone: Callable[[str], bool] = lambda text: False

    def pack(self, value: object, stands_alone: Callable[[str], bool]) -> tuple[str, list[Pack]]:
        """The text that `Packs.read` takes, and the new packs that it needs.

        JSON that `stands_alone` is not compressed, since the caller has it already.
        """
        self._stands_alone, parts = stands_alone, list[_Block]()
        text = self._text(value, parts)
        self._close_pack()
        packs, self._packs, self._last_parts = self._packs, [], parts
        return text, packs

    def _text(self, value: Any, parts: list[_Block], shift: int | None = None) -> str:
        """`shift` is that of a node of a `Series`. The blocks that are named go in `parts`."""
        kind = type(value)
        if value is None or kind in (bool, int, float) or (kind is str and len(value) < _BLOCK):
            return _dumps(value)
        if kind is Unread:
            if value.packs is self._earlier:
                return _dumps(["unread", *value.place])
            return self._text(value.leaf, parts, shift)
        if block := self._written.get(id(value)):
            parts.append(block)
            return block.name
        inner: list[_Block] = []
        text = self._spelt_out(value, inner, shift)
        is_leaf = (kind is Leaf or shift == 0) and bool(value)
        if len(text) < _BLOCK and not is_leaf:
            parts += inner
            return text
        place = self._add(text, stands_alone=kind in (str, FrozenDict) and self._stands_alone(text))
        name = _dumps(["unread" if is_leaf else "block", *place])
        block = self._written[id(value)] = _Block(value, name, inner)
        parts.append(block)
        return name

    def _spelt_out(self, value: Any, parts: list[_Block], shift: int | None) -> str:
        kind: Any = type(value)
        if kind in (str, FrozenDict):
            return _dumps(value)
        if kind is Series:
            rest = value.origin, value.names, value._shift, len(value), value.last
            items = [self._text(value._root, parts, value._shift)]
            items += [self._text(each, parts) for each in rest]
        elif kind in _PARTS:
            below = shift - BITS if shift else None
            items = [self._text(each, parts, below) for each in _PARTS[kind](value)]
        elif _classes().get(kind.__name__) is kind:
            held = ((name, getattr(value, name), default) for name, default in _defaults(kind))
            given = [f'"{n}":{self._text(v, parts)}' for n, v, default in held if v is not default]
            items = ["{" + ",".join(given) + "}"]
        else:
            raise TypeError(f"A state cannot be packed with {kind.__name__} in it.")
        return "[" + ",".join([f'"{kind.__name__}"', *items]) + "]"

    def _add(self, text: str, *, stands_alone: bool) -> tuple[int, int]:
        if stands_alone or self._open_size + len(text) > _PACK:
            self._close_pack()
        place = self._count, len(self._open)
        if stands_alone:
            self._packs.append(text.encode())
            self._count += 1
        else:
            self._open.append(text)
            self._open_size += len(text)
        return place

    def _close_pack(self) -> None:
        if self._open:
            data = zlib.compress("\n".join(self._open).encode(), level=1)
            self._packs.append(b64encode(data).decode())
            self._open, self._open_size, self._count = [], 0, self._count + 1


def layout() -> int:
    """It changes when a class gains or loses a field, and so cannot read the packs from before."""
    fields = [(name, [f.name for f in attrs.fields(cls)]) for name, cls in _classes().items()]
    return zlib.crc32(repr(sorted(fields)).encode())


def _blocks_in(pack: Pack) -> list[str]:
    data = zlib.decompress(b64decode(pack)) if isinstance(pack, str) else pack
    return data.decode().split("\n")


@cache
def _classes() -> dict[str, type]:
    """Nothing else can be made from a pack."""
    names = [name for name in list(sys.modules) if name.startswith("silo_state._state.")]
    found = (each for name in names for each in vars(sys.modules[name]).values())
    return {each.__name__: each for each in found if isinstance(each, type) and attrs.has(each)}


@cache
def _defaults(cls: Any) -> list[tuple[str, object]]:
    return [(each.name, each.default) for each in attrs.fields(cls)]


_PARTS: dict[type, Callable[[Any], Any]] = {
    tuple: iter,
    frozenset: sorted,
    bytes: lambda data: [data.decode("latin-1")],
    Rope: lambda rope: [str(rope)],
    Leaf: lambda leaf: [part for pair in leaf.items() for part in pair],
    Branch: lambda branch: branch.children,
    Catalog: lambda catalog: [catalog._keys, catalog._values],
}
_MAKERS: dict[str, Callable[..., object]] = {
    "tuple": lambda *items: items,
    "frozenset": lambda *items: frozenset(items),
    "bytes": lambda text: text.encode("latin-1"),
    "Rope": Rope,
    "Leaf": lambda *parts: Leaf(zip(parts[::2], parts[1::2], strict=True)),
    "Branch": lambda *children: Branch(children),
    "Catalog": Catalog,
    "Series": lambda root, origin, names, *rest: Series(origin, names, root, *rest),
}
