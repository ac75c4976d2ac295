"""Fields that reducers fill cheaply, and that take their public form only when they are read."""

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from attrs import fields
from typing_extensions import override

from silo_state._state.frozen import FrozenDict, freeze
from silo_state._state.rope import Rope
from silo_state._state.series import Series

T = TypeVar("T")


def _read_through(cls: type, name: str, read: Callable[[Any], object], doc: str) -> None:
    def write(value: object, new: object) -> None:
        """Only for the constructor of a subclass with slots. A frozen class refuses all others."""
        value.__dict__[name] = new

    setattr(cls, name, property(read, write, doc=doc))


def frozen_on_read(*names: str) -> Callable[[type[T]], type[T]]:
    """These fields may hold parsed JSON as it came, since most of it is never read."""

    def reader(name: str) -> Callable[[object], object]:
        def read(value: object) -> object:
            held = value.__dict__[name]
            if type(held) is not FrozenDict:
                held = value.__dict__[name] = freeze(held)
            return held

        return read

    def decorate(cls: type[T]) -> type[T]:
        for name in names:
            _read_through(cls, name, reader(name), "Read-only JSON, as the agent sent it.")
        return cls

    return decorate


def joined_on_read(name: str) -> Callable[[type[T]], type[T]]:
    """While it streams, this field holds a `Rope` for its text, or a `Series` for its tuple.

    It also gives the class an `==` that reads as few lazy fields as it can. So it goes above
    `frozen_on_read`, and attrs need not make one.
    """

    def read(value: object) -> object:
        held = value.__dict__[name]
        return str(held) if type(held) is Rope else tuple(held) if type(held) is Series else held

    def decorate(cls: Any) -> Any:
        _read_through(cls, name, read, "All of it so far.")
        compared = [each.name for each in fields(cls) if each.eq]
        lazy = [each for each in compared if isinstance(vars(cls).get(each), property)]
        plain = itemgetter(*(each for each in compared if each not in lazy))

        def is_equal(self: object, other: object) -> Any:
            if type(other) is not type(self):
                return NotImplemented
            ours, theirs = self.__dict__, other.__dict__
            if plain(ours) != plain(theirs) or len(ours[name] or ()) != len(theirs[name] or ()):
                return False
            for each in lazy:
                if ours[each] is not theirs[each] and getattr(self, each) != getattr(other, each):
                    return False
            return True

        cls.__eq__, cls.__hash__ = is_equal, lambda self: hash(plain(self.__dict__))
        return cls

    return decorate


class Unbuilt:
    """A tuple with an item for each of `sources`. All who hold this read the same one."""

    def __init__(self, build: Callable[[Any], object], sources: Sequence[object]) -> None:
        self._build = build
        self._sources = sources

    @cached_property
    def built(self) -> tuple[object, ...]:
        return tuple(map(self._build, self._sources))

    @override
    def __eq__(self, other: Any) -> bool:
        """It builds only if neither the lengths nor the sources can tell."""
        if type(other) is not Unbuilt:
            return type(other) is tuple and len(other) == len(self._sources) and other == self.built
        ours, theirs = self._sources, other._sources
        return len(ours) == len(theirs) and (ours == theirs or self.built == other.built)

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self.built,)


def built_on_read(name: str) -> Callable[[type[T]], type[T]]:
    """This field may hold an `Unbuilt` for its tuple, which is long and often never read."""

    def read(value: object) -> object:
        held = value.__dict__[name]
        return held.built if type(held) is Unbuilt else held

    def decorate(cls: type[T]) -> type[T]:
        _read_through(cls, name, read, "All of them.")
        return cls

    return decorate
