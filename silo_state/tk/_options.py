"""`OptionBar`."""

import tkinter
from functools import partial

from silo_state import SessionStore
from silo_state.chat import Action, ChatModel, Control
from silo_state.tk._chat_widget import ChatWidget
from silo_state.tk._theme import font, paint, showable
from silo_state.tk._widgets import Button, Flow

_MENU_ROWS = 24


class OptionBar(ChatWidget):
    """A menu or a switch for each config option, in as many lines as they need."""

    def __init__(self, master: tkinter.Misc, source: ChatModel | SessionStore) -> None:
        super().__init__(master, source)
        self._flow = Flow(self, gap=0)
        self._flow.grid(sticky="ew")
        self._buttons: dict[str, Button] = {}
        self._menu = tkinter.Menu(self, tearoff=False, relief="solid", bd=1, activeborderwidth=0)
        paint(self._menu, foreground="text", activeforeground="text", activebackground="user")
        self._watch(self._draw, "controls")

    def _draw(self, controls: tuple[Control, ...]) -> None:
        for key in self._buttons.keys() - {each.key for each in controls}:
            self._buttons.pop(key).destroy()
        for control in controls:
            if control.is_switch:
                text = f"{'☑' if control.selected == 1 else '☐'} {control.name}"
                action = Action(
                    text, partial(control.pick, int(control.selected != 1)), control.hint
                )
            else:
                value = control.choices[control.selected] if control.selected >= 0 else "none"
                text = f"{control.name}: {value} ▾"
                action = Action(text, partial(self._offer, control), control.hint)
            if control.key not in self._buttons:
                self._buttons[control.key] = Button(self._flow, action, "flat")
                self._buttons[control.key].configure(font=font(self, scale=0.9), pady=2)
            self._buttons[control.key].show(action, "flat" if control.is_enabled else "disabled")
            self._buttons[control.key].lift()  # The stacking order is that of layout and of Tab.
        self._flow.arrange()

    def _offer(self, control: Control) -> None:
        menu, button = self._menu, self._buttons[control.key]
        menu.delete(0, "end")
        for index, choice in enumerate(control.choices):
            menu.add_command(
                label=showable(choice),
                accelerator="✓" if index == control.selected else "",
                command=partial(control.pick, index),
                columnbreak=index % _MENU_ROWS == 0,
            )
        menu.tk_popup(button.winfo_rootx(), button.winfo_rooty() + button.winfo_height())
