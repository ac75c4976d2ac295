"""A panel's look and feel: colours mixed from the app's own, and which clicks count."""

import math
from collections.abc import Iterable
from time import monotonic
from typing import TypeAlias

Rgb: TypeAlias = tuple[int, int, int]

# For a light background, and for a dark one.
_HUES = {
    "red": ((190, 32, 44), (255, 128, 122)),
    "green": ((22, 116, 52), (104, 208, 126)),
    "yellow": ((142, 92, 0), (228, 184, 84)),
    "blue": ((10, 94, 200), (118, 178, 255)),
    "magenta": ((126, 66, 200), (206, 160, 255)),
    "cyan": ((12, 112, 124), (96, 204, 214)),
}
_MARKER_PEN = (255, 200, 0)
# Many dark palettes keep a light one's deep blue for links, which falls below this.
_LEAST_CONTRAST = 3
_SETTLING_SECONDS = 0.3


def colours(
    background: Rgb, text: Rgb, links: Iterable[Rgb] = (), accents: Iterable[Rgb] = ()
) -> dict[str, str]:
    """`#rrggbb` for each of a span's colours, and for the surfaces that text lies on.

    Of the app's `links` and `accents`, the first that can be read on the background is taken.
    """
    is_dark = sum(background) < sum(text)
    hues = {name: pair[is_dark] for name, pair in _HUES.items()}

    def mixed(colour: Rgb, share: float) -> Rgb:
        red, green, blue = (
            round(under + (over - under) * share)
            for under, over in zip(background, colour, strict=True)
        )
        return red, green, blue

    def first_legible(offered: Iterable[Rgb]) -> Rgb:
        legible = (each for each in offered if _contrast(each, background) >= _LEAST_CONTRAST)
        return next(legible, hues["blue"])

    accent = first_legible(accents)
    found = hues | {
        "background": background,
        "text": text,
        "link": first_legible(links),
        "accent": accent,
        "found": mixed(_MARKER_PEN, 0.35 if is_dark else 0.6),
        "dim": mixed(text, 0.64),
        "border": mixed(text, 0.18),
        "surface": mixed(text, 0.055),
        "user": mixed(accent, 0.12),
        "added": mixed(hues["green"], 0.16),
        "removed": mixed(hues["red"], 0.15),
        "error": mixed(hues["red"], 0.1),
    }
    return {name: "#{:02x}{:02x}{:02x}".format(*colour) for name, colour in found.items()}


def _contrast(one: Rgb, other: Rgb) -> float:
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: Rgb) -> float:
    red, green, blue = (math.pow((each / 255 + 0.055) / 1.055, 2.4) for each in colour)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


class ClickGuard:
    """A press just after a button appears or moves was aimed at something else."""

    def __init__(self) -> None:
        self._place: tuple[int, int] | None = None
        self._since = 0.0

    def note_place(self, x: int, y: int) -> None:
        """Say where the button is within its window, whenever it is drawn or pressed."""
        if (x, y) != self._place:
            self._place, self._since = (x, y), monotonic()

    def allows_a_press(self) -> bool:
        """Whether the button has been still for long enough."""
        return self._place is not None and monotonic() - self._since >= _SETTLING_SECONDS
