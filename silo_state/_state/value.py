"""What every value shares: how it is pickled, and how a changed copy is made."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from attrs import fields
from typing_extensions import override

IS_JSON = "is_json"  # In a field's metadata.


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


__all__ = ["IS_JSON", "Value", "patch", "public_fields", "replace"]

if TYPE_CHECKING:
    from attrs import evolve as patch
    from attrs import evolve as replace
else:

    def replace(value, /, **changes):
        """`attrs.evolve`, but only the fields that change are converted and checked.

        It freezes JSON, and takes any other public field as it is given.
        """
        draft_of, conversions = _COPYING.get(type(value)) or _copying(type(value))
        draft = draft_of(value)
        for name, new in changes.items():
            if conversion := conversions[name]:
                name, convert = conversion
                new = convert(new) if convert else new
            setattr(draft, name, new)
        draft.__class__ = type(value)  # This freezes it.
        return draft

    def patch(value, /, **changes):
        """Like `replace`, but whatever is already equal keeps its identity, `value` included."""
        draft_of, conversions = _COPYING.get(type(value)) or _copying(type(value))
        draft = value
        for name, new in changes.items():
            if conversion := conversions[name]:
                name, convert = conversion
                new = convert(new) if convert else new
            if new is not (old := getattr(value, name)) and new != old:
                if draft is value:
                    draft = draft_of(value)
                setattr(draft, name, new)
        if draft is not value:
            draft.__class__ = type(value)
        return draft

    _COPYING = {}

    def _copying(cls):
        """What makes a writable copy, and how each argument is set, unless it is simply kept."""
        # Nearly every update copies a snapshot, so this is written out, as attrs writes `__init__`.
        steps = "".join(f"new.{each.name} = old.{each.name}; " for each in fields(cls))
        plain = {name: getattr(object, name) for name in ("__init__", "__setattr__", "__delattr__")}
        scope = {"Draft": type(cls.__name__, (cls,), {"__slots__": (), **plain})}
        exec(f"def draft_of(old): new = Draft(); {steps}return new", scope)
        conversions = {}
        for each in fields(cls):
            is_kept = each.name == each.alias and IS_JSON not in each.metadata
            conversions[each.alias] = None if is_kept else (each.name, each.converter)
        return _COPYING.setdefault(cls, (scope["draft_of"], conversions))
