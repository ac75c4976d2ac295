"""A full chat panel in Tk: python panel_tk.py [--new] [agent command]"""

from tkinter import Tk

from chat.launch import open_chat
from chat.tk.window import Window

if __name__ == "__main__":
    root = Tk()
    chat = open_chat()
    with chat.store:
        Window(root, chat)
        root.mainloop()
