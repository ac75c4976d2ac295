"""What every value shares: how it is pickled, and how a changed copy is made."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from attrs import fields
from typing_extensions import override


class Value:
    __slots__ = ()

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        cls = type(self)
        is_ours = cls.__module__.startswith("silo_state.")
        arguments = {each.alias: getattr(self, each.name) for each in public_fields(cls)}
        return restore, (cls.__name__ if is_ours else cls, arguments)


def restore(kind: str | type, arguments: dict[str, Any]) -> Any:
    """Stored pickles call this by its name and module, so neither may change."""
    cls = getattr(import_module("silo_state"), kind) if isinstance(kind, str) else kind
    return cls(**arguments)


def public_fields(cls: Any) -> list[Any]:
    return [each for each in fields(cls) if each.init and not each.alias.startswith("_")]


__all__ = ["Value", "patch", "public_fields", "replace"]

if TYPE_CHECKING:
    from attrs import evolve as patch
    from attrs import evolve as replace
else:

    def replace(value, /, **changes):
        """`attrs.evolve` for a class without slots, at the cost of only the fields that change.

        A snapshot has some thirty fields, and nearly every update copies one.
        """
        known, held = _fields_by_argument(type(value)), value.__dict__.copy()
        for argument, new in changes.items():
            name, convert = known[argument]
            held[name] = convert(new) if convert else new
        copy = object.__new__(type(value))
        object.__setattr__(copy, "__dict__", held)
        return copy

    def patch(value, /, **changes):
        """Like `replace`, but whatever is already equal keeps its identity, `value` included."""
        known = _fields_by_argument(type(value))
        held = before = value.__dict__
        for argument, new in changes.items():
            name, convert = known[argument]
            old = before[name]
            if new is not old and convert:
                new = convert(new)
            if new is not old and new != old:
                if held is before:
                    held = before.copy()
                held[name] = new
        if held is before:
            return value
        copy = object.__new__(type(value))
        object.__setattr__(copy, "__dict__", held)
        return copy

    @cache
    def _fields_by_argument(cls):
        return {each.alias: (each.name, each.converter) for each in fields(cls)}
