"""Links in an agent's text. Any scheme but these could start a program or read a file."""

import ntpath
import posixpath
import re
import webbrowser
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from silo_state import Location
from silo_state.chat._values import Action

_SAFE_STARTS = ("http://", "https://", "mailto:")
_LOCAL_FILE = re.compile(r"file:(?://(?:localhost)?(?=/))?(?:/(?=[a-z]:))?", re.IGNORECASE)
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
# Two slashes name another machine, which an editor would connect to.
_ELSEWHERE = re.compile(r"[/\\]{2}|www\.|[a-z][a-z+-]+:|[\w.+-]{2,}:(?!L?\d)")
_LINE_AFTER_PATH = re.compile(r":L?(\d{1,9})(?:[-:]L?\d+){0,3}$")
_LINE_IN_FRAGMENT = re.compile(r"L?(\d{1,9})(?:[-:,CL]+\d+)*")


def link(
    url: str,
    label: str = "",
    *,
    on_location: Callable[[Location], object] | None = None,
    folder: str | None = None,
) -> Action | None:
    """A file is only ever given to `on_location`. A relative path starts from `folder`."""
    if url.lower().startswith(_SAFE_STARTS) and url.isprintable():
        return Action(label or url, partial(_open, url), hint=url)
    if on_location is None or (place := location_in(url, folder)) is None:
        return None
    hint = place.path if place.line is None else f"{place.path}:{place.line}"
    return Action(label or hint, partial(on_location, place), hint=hint)


def _open(url: str) -> bool:
    return webbrowser.open(url)


def location_in(url: str, folder: str | None) -> Location | None:
    address, _, fragment = url.partition("#")
    if scheme := _LOCAL_FILE.match(address):
        address = address[scheme.end() :]
    path = unquote(address.partition("?")[0])
    if _ELSEWHERE.match(path) or not path.isprintable():
        return None
    line = _LINE_IN_FRAGMENT.fullmatch(fragment) or _LINE_AFTER_PATH.search(path)
    path = _LINE_AFTER_PATH.sub("", path)
    if not path:
        return None
    if folder and not (path.startswith(("/", "~")) or _DRIVE.match(path)):
        paths = ntpath if _DRIVE.match(folder) else posixpath
        path = paths.normpath(paths.join(folder, path))
    return Location(path=path, line=int(line[1]) if line else None)
