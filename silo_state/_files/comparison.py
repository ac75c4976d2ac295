"""A diff as marked lines. A panel's rows and `changed_files` both count these."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from weakref import WeakKeyDictionary

from attrs import frozen

from silo_state._files.matching import Places, most_unchanged
from silo_state._files.patches import file_patches
from silo_state._phrases import ENGLISH, Translator
from silo_state._state.content import Diff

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
            remark = (
                say("Line endings change on 1 unmarked line")
                if count == 1
                else say("Line endings change on {count} unmarked lines", count=count)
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
                run[above : above + hidden] = ["@@ " + say("{count} unchanged lines", count=hidden)]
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


def _marked(old: list[str], new: list[str], unchanged: list[Places]) -> Iterator[str]:
    i = j = 0
    for next_i, next_j in [*unchanged, (len(old), len(new))]:
        if (i, j) != (next_i, next_j):
            yield from (f"-{line}" for line in old[i:next_i])
            yield from (f"+{line}" for line in new[j:next_j])
        if next_i < len(old):
            yield f" {old[next_i]}"
        i, j = next_i + 1, next_j + 1
