"""The persistent structures, against the built-in ones, at sizes that fill several levels."""

import os
import pickle
import random
import subprocess
import sys
from copy import deepcopy
from itertools import combinations, zip_longest

from silo_state import Delegation, Message, Snapshot, TextBlock, ToolCall
from silo_state._state.persistent import NO_ENTRIES, NO_KEYS, Rope, Series, to_catalog


def test_series_agrees_with_a_list_and_finds_what_was_replaced():
    chance, series, items = random.Random(1), Series(), []
    for number in range(6_000):
        if number % 500 == 0:
            old, old_items = series, list(items)
        if items and chance.random() < 0.2:
            index = chance.randrange(len(items))
            series, items[index] = series.with_item(index, str(number)), str(number)
        else:
            series = series.plus(str(number), name=number)
            items.append(str(number))
            assert series.find(number) == len(items) - 1
        if number % 500 == 499:
            assert (list(old), list(series), series[-1]) == (old_items, items, items[-1])
            pairs = enumerate(zip_longest(old_items, items))
            assert series.changed_since(old) == [(i, a, b) for i, (a, b) in pairs if a != b]


def test_table_agrees_with_a_dictionary_and_leaves_old_versions_alone():
    versions = [NO_ENTRIES]
    for number in range(2_000):
        versions.append(versions[-1].with_item(f"key{number % 1_500}", number))
    assert [versions[-1].get(f"key{n}") for n in (0, 499, 500, 1_500)] == [1_500, 1_999, 500, None]
    assert [versions[700].get(f"key{n}") for n in (0, 699, 700)] == [0, 699, None]


def test_long_rope_compares_pickles_and_knows_what_was_added():
    rope = Rope()
    for _ in range(50_000):
        rope = rope.plus("x" * 450)
    longer = rope.plus("y" * 450).plus("z")
    assert longer.added_since(rope) == "y" * 450 + "z"
    assert rope.added_since(longer) is None
    assert rope == Rope("x" * 450 * 50_000)
    assert pickle.loads(pickle.dumps(rope)) == str(rope)


def test_values_can_be_built_by_hand():
    rows = [Message(role="user", text="Hi"), ToolCall(title="ls")]
    snapshot = Snapshot(transcript=rows, delegations={"a": Delegation(subagent_id="a")})
    assert (snapshot.transcript, list(snapshot.delegations)) == (tuple(rows), ["a"])
    assert rows[0] == Message(role="user", blocks=(TextBlock(text="Hi"),))
    assert hash(snapshot) == hash(pickle.loads(pickle.dumps(snapshot)))


def test_pickled_snapshot_works_in_a_process_that_hashes_differently():
    workers = {f"w{number}": Delegation(name=str(number)) for number in range(200)}
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).delegations['w150'].name)"
    shown = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps(Snapshot(delegations=workers)),
        env=os.environ | {"PYTHONHASHSEED": "12345"},
    )
    assert shown.strip() == b"150"


def test_catalog_keeps_its_order_and_finds_what_differs_from_any_version():
    chance, catalogs, entries = random.Random(1), [NO_KEYS], [{}]
    for number in range(1_500):
        key, value = f"key{chance.randrange(900)}", [number]
        catalogs.append(catalogs[-1].with_item(key, value))
        entries.append(entries[-1] | {key: value})
    for old, new in combinations([0, 5, 6, 30, 700, 701, 1_500], 2):
        assert list(catalogs[new].items()) == list(entries[new].items())
        differing = {key for key, value in entries[new].items() if entries[old].get(key) != value}
        assert set(catalogs[new].changed_since(catalogs[old])) == differing
        assert set(catalogs[old].changed_since(catalogs[new])) == differing
        assert catalogs[old] != catalogs[new] == to_catalog(deepcopy(entries[new]))
