"""End Tk's application while it asks a question, as Ctrl+C does, and print the answer."""

import tkinter

from silo_state._cli.tk_window import TkWindow


def close_once_asked():
    root.after(10, root.destroy if root.tk.call("grab", "current") else close_once_asked)


window = TkWindow()
root = tkinter._default_root
close_once_asked()
print(window.confirm("Leave?"))
