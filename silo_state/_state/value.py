"""What every value shares: how it is pickled, and how a changed copy is made."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import fields
from typing_extensions import override

T = TypeVar("T")
IS_JSON = "is_json"  # In a field's metadata.

_new, _set = object.__new__, object.__setattr__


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


def made_of(cls: type[T], attributes: dict[str, Any]) -> T:
    """A value that takes over `attributes`, which must be all of its own. Nothing is checked."""
    value = _new(cls)
    _set(value, "__dict__", attributes)
    return value


__all__ = ["IS_JSON", "Value", "made_of", "patch", "public_fields", "replace"]

if TYPE_CHECKING:
    from attrs import evolve as patch
    from attrs import evolve as replace
else:

    def replace(value, /, **changes):
        """`attrs.evolve` for a class without slots, at the cost of only the fields that change.

        It freezes JSON, but takes a public collection as it is given.
        """
        conversions, held = _CONVERSIONS[type(value)], value.__dict__.copy()
        for name, new in changes.items():
            if special := conversions[name]:
                name, convert = special
                new = convert(new) if convert else new
            held[name] = new
        copy = _new(type(value))
        _set(copy, "__dict__", held)
        return copy

    def patch(value, /, **changes):
        """Like `replace`, but whatever is already equal keeps its identity, `value` included."""
        conversions = _CONVERSIONS[type(value)]
        held = before = value.__dict__
        for name, new in changes.items():
            if special := conversions[name]:
                name, convert = special
                new = convert(new) if convert else new
            if new is not before[name] and new != before[name]:
                if held is before:
                    held = before.copy()
                held[name] = new
        return value if held is before else made_of(type(value), held)

    class _Conversions(dict):
        """By class, each argument's attribute and converter, or `None` if it is simply kept."""

        def __missing__(self, cls):
            known = {}
            for each in fields(cls):
                is_plain = each.name == each.alias and IS_JSON not in each.metadata
                known[each.alias] = None if is_plain else (each.name, each.converter)
            return self.setdefault(cls, known)

    _CONVERSIONS = _Conversions()
