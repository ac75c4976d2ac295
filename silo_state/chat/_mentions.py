"""An `@` in the prompt box, which the app completes to a path."""

import os
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeAlias

FindPaths: TypeAlias = Callable[[str], Iterable[str | os.PathLike[str]]]

# It begins a word, so that an email address is none.
_LAST_MENTION = re.compile(r"(?<!\S)@(\S*)\Z")
_MOST_PATHS = 50


def paths_for(text: str, find: FindPaths | None) -> tuple[str, ...]:
    mention = _LAST_MENTION.search(text)
    if mention is None or find is None:
        return ()
    return tuple(os.fsdecode(each) for each in islice(find(mention[1]), _MOST_PATHS))


def completed(text: str, path: str) -> str:
    return f"{_LAST_MENTION.sub('', text)}@{path} "
