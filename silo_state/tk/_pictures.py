"""An image file's bytes as a picture that Tk can show."""

import struct
import tkinter
from contextlib import suppress
from math import ceil

_MOST_PIXELS = 16_000_000


def picture(master: tkinter.Misc, data: bytes, room: tuple[int, int]) -> tkinter.PhotoImage | None:
    """A PNG or GIF, shrunk to fit. A small file can claim a huge size, so that is read first."""
    with suppress(tkinter.TclError, struct.error):
        kind, layout = ("gif", "<6xHH") if data.startswith(b"GIF") else ("png", ">16xII")
        width, height = struct.unpack_from(layout, data)
        if 0 < width * height <= _MOST_PIXELS:
            whole = tkinter.PhotoImage(master=master, data=data, format=kind)
            shrink = ceil(max(width / room[0], height / room[1]))
            return whole.subsample(shrink) if shrink > 1 else whole
    return None
