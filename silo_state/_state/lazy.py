"""A field that streams. It holds a `Rope` or a `Series`, and reads as a string or a tuple."""

from collections.abc import Callable
from typing import Any, TypeVar

from silo_state._state.persistent import Rope, Series

T = TypeVar("T")


def joined_on_read(name: str) -> Callable[[type[T]], type[T]]:
    """Without this, each chunk would copy all that came before it."""

    def read(value: object) -> object:
        return joined(unjoined(value, name))

    def write(value: object, new: object) -> None:
        """Only for the constructor of a subclass with slots. A frozen class refuses all others."""
        vars(value)[name] = new

    def length(value: object) -> int:
        return len(unjoined(value, name) or ())

    def decorate(cls: Any) -> Any:
        has_equal_fields = cls.__eq__

        def is_equal(self: object, other: object) -> Any:
            has_grown = type(other) is type(self) and length(self) != length(other)
            return False if has_grown else has_equal_fields(self, other)

        setattr(cls, name, property(read, write, doc="All of it so far."))
        cls.__eq__ = is_equal
        return cls

    return decorate


def joined(held: object) -> object:
    if type(held) is Rope:
        return str(held)
    return tuple(held) if type(held) is Series else held


def unjoined(value: object, name: str) -> Any:
    return vars(value)[name]
