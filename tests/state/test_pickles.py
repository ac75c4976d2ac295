"""A pickle opens, whole, in every later release.

Each file in `pickles/` was written by the release that it is named after. It is a list of pairs:
a pickled snapshot, and what `shown` gave for it then.
"""

import io
import pickle
from pathlib import Path

import pytest
from attrs import frozen

import silo_state as silo
from tests.state.shown import shown

STORED = [
    pytest.param(data, was_shown, id=f"{path.stem}-{number}")
    for path in sorted(Path(__file__).with_name("pickles").iterdir())
    for number, (data, was_shown) in enumerate(pickle.loads(path.read_bytes()))
]


@frozen(kw_only=True)
class TaggedCall(silo.ToolCall):
    tag: str


def without_newer_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_newer_fields(now[name], then[name]) for name in then}
    if isinstance(now, list) and isinstance(then, list):
        return [without_newer_fields(*pair) for pair in zip(now, then, strict=True)]
    return now


def our_names_in(data):
    names = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Noting(io.BytesIO(data)).load()
    return {name for name in names if name.startswith("silo_state")}


@pytest.mark.parametrize(("data", "was_shown"), STORED)
def test_earlier_releases_snapshot_shows_the_same(data, was_shown):
    snapshot = pickle.loads(data)
    assert without_newer_fields(shown(snapshot), was_shown) == was_shown
    assert silo.from_json(silo.to_json(snapshot)) == snapshot


@pytest.mark.parametrize(("data", "was_shown"), STORED)
def test_new_pickle_is_whole_and_names_only_two_private_things(data, was_shown):
    snapshot = pickle.loads(data)
    again = pickle.dumps(snapshot)
    assert shown(pickle.loads(again)) == shown(snapshot)
    assert hash(pickle.loads(again)) == hash(snapshot)
    assert our_names_in(again) == {
        "silo_state._state.value.restore",
        "silo_state._state.frozen.FrozenDict",
    }


def test_apps_own_subclass_is_pickled_as_itself():
    call = TaggedCall(title="ls", tag="mine")
    assert pickle.loads(pickle.dumps(call)) == call
