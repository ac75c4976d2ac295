"""A digest of all of a state, with what equality leaves out: `meta`, turns' text, the ledger."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from attrs import fields, has

from silo_state._state.catalog import Catalog
from silo_state._state.edits import replace
from silo_state._state.rope import Rope
from silo_state._state.series import Series
from silo_state._state.snapshot import Snapshot
from silo_state._state.table import Branch, Leaf


def fingerprint(state: Snapshot) -> bytes:
    # Replies end with the run that asked for them, and the count is read only before a replay.
    ledger = replace(state._ledger, ended_turns=())  # noqa: SLF001 (The digest covers it.)
    if not ledger.expects_replay:
        ledger = replace(ledger, rows_before_replay=0)
    digest = sha256()
    for word in _words(replace(state, _ledger=ledger)):
        digest.update(word.encode())
    return digest.digest()


def _words(value: Any) -> Iterator[str]:
    parts: Any
    if isinstance(value, Series):
        parts = value.origin, value.names, *value
    elif isinstance(value, Leaf | Branch):
        parts = sorted(value.items(), key=lambda pair: repr(pair[0]))
    elif isinstance(value, Catalog):
        parts = value.items()
    elif isinstance(value, dict):
        parts = "{}", *sorted(value.items())
    elif isinstance(value, frozenset):
        parts = sorted(value)
    elif isinstance(value, tuple | list):
        parts = value
    elif has(kind := type(value)):
        parts = kind.__name__, *(getattr(value, each.name) for each in fields(kind))
    else:
        yield ascii(str(value) if isinstance(value, Rope) else value) + ","
        return
    yield "("
    for part in parts:
        yield from _words(part)
    yield ")"
