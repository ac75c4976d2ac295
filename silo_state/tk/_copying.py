"""Copying a selection, less what the panel drew around the words."""

import tkinter


def copy_selection(text: tkinter.Text, *_: object) -> str:
    if selection := text.tag_ranges("sel"):
        text.clipboard_clear()
        text.clipboard_append(_words(text, str(selection[0]), str(selection[-1])))
    return "break"


def _words(text: tkinter.Text, start: str, end: str) -> str:
    pieces, is_aside = [], "aside" in text.tag_names(start)
    for kind, value, _ in text.dump(start, end, text=True, tag=True):
        if kind == "text":
            if not is_aside:
                pieces.append(value)
        elif value == "aside":
            is_aside = kind == "tagon"
        elif (kind, value) == ("tagon", "joint") and pieces:
            pieces[-1] = pieces[-1].removesuffix("\n")
    return "".join(pieces)
