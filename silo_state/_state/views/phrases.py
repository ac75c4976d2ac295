"""Our own phrases, in an app's language.

Each is a literal that is given to `say`, `_say` or `phrase`, or a pair of them that is given to
`counted` or `plurals`, so xgettext finds it.
"""

from collections.abc import Callable
from functools import partial
from string import Formatter


def phrase(english: str) -> str:
    """Mark a phrase in a table, which is said later."""
    return english


def plurals(singular: str, plural: str) -> tuple[str, str]:
    """Mark a pair in a table, which is counted later."""
    return singular, plural


class Translator:
    """It gives a phrase in the app's language, or in English if the app fails to translate it."""

    def __init__(
        self,
        translate: Callable[[str], str],
        report: Callable[[Exception], object],
        translate_plural: Callable[[str, str, int], str] | None = None,
    ) -> None:
        self._translate = translate
        self._translate_plural = translate_plural
        self._report = report
        self._known: dict[str, str] = {}
        self._failed: set[str] = set()

    def __call__(self, english: str, /, **values: str | int) -> str:
        """The phrase, with `values` in its placeholders. An agent's text may only be a value."""
        return _filled(self._translated(english), values)

    def counted(self, singular: str, plural: str, count: int, /, **values: str | int) -> str:
        """The form of a phrase that suits `count`, which is also the value of `{count}`."""
        english, other = (singular, plural) if count == 1 else (plural, singular)
        if self._translate_plural is None:
            form = self._translated(english)
        else:
            # A language's form for 1 may serve for 21 too, and then it needs the `{count}`.
            ask = partial(self._translate_plural, singular, plural, count)
            form = self._checked(ask, english, other)
        return _filled(form, {"count": count, **values})

    def _translated(self, english: str) -> str:
        if english not in self._known:
            self._known[english] = self._checked(partial(self._translate, english), english)
        return self._known[english]

    def _checked(self, ask: Callable[[], object], english: str, *other_forms: str) -> str:
        allowed = [_placeholders(each) for each in (english, *other_forms)]
        try:
            given = ask()
            if isinstance(given, str) and given.strip() and _placeholders(given) in allowed:
                return given
            raise ValueError(
                f"translate gave {given!r} for {english!r}. Give words with the same placeholders."
            )
        except Exception as error:
            if english not in self._failed:
                self._failed.add(english)
                self._report(error)
            return english


ENGLISH = Translator(phrase, lambda error: None)


def _filled(text: str, values: dict[str, str | int]) -> str:
    written = {name: f"{v:,}" if isinstance(v, int) else v for name, v in values.items()}
    return text.format_map(written)


def _placeholders(text: str) -> set[tuple[str | None, ...]] | None:
    """`None` if a brace has no partner."""
    try:
        return {part[1:] for part in Formatter().parse(text) if part[1] is not None}
    except ValueError:
        return None
