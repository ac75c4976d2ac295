"""Our own phrases, in an app's language.

Each is a literal that is the first argument of `say`, `_say` or `phrase`, so xgettext finds it.
"""

from collections.abc import Callable
from string import Formatter


def phrase(english: str) -> str:
    """Mark a phrase in a table, which is said later."""
    return english


class Translator:
    """It asks for each phrase once. One that the app fails to translate stays in English."""

    def __init__(
        self, translate: Callable[[str], str], report: Callable[[Exception], object]
    ) -> None:
        self._translate = translate
        self._report = report
        self._known: dict[str, str] = {}

    def __call__(self, english: str, /, **values: str | int) -> str:
        """An agent's text may only be among the `values`."""
        if english not in self._known:
            self._known[english] = english
            try:
                self._known[english] = _checked(english, self._translate(english))
            except Exception as error:
                self._report(error)
        written = {name: f"{v:,}" if isinstance(v, int) else v for name, v in values.items()}
        return self._known[english].format_map(written)


ENGLISH = Translator(phrase, lambda error: None)


def _checked(english: str, given: object) -> str:
    if isinstance(given, str) and given.strip() and _placeholders(given) == _placeholders(english):
        return given
    raise ValueError(
        f"translate gave {given!r} for {english!r}. Give words with the same placeholders."
    )


def _placeholders(text: str) -> set[tuple[str | None, ...]] | None:
    """`None` if a brace has no partner."""
    try:
        return {part[1:] for part in Formatter().parse(text) if part[1] is not None}
    except ValueError:
        return None
