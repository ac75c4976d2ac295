"""A diff as marked lines, from two texts or a git patch. Rows and `changed_files` count these."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from operator import eq
from weakref import WeakKeyDictionary

from attrs import frozen

from silo_state._state.rows import Diff
from silo_state._state.value import patch as patched
from silo_state._state.views.phrases import ENGLISH, Translator

_LINE = re.compile(r".*\n|.+")
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_FILE_START = re.compile(r"^(?=diff --git |Index: )", re.MULTILINE)
_HUNK_START = re.compile(r"^(?=@@)", re.MULTILINE)
_NAMES = re.compile(r"^--- .*\n\+\+\+ .*\n(?=@@ )", re.MULTILINE)
_NAME = re.compile(r'^(?:\+\+\+|---|rename to|copy to|Index:) "?([^\t\r\n"]+)', re.MULTILINE)
_SIDES = re.compile(r"^--- (?:a/)?([^\t\r\n]+).*\n\+\+\+ (?:b/)?([^\t\r\n]+)", re.MULTILINE)
_NO_FILE = "/dev/null"
_SECTION = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: ([^\r\n]+)\r?\n(?:\*\*\* Move to: ([^\r\n]+)\r?\n)?"
    r"((?:(?!\*\*\* (?!End of File)).*\n)*)",
    re.MULTILINE,
)
_CONTEXT = 3
_FILE_HEADERS = (
    *("diff ", "index ", "Index: ", "====", "--- ", "+++ "),
    *("new file ", "create file ", "deleted file "),
    *("old mode ", "new mode ", "similarity ", "dissimilarity ", "rename ", "copy "),
)
# A line of a patch that ends in a bare LF, and is not one that lacks its newline.
_LF_LINE = re.compile(r"^[-+ ].*(?<!\r)\n(?!\\)", re.MULTILINE)
# Removed lines and those that take their place, unless the last lacks its newline.
_REPLACEMENT = re.compile(r"^((?:-.*\n)+)((?:\+.*\n(?!\\))*)", re.MULTILINE)
# It keeps a header such as `--- a.py` from being taken for a change, and is not shown.
REMARK = "\n"
# `difflib` is given this many lines at a time. With more, it can take minutes on a large file, and
# among repeated lines it prefers a long match far away to a short one nearby.
_WINDOW = 12

# A line's index in the old text, and in the new.
_Places = tuple[int, int]


@frozen
class Comparison:
    """Each line begins with `+`, `-` or a space, as in a patch. Any other is a remark."""

    lines: list[str]
    added: int
    removed: int


# A row is drawn again whenever its call changes, and comparing is the costly part.
_comparisons: WeakKeyDictionary[Translator, WeakKeyDictionary[Diff, Comparison]] = (
    WeakKeyDictionary()
)


def comparison(diff: Diff, say: Translator = ENGLISH) -> Comparison:
    known = _comparisons.setdefault(say, WeakKeyDictionary())
    if (found := known.get(diff)) is None:
        if diff.patch and diff.old_text is None and diff.new_text is None:
            lines = [line for part in file_patches(diff.patch) for line in _of_patch(part, say)]
        else:
            lines = _of_texts(diff.old_text or "", diff.new_text or "", say)
        signs = Counter(line[:1] for line in lines)
        found = known[diff] = Comparison(lines, signs["+"], signs["-"])
    return found


def count_changed(old: str, new: str) -> tuple[int, int]:
    """The lines added and removed, between texts whose line endings are alike."""
    before, after = _split(old), _split(new)
    unchanged = len(most_unchanged(before, after)) if before and after else 0
    return len(after) - unchanged, len(before) - unchanged


def _of_patch(patch: str, say: Translator) -> list[str]:
    """Where every line ends in CRLF, the CR is left out."""
    lines = _split(patch)
    names = 0
    while names < len(lines) and lines[names].startswith(_FILE_HEADERS):
        names += 1
    found = [REMARK + each for each in lines[:names]]
    body = "".join(f"{each}\n" for each in lines[names:])
    if not _LF_LINE.search(body):
        body = re.sub(r"\r\n(?!\\)", "\n", body)
    elif "\r\n" in body:
        body = _REPLACEMENT.sub(lambda found: _compared_again(found, say), body)
    return found + _split(body)


def _compared_again(replacement: re.Match[str], say: Translator) -> str:
    """A patch marks a line whose ending alone has changed."""
    old, new = ("".join(f"{line[1:]}\n" for line in _split(side)) for side in replacement.groups())
    if not new or "\r\n" not in replacement[0]:
        return replacement[0]
    return "".join(f"{line}\n" for line in _of_texts(old, new, say))


def _of_texts(old: str, new: str, say: Translator) -> list[str]:
    """A change of line endings is told once. A CR shows only in a text that has both endings."""
    before, after = _split(old.replace("\r\n", "\n")), _split(new.replace("\r\n", "\n"))
    unchanged = most_unchanged(before, after)
    was, now = _endings(old), _endings(new)
    found = []
    if {was, now} == {"CRLF", "LF"}:
        found.append("\\ " + say("Line endings change from {old} to {new}", old=was, new=now))
    elif "mixed" in (was, now):
        raw_old, raw_new = _split(old), _split(new)
        if count := sum(raw_old[i] != raw_new[j] for i, j in unchanged):
            remark = say.counted(
                "Line endings change on {count} unmarked line",
                "Line endings change on {count} unmarked lines",
                count,
            )
            found.append(f"\\ {remark}")
        before = raw_old if was == "mixed" else before
        after = raw_new if now == "mixed" else after
    marked = _marked(before, after, unchanged)
    runs = [list(run) for _, run in groupby(marked, lambda line: line[0] == " ")]
    for position, run in enumerate(runs):
        if run[0][0] == " ":
            above = _CONTEXT if position > 0 else 0
            below = _CONTEXT if position < len(runs) - 1 else 0
            if (hidden := len(run) - above - below) > 1:
                remark = say.counted("{count} unchanged line", "{count} unchanged lines", hidden)
                run[above : above + hidden] = [f"@@ {remark}"]
        found += run
    if old and new and old.endswith("\n") != new.endswith("\n"):
        remark = (
            say("The last newline is removed")
            if old.endswith("\n")
            else say("The last newline is added")
        )
        found.append(f"\\ {remark}")
    return found


def _endings(text: str) -> str:
    lines, pairs = text.count("\n"), text.count("\r\n")
    if not pairs:
        return "LF" if lines else "none"
    return "CRLF" if pairs == lines else "mixed"


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _marked(old: list[str], new: list[str], unchanged: list[_Places]) -> Iterator[str]:
    i = j = 0
    for next_i, next_j in [*unchanged, (len(old), len(new))]:
        if (i, j) != (next_i, next_j):
            yield from (f"-{line}" for line in old[i:next_i])
            yield from (f"+{line}" for line in new[j:next_j])
        if next_i < len(old):
            yield f" {old[next_i]}"
        i, j = next_i + 1, next_j + 1


def file_patches(patch: str) -> list[str]:
    """A patch without git's own headers is cut at each pair of names."""
    if _FILE_START.search(patch):
        return [part for part in _FILE_START.split(patch) if part]
    starts = [0, *(names.start() for names in _NAMES.finditer(patch) if names.start())]
    return [patch[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def names_in(patch: str) -> set[str]:
    """What one file's patch calls it, with and without git's `a/` and `b/`."""
    names = _NAME.findall(_HUNK_START.split(patch)[0])
    return {*names, *(name[2:] for name in names if name.startswith(("a/", "b/")))}


def with_own_patches(diffs: list[Diff]) -> list[Diff]:
    """A patch of several files comes on the first of their diffs."""
    found: list[Diff] = []
    parts: dict[int, str] = {}
    named: dict[str, list[int]] = {}
    for diff in diffs:
        if diff.patch:
            parts, named = dict(enumerate(file_patches(diff.patch))), {}
            for number, part in parts.items():
                for name in names_in(part):
                    named.setdefault(name.replace("\\", "/").lstrip("/"), []).append(number)
        names = _names_for(diff.path) if diff.new_text is None else ()
        own = next(
            (parts.pop(n) for name in names for n in named.get(name, ()) if n in parts), None
        )
        if not own and diff.patch and len(diffs) == len(parts) == 1:
            own = diff.patch
        found.append(patched(diff, patch=own))
    return found


def _names_for(path: str) -> Iterator[str]:
    """A patch may name a file from any folder above it. The longest name comes first."""
    steps = path.replace("\\", "/").split("/")
    return ("/".join(steps[start:]) for start in range(len(steps)))


def diffs_in_patch(text: str, path: str | None) -> list[Diff]:
    """`path` is the file, if the call names it. A patch of another form gives nothing."""
    if text.lstrip().startswith("*** Begin Patch"):
        return [diff for section in _SECTION.findall(text) for diff in _of_section(*section)]
    if not re.search(r"^@@ -\d", text, re.MULTILINE):
        return []
    parts = [part for part in file_patches(text.lstrip("\n")) if "@@ -" in part]
    found = []
    for part in parts:
        sides = _SIDES.search(part)
        old, new = sides.groups() if sides else (None, None)
        operation = "add" if old == _NO_FILE else "delete" if new == _NO_FILE else "modify"
        name = path if path and len(parts) == 1 else old if new == _NO_FILE else new
        if not name:
            return []
        found.append(Diff(path=name, patch=part, operation=operation))
    return found


def _of_section(verb: str, path: str, target: str, body: str) -> Iterator[Diff]:
    """One file of a `*** Begin Patch`, whose hunks have no sizes. Each is a diff of its own."""
    if verb == "Delete":
        yield Diff(path=path, operation="delete")
        return
    if target:
        yield Diff(path=target, old_path=path, operation="move")
    for hunk in re.split(r"^@@.*\n", body, flags=re.MULTILINE):
        lines = [" \n" if line == "\n" else line for line in _LINE.findall(hunk)]
        old, new = "".join(_side(lines, "-")), "".join(_side(lines, "+"))
        if verb == "Add":
            yield Diff(path=path, new_text=new, operation="add")
        elif old != new:
            yield Diff(path=target or path, old_text=old or None, new_text=new)


def hunks(patch: str) -> list[tuple[str, str]] | None:
    """The old and the new text of each hunk, or `None` if one is not as long as it says."""
    found = []
    for hunk in _HUNK_START.split(patch)[1:]:
        header, *lines = _LINE.findall(hunk)
        old, new = list(_side(lines, "-")), list(_side(lines, "+"))
        sizes = _HUNK_HEADER.match(header)
        if not sizes or [int(size) for size in sizes.groups("1")] != [len(old), len(new)]:
            return None
        found.append(("".join(old), "".join(new)))
    return found


def _side(lines: list[str], sign: str) -> Iterator[str]:
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if line.startswith((sign, " ")):
            text = line[1:].removesuffix("\n")
            yield text if following.startswith("\\") else f"{text}\n"


def most_unchanged(old: list[str], new: list[str]) -> list[_Places]:
    """Some agents send the whole file for a small edit, so only its middle is searched."""
    head = count_shared(old, new)
    tail = count_shared(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    middle = _searched(old[head:old_end], new[head:new_end])
    return [
        *zip(range(head), range(head), strict=True),
        *((head + i, head + j) for i, j in middle),
        *zip(range(old_end, len(old)), range(new_end, len(new)), strict=True),
    ]


def count_shared(old: list[str], new: list[str]) -> int:
    """How many lines they both begin with."""
    return sum(takewhile(bool, map(eq, old, new)))


def _searched(old: list[str], new: list[str]) -> list[_Places]:
    most_possible = (Counter(old) & Counter(new)).total()
    if not most_possible:
        return []
    anchored = _unchanged(old, new, _anchors(old, new))
    if len(anchored) == most_possible:
        return anchored
    # Anchors mislead where one has moved past many repeated lines.
    return max(anchored, _unchanged(old, new, []), key=len)


def _unchanged(old: list[str], new: list[str], anchors: list[_Places]) -> list[_Places]:
    """The anchors, and the lines between them that both texts have."""
    found: list[_Places] = []
    i = j = 0
    for anchor_i, anchor_j in [*anchors, (len(old), len(new))]:
        end_i, end_j = anchor_i, anchor_j
        while i < end_i and j < end_j and old[end_i - 1] == new[end_j - 1]:
            end_i, end_j = end_i - 1, end_j - 1
        while i < end_i and j < end_j:
            before, after = old[i : min(i + _WINDOW, end_i)], new[j : min(j + _WINDOW, end_j)]
            if matches := _matches(before, after):
                found += [(i + down_old, j + down_new) for down_old, down_new in matches]
                i, j = found[-1][0] + 1, found[-1][1] + 1
            elif end_i - i > end_j - j:
                i += _WINDOW
            else:
                j += _WINDOW
        found += zip(range(end_i, anchor_i + 1), range(end_j, anchor_j + 1), strict=True)
        i, j = anchor_i + 1, anchor_j + 1
    return found[:-1]  # The last is the end of the texts.


def _matches(old: list[str], new: list[str]) -> list[_Places]:
    """Lines that simply lie side by side, unless `difflib` finds more."""
    if old[0] == new[0]:
        return [(0, 0)]
    if set(old).isdisjoint(new):
        return []
    side_by_side = [(n, n) for n in range(min(len(old), len(new))) if old[n] == new[n]]
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    searched = [(i + n, j + n) for i, j, size in blocks for n in range(size)]
    return max(side_by_side, searched, key=len)


def _anchors(old: list[str], new: list[str]) -> list[_Places]:
    """The most lines that each text has just once, and that both have in the same order."""
    in_new = _unique(new)
    ends: list[int] = []
    chains: list[_Places | None] = [None]
    earlier = {}
    for line, i in _unique(old).items():
        if (j := in_new.get(line)) is not None:
            length = bisect_left(ends, j)
            earlier[i, j] = chains[length]
            ends[length : length + 1], chains[length + 1 : length + 2] = [j], [(i, j)]
    found, pair = [], chains[-1]
    while pair:
        found.append(pair)
        pair = earlier[pair]
    return found[::-1]


def _unique(lines: list[str]) -> dict[str, int]:
    last = {line: place for place, line in enumerate(lines)}
    first = {line: place for place, line in reversed(list(enumerate(lines)))}
    return {line: place for line, place in last.items() if first[line] == place}
