"""Read-only text, in rows of styled spans."""

from contextlib import contextmanager
from itertools import chain
from tkinter import Text, font, ttk

from chat.spans import PAPER, STYLES

_GAP = "\n\n"


class Label(ttk.Label):
    """It wraps at whatever width it is given."""

    def __init__(self, parent, text="", is_bold=False):
        super().__init__(parent, text=text, width=1, font=_font(bold=is_bold))
        self.bind("<Configure>", lambda event: self.configure(wraplength=event.width - 4))

    def set_text(self, text):
        self.configure(text=text)


class TextView(ttk.Frame):
    """Row `n` starts at the mark `rown`, and one more mark stands after the last row."""

    def __init__(self, parent, height=1, follows=True):
        super().__init__(parent)
        self._text = text = Text(self, width=1, height=height, wrap="word")
        self._bar = ttk.Scrollbar(self, command=text.yview)
        text.configure(background=PAPER, relief="flat", padx=6, pady=4)
        text.configure(font=_font(mono=True), yscrollcommand=self._scrolled)
        self._bar.pack(side="right", fill="y")
        text.pack(fill="both", expand=True)
        for name, style in STYLES.items():
            face = _font(style.bold, style.italic, style.mono)
            text.tag_configure(name, foreground=style.colour, font=face)
        text.tag_raise("sel")
        text.bind("<Button-1>", lambda _: text.focus_set())  # So that a selection can be copied.
        text.bind("<Configure>", self._follow)
        self._is_following, self._top = follows, "1.0"
        self._count = 0
        self._mark_end()

    @contextmanager
    def editing(self):
        self._text.configure(state="normal")
        yield
        self._text.configure(state="disabled")
        self._follow()

    def write(self, spans, at="end"):
        self._text.insert(at, "", "", *chain.from_iterable((text, tag) for tag, text in spans))

    def clear_rows(self):
        self._text.delete("1.0", "end")
        self._count = 0

    def add_row(self, spans):
        self.write([*spans, ("agent", _GAP)])
        self._count += 1
        self._mark_end()

    def replace_row(self, index, spans):
        self._text.delete(f"row{index}", _end_of(index))
        self.extend_row(index, spans)

    def extend_row(self, index, spans):
        self.write(spans, _end_of(index))

    def _scrolled(self, top, bottom):
        """Follow the end, from when it is reached until the user scrolls up."""
        self._bar.set(top, bottom)
        # The fractions are estimates that drift while Tk measures a long text.
        is_at_end = self._text.dlineinfo("end - 1 chars") is not None
        if is_at_end or self._text.compare("@0,0", "<", self._top):
            self._is_following = is_at_end
        self._top = self._text.index("@0,0")

    def _follow(self, *_):
        if self._is_following:
            self._text.yview("end")

    def _mark_end(self):
        self._text.mark_set(f"row{self._count}", "end - 1 chars")
        self._text.mark_gravity(f"row{self._count}", "left")


def _end_of(index):
    return f"row{index + 1} - {len(_GAP)} chars"


def _font(bold=False, italic=False, mono=False):
    base = font.nametofont("TkFixedFont" if mono else "TkDefaultFont").actual()
    return (
        base["family"],
        base["size"],
        "bold" if bold else "normal",
        "italic" if italic else "roman",
    )
