"""Typed reads from a JSON object. A value of the wrong type reads as absent, and is reported."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from silo_state._state.frozen import NO_JSON, Json, encodable, freeze

Object: TypeAlias = dict[str, Any]

# Toolkits overflow on anything larger.
_LARGEST_INTEGER = 2**63 - 1


class Fields:
    __slots__ = ("problems", "raw")

    def __init__(self, raw: Object, problems: list[str]) -> None:
        self.raw = raw
        self.problems = problems

    def text(self, key: str) -> str | None:
        value = self.raw.get(key)
        if type(value) is str:
            return value if value.isascii() else encodable(value)
        if value is not None:
            self._reject(key, value, "text")
        return None

    def required_text(self, key: str) -> str | None:
        if (text := self.text(key)) is None:
            self.require(key)
        return text

    def required_name(self, key: str) -> str | None:
        """An empty one names nothing."""
        name = self.text(key)
        if not name and self.raw.get(key) in (None, ""):
            self.problems.append(f"Ignored an item that has no {key!r}.")
        return name or None

    def flag(self, key: str) -> bool | None:
        value = self.raw.get(key)
        if type(value) is bool:
            return value
        self._reject(key, value, "true or false")
        return None

    def integer(self, key: str) -> int | None:
        value = self.number(key)
        if type(value) is not float:
            return value  # type: ignore[return-value]
        if value.is_integer():
            return int(value)
        self._reject(key, value, "a whole number")
        return None

    def number(self, key: str) -> float | None:
        value = self.raw.get(key)
        # NaN and the infinities fail the comparison too.
        if (type(value) is int or type(value) is float) and abs(value) <= _LARGEST_INTEGER:
            return value
        if value is not None:
            self._reject(key, value, "a number that fits in 64 bits")
        return None

    def json(self, key: str) -> Json:
        value: Json = freeze(self.raw.get(key))
        return value

    def meta(self) -> Mapping[str, Json]:
        meta = self.raw.get("_meta")
        return meta if type(meta) is dict else NO_JSON

    def child(self, key: str) -> "Fields":
        """The object under `key`; an empty one if there is none."""
        value = self.raw.get(key)
        if type(value) is dict:
            return Fields(value, self.problems)
        self._reject(key, value, "an object")
        return Fields({}, self.problems)

    def children(self, key: str) -> "list[Fields] | None":
        values = self.raw.get(key)
        if type(values) is not list:
            self._reject(key, values, "a list")
            return None
        objects = [Fields(value, self.problems) for value in values if type(value) is dict]
        if len(objects) < len(values):
            self.problems.append(f"Ignored items of {key!r} that are not objects.")
        return objects

    def has(self, key: str) -> bool:
        """Whether `key` is given, as a capability is: `{}` counts, `null` and `false` do not."""
        value = self.raw.get(key)
        return value is not None and value is not False

    def is_null(self, key: str) -> bool:
        return self.raw.get(key, ...) is None

    def require(self, key: str) -> None:
        if self.raw.get(key) is None:
            self.problems.append(f"Ignored an item that has no {key!r}.")

    def _reject(self, key: str, value: object, expected: str) -> None:
        if value is not None:
            self.problems.append(f"Ignored {key!r}, which should be {expected}.")


def given(**values: object) -> Object:
    """The arguments that are not `None`."""
    return {name: value for name, value in values.items() if value is not None}
