"""All that is needed to open the pickles of releases 1 and 2. Later ones name only `restore`.

Those name each class by the module that it was in, and hold its attributes as they were.
"""

import sys
from typing import Any

from silo_state._state import agent, errors, ledger, persistent, progress, rows, settings
from silo_state._state.persistent import Catalog, Rope, Series, to_series, to_table
from silo_state._state.value import Value, public_fields
from silo_state._state.views import transcript

_MOVED = {
    "_errors": errors,
    "_limits": settings,
    "_state.catalog": persistent,
    "_state.changes": transcript,
    "_state.config": agent,
    "_state.content": rows,
    "_state.delegation": progress,
    "_state.failure": errors,
    "_state.rope": persistent,
    "_state.series": persistent,
    "_state.servers": settings,
    "_state.table": persistent,
}


def make_readable() -> None:
    sys.modules.update({f"silo_state.{name}": module for name, module in _MOVED.items()})
    vars(persistent)["_rebuild"] = to_table
    # The ledger is loaded and thrown away, so any class will do for a lost one.
    vars(ledger).update(dict.fromkeys(["Letter", "Repeat", "Worker"], ledger.Ledger))
    for cls in Value.__subclasses__():
        cls.__setstate__ = _set_value  # type: ignore[attr-defined]
    Catalog.__setstate__ = _set_catalog  # type: ignore[attr-defined]


def _set_value(value: Value, stored: dict[str, Any]) -> None:
    """Bookkeeping goes, and newer fields get their defaults."""
    arguments = {}
    for field in public_fields(type(value)):
        # A field may have become private since, behind a property.
        for name in {field.name, field.alias} & stored.keys():
            held = stored[name]
            held = str(held) if type(held) is Rope else held
            arguments[field.alias] = tuple(held) if type(held) is Series else held
    type(value).__init__(value, **arguments)


def _set_catalog(catalog: Catalog[Any], stored: tuple[None, dict[str, Any]]) -> None:
    """Release 1 stored pairs, and release 2 the keys and the values."""
    _, slots = stored
    if (pairs := slots.get("_pairs")) is not None:
        Catalog.__init__(catalog, to_series(key for key, _ in pairs), to_table(pairs))
    else:
        Catalog.__init__(catalog, slots["_keys"], slots["_values"])
