"""A pickle, JSON or a journal opens, whole, in every later release.

Each file was written by the release that it is named after, as `keep.py` does. Those in `pickles/`
and `json/` hold pairs: a stored value, and what `shown` gave for it then.
"""

import copy
import io
import json
import pickle
import shutil
from pathlib import Path

import pytest
from attrs import frozen

import silo_state as silo
from tests.state import keep
from tests.state.shown import shown

STORED = [
    pytest.param(data, was_shown, id=f"{path.stem}-{number}")
    for path in sorted(Path(__file__).with_name("pickles").iterdir())
    for number, (data, was_shown) in enumerate(pickle.loads(path.read_bytes()))
]
STORED_JSON = [
    pytest.param(*json.loads(line), id=f"{path.stem}-{number}")
    for path in sorted(Path(__file__).with_name("json").iterdir())
    for number, line in enumerate(path.read_bytes().splitlines())
]
JOURNALS = sorted(
    (Path(__file__).parents[1] / "store" / "journal" / "journals").glob("release-*.jsonl")
)


@frozen(kw_only=True)
class TaggedCall(silo.ToolCall):
    tag: str


def without_newer_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        if "tool_call_id" in then and then.get("name", "") is None:
            now = now | {"name": None}  # A journal's lines may tell more than was read then.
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
def test_earlier_releases_pickle_shows_the_same(data, was_shown):
    value = pickle.loads(data)
    assert without_newer_fields(shown(value), was_shown) == was_shown
    assert silo.from_json(silo.to_json(value)) == value


@pytest.mark.parametrize(("data", "was_shown"), STORED)
def test_new_pickle_is_whole_and_names_only_two_private_things(data, was_shown):
    value = pickle.loads(data)
    again = pickle.dumps(value)
    assert shown(pickle.loads(again)) == shown(value)
    if not getattr(value, "extensions", None):  # Their states are the app's, and may be lists.
        assert hash(pickle.loads(again)) == hash(value)
    assert our_names_in(again) <= {
        "silo_state._state.value.restore",
        "silo_state._state.frozen.FrozenDict",
    }


@pytest.mark.parametrize(("data", "was_shown"), STORED_JSON)
def test_earlier_releases_json_shows_the_same(data, was_shown):
    value = silo.from_json(data)
    assert without_newer_fields(shown(value), was_shown) == was_shown
    assert silo.from_json(silo.to_json(value)) == value


@pytest.mark.parametrize("stored", JOURNALS, ids=lambda path: path.stem)
def test_earlier_releases_journal_is_listed_and_shows_the_same(stored, tmp_path):
    journal = shutil.copy(stored, tmp_path)
    was_shown = json.loads(stored.with_suffix(".json").read_bytes())
    (listed,) = silo.list_journals(tmp_path)
    assert (listed.title, listed.cwd) == ("A fix", "/project")
    with silo.SessionStore(journal=journal) as store:
        assert without_newer_fields(shown(store.snapshot), was_shown) == was_shown


def test_every_kind_of_value_can_be_pickled_and_copied():
    for value in [*keep.values(), *silo.list_journals(JOURNALS[0].parent)]:
        assert pickle.loads(pickle.dumps(value)) == copy.deepcopy(value) == value


def test_apps_own_subclass_is_pickled_as_itself():
    call = TaggedCall(title="ls", tag="mine")
    assert pickle.loads(pickle.dumps(call)) == call
