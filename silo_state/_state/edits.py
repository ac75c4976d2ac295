"""Changed copies of values. mypy checks a call to either function as it would `attrs.evolve`."""

from functools import cache
from typing import TYPE_CHECKING

from attrs import fields

__all__ = ["patch", "replace"]

if TYPE_CHECKING:
    from attrs import evolve as patch
    from attrs import evolve as replace
else:

    def replace(value, /, **changes):
        """`attrs.evolve` for a class without slots, at the cost of only the fields that change.

        A snapshot has some thirty fields, and nearly every update copies one.
        """
        known, held = _fields_by_argument(type(value)), vars(value).copy()
        for argument, new in changes.items():
            field = known[argument]
            held[field.name] = field.converter(new) if field.converter else new
        return _holding(type(value), held)

    def patch(value, /, **changes):
        """Like `replace`, but whatever is already equal keeps its identity, `value` included."""
        known, held = _fields_by_argument(type(value)), vars(value)
        differing = {}
        for argument, new in changes.items():
            field = known[argument]
            new = field.converter(new) if field.converter else new
            if new is not held[field.name] and new != held[field.name]:
                differing[field.name] = new
        return _holding(type(value), held | differing) if differing else value

    def _holding(cls, held):
        value = object.__new__(cls)
        object.__setattr__(value, "__dict__", held)
        return value

    @cache
    def _fields_by_argument(cls):
        return {each.alias: each for each in fields(cls)}
