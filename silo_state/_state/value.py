"""How a value is pickled: as its public name and its constructor's public arguments."""

from importlib import import_module
from typing import Any

from attrs import fields
from typing_extensions import override

from silo_state._state.lazy import joined


class Value:
    __slots__ = ()

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        cls = type(self)
        is_ours = cls.__module__.startswith("silo_state.")
        arguments = {each.alias: getattr(self, each.name) for each in public_fields(cls)}
        return restore, (cls.__name__ if is_ours else cls, arguments)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """Releases 1 and 2 stored each attribute. Bookkeeping goes; newer fields get defaults."""
        known = (each for each in public_fields(type(self)) if each.name in stored)
        type(self).__init__(self, **{each.alias: joined(stored[each.name]) for each in known})


def restore(kind: str | type, arguments: dict[str, Any]) -> Any:
    """Stored pickles call this by its name and module, so neither may change."""
    cls = getattr(import_module("silo_state"), kind) if isinstance(kind, str) else kind
    return cls(**arguments)


def public_fields(cls: Any) -> list[Any]:
    return [each for each in fields(cls) if each.init and not each.alias.startswith("_")]
