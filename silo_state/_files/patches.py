"""Reading a git patch: the part for each file, and the two sides of each hunk."""

import re
from collections.abc import Iterator

_LINE = re.compile(r".*\n|.+")
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_FILE_START = re.compile(r"^(?=diff --git |Index: )", re.MULTILINE)
_HUNK_START = re.compile(r"^(?=@@)", re.MULTILINE)
_NAMES = re.compile(r"^--- .*\n\+\+\+ .*\n(?=@@ )", re.MULTILINE)
_NAME = re.compile(r'^(?:\+\+\+|---|rename to|copy to|Index:) "?([^\t\r\n"]+)', re.MULTILINE)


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
