"""The window of `silo-state chat`, in Tk."""

import tkinter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tkinter import filedialog, messagebox, ttk

from reactivex.disposable import Disposable

from silo_state import UsageError, tk
from silo_state._cli.conversations import Conversations, Item, titles
from silo_state.chat import ChatModel


class TkWindow:
    def __init__(self) -> None:
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            raise UsageError(f"Tk cannot open a window: {error}") from error
        self._panel: tk.ChatPanel | None = None

    def run(self, conversations: Conversations, is_over: Callable[[], bool]) -> None:
        root = self._root
        bar = ttk.Frame(root, padding=(8, 6))
        bar.pack(fill="x")
        for item in conversations.buttons:
            _button(bar, item).pack(side="left", fill="y", padx=(0, 6))
        note = ttk.Label(root, padding=8)
        note.bind("<Configure>", lambda event: note.configure(wraplength=event.width - 16))

        def show_note(text: str) -> None:
            note.configure(text=text)
            if text:
                note.pack(fill="x", after=bar)
            else:
                note.pack_forget()

        tk.dispose_with(note, conversations.on_note.subscribe(show_note))
        tk.dispose_with(bar, conversations.on_model.subscribe(self._show))

        def poll() -> None:
            self._timer = root.after(200, poll)
            if is_over():
                root.destroy()

        self._timer = root.after(0, poll)
        tk.dispose_with(bar, Disposable(lambda: root.after_cancel(self._timer)))
        root.geometry("760x820")
        root.mainloop()

    def tell(self, text: str) -> None:
        self._ask(messagebox.showinfo, message=text)

    def confirm(self, question: str) -> bool:
        return bool(self._ask(messagebox.askyesno, message=question, default="no"))

    def ask_where_to_save(self, suggestion: Path) -> Path | None:
        file = self._ask(
            filedialog.asksaveasfilename, initialdir=suggestion.parent, initialfile=suggestion.name
        )
        return Path(str(file)) if file else None

    def _ask(self, dialog: Callable[..., object], **options: object) -> object:
        with suppress(tkinter.TclError):  # The window was closed under the dialog.
            return dialog(parent=self._root, **options)
        return None

    def _show(self, model: ChatModel) -> None:
        if self._panel:
            self._panel.destroy()
        self._panel = panel = tk.ChatPanel(self._root, model)
        panel.pack(fill="both", expand=True)
        tk.dispose_with(panel, titles(model).subscribe(self._root.title))
        panel.focus_set()


def _button(bar: ttk.Frame, item: Item) -> ttk.Widget:
    if not item.menu:
        return ttk.Button(bar, text=item.label, command=item.run or "")
    button = ttk.Menubutton(bar, text=item.label)
    button["menu"] = _menu(button, item.menu)
    return button


def _menu(parent: tkinter.Misc, items: Callable[[], Sequence[Item]]) -> tkinter.Menu:
    def fill() -> None:
        menu.delete(0, "end")
        for submenu in menu.winfo_children():
            submenu.destroy()
        for item in items():
            _add(menu, item)

    menu = tkinter.Menu(parent, tearoff=False, postcommand=fill)
    return menu


def _add(menu: tkinter.Menu, item: Item) -> None:
    if item.menu:
        menu.add_cascade(label=item.label, menu=_menu(menu, item.menu))
    elif not item.run:
        menu.add_command(label=item.label, state="disabled")
    elif item.is_ticked:
        menu.add_radiobutton(label=item.label, command=item.run, value="ticked")
        menu.setvar("selectedButton", "ticked")  # Tk's default variable for such a line.
    else:
        menu.add_command(label=item.label, command=item.run)
