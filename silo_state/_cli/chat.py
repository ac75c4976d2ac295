"""`silo-state chat`: a workspace's panel in a window, on the last conversation in this folder."""

import gc
import hashlib
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import TypeAlias

import reactivex
from attrs import evolve
from reactivex import Observable, operators
from reactivex.disposable import Disposable

from silo_state import InstalledAgent, RecordingError, UsageError
from silo_state._cli.terminal import one_line, secrets_of
from silo_state.chat import ChatModel, Workspace

DEMO = InstalledAgent(
    id="demo", name="Demo agent", command=(sys.executable, "-m", "silo_state.demo_agent")
)
_QT_REMEDY = "install 'silo-state[qt]' and a binding, such as PySide6"
_POLL_MS = 200

# It shows a workspace under a note, until it is closed or the event is set. It polls that, since
# Python handles no signal while a toolkit's loop is idle.
_Window: TypeAlias = Callable[[Workspace, Observable[str], Event], None]


def chat_in_window(
    agents: Sequence[InstalledAgent], toolkit: str | None, cwd: str | None, *, is_new: bool
) -> None:
    show = _open_window(toolkit)  # First, so that nothing is written if there can be none.
    agents, folder = _told_apart(agents), os.path.realpath(cwd or ".")
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    # Raised inside a toolkit's callback, `KeyboardInterrupt` would be printed and forgotten.
    interrupted = Event()
    with ExitStack() as stack:

        def begin(kept_in: Path) -> Workspace:
            workspace = Workspace(kept_in, agents, cwd=folder, terminal_auth=True)
            stack.enter_context(workspace)
            _delete_unused(workspace)
            model = (None if is_new else _reopen_last(workspace, folder)) or workspace.new()
            model.store.reconnect()  # Its options and sign-in are to be had before a prompt.
            return workspace

        try:
            workspace, warning = begin(Path(state, "silo-state-panel")), ""
        except (OSError, RecordingError) as error:
            workspace = begin(Path(stack.enter_context(TemporaryDirectory())))
            warning = f"This conversation is not saved. {error}"
        before = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
        stack.callback(signal.signal, signal.SIGINT, before)
        gc.freeze()  # Or each full collection would stall the window to walk the toolkit's objects.
        stack.callback(gc.unfreeze)
        notes = _of_current(workspace, partial(_notes, agents, warning), warning)
        show(workspace, notes, interrupted)
    if interrupted.is_set():
        raise KeyboardInterrupt


def _told_apart(agents: Sequence[InstalledAgent]) -> list[InstalledAgent]:
    """A conversation knows its agent by name, and one program, such as npx, may run many.

    So a bare command goes by the name of the agent that has it, or else gains a digest: its
    arguments may hold a key.
    """
    first, *others = agents
    if first.name == first.command[0] and first.command[1:] and not first.env:
        digest = hashlib.sha256(ascii(first.command).encode()).hexdigest()[:6]
        same = (each for each in others if (each.command, each.env) == (first.command, first.env))
        first = next(same, evolve(first, name=f"{Path(first.name).name} ({digest})"))
    return list(dict.fromkeys([first, *others]))


def _reopen_last(workspace: Workspace, folder: str) -> ChatModel | None:
    """The first agent's last conversation in the folder, unless another window has it."""
    wanted = workspace.agents[0], folder
    while True:
        ours = [each for each in workspace.conversations if (each.agent, each.cwd) == wanted]
        used = [each for each in ours if each.title]
        if used or not workspace.is_listing:
            break
        workspace.pump()
    with suppress(RecordingError):
        if ours and (model := workspace.open((used or ours)[0].path)).state.can_send:
            return model
    return None


def _delete_unused(workspace: Workspace) -> None:
    """Or each press of New would leave an empty row for good. Another window's are left."""
    for path in [each.path for each in workspace.conversations if not each.title]:
        with suppress(RecordingError):
            model, damage = workspace.open(path), list[object]()
            now = model.store.snapshot
            model.store.on_diagnostic.subscribe(damage.append).dispose()
            has_prompts = now.turns or now.queued_prompts or now.held_prompts
            if not (has_prompts or model.draft or model.state.attachments or damage):
                workspace.delete(path)


def _of_current(
    workspace: Workspace, follow: Callable[[ChatModel], Observable[str]], otherwise: str
) -> Observable[str]:
    def texts(model: ChatModel | None) -> Observable[str]:
        return follow(model) if model else reactivex.just(otherwise)

    return workspace.on_current_changed.pipe(operators.map(texts), operators.switch_latest())


def _titles(model: ChatModel) -> Observable[str]:
    """Other programs can read a window's title, and an agent may quote a secret in its own."""
    hide = secrets_of(model.store).hide
    return model.on_state_changed.pipe(operators.map(attrgetter("title")), operators.map(hide))


def _notes(agents: Sequence[InstalledAgent], warning: str, model: ChatModel) -> Observable[str]:
    def note(is_empty: bool) -> str:
        lines, folder = [warning], model.store.cwd
        if not os.path.isdir(folder):
            lines.append(f"The folder of this conversation is gone: {folder}")
        elif is_empty:
            lines.append(f"This conversation works in {folder}")
        if is_empty and list(agents) == [DEMO]:
            lines.append(
                "No other agent was found, and the demo only follows a script. Install one, such"
                " as opencode, or name its command: silo-state chat -- COMMAND"
            )
        elif is_empty and agents[0] == DEMO:
            lines.append("The demo agent only follows a script. New offers the real ones.")
        return "\n".join(one_line(line) for line in lines if line)

    return model.store.select(lambda snapshot: not snapshot.transcript).pipe(operators.map(note))


def _open_window(toolkit: str | None) -> _Window:
    if toolkit != "tk":
        try:
            return _qt_window()
        except ImportError as error:
            if toolkit:
                raise UsageError(f"Qt cannot be loaded ({error}): {_QT_REMEDY}.") from error
    try:
        return _tk_window()
    except ImportError as error:
        raise UsageError(f"This Python has no tkinter. To use Qt, {_QT_REMEDY}.") from error


def _qt_window() -> _Window:
    from qtpy import QtCore, QtWidgets

    from silo_state import qt

    said: list[str] = []

    def hear(kind: QtCore.QtMsgType, context: object, text: str) -> None:
        said.append(text)
        if kind == QtCore.QtMsgType.QtFatalMsg:  # Qt aborts when this returns.
            cause = one_line(said[0].strip())
            print(f"silo-state: Qt cannot open a window: {cause}", file=sys.stderr, flush=True)
            os._exit(1)

    before = QtCore.qInstallMessageHandler(hear)
    app = QtWidgets.QApplication(["silo-state"])
    QtCore.qInstallMessageHandler(before)

    def show(workspace: Workspace, notes: Observable[str], interrupted: Event) -> None:
        window, note = QtWidgets.QWidget(), QtWidgets.QLabel()
        note.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        note.setWordWrap(True)
        note.setMargin(8)
        note.setMinimumWidth(1)  # Or a long path would widen the window.
        layout, panel = QtWidgets.QVBoxLayout(window), qt.WorkspacePanel(workspace, window)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(panel, 1)
        layout.addWidget(note)

        def show_note(text: str) -> None:
            note.setText(text)
            note.setVisible(bool(text))

        qt.dispose_with(window, notes.subscribe(show_note))
        titles = _of_current(workspace, _titles, "silo-state")
        qt.dispose_with(window, titles.subscribe(window.setWindowTitle))
        timer = QtCore.QTimer(window)
        timer.timeout.connect(lambda: interrupted.is_set() and app.closeAllWindows())
        timer.start(_POLL_MS)
        window.resize(panel.sizeHint())
        window.show()
        panel.setFocus()
        app.exec()

    return show


def _tk_window() -> _Window:
    import tkinter
    from tkinter import ttk

    from silo_state import tk

    try:
        root = tkinter.Tk()
    except tkinter.TclError as error:
        raise UsageError(f"Tk cannot open a window: {error}") from error

    def show(workspace: Workspace, notes: Observable[str], interrupted: Event) -> None:
        panel, note = tk.WorkspacePanel(root, workspace), ttk.Label(root, padding=8, width=1)
        panel.pack(fill="both", expand=True)
        note.bind("<Configure>", lambda event: note.configure(wraplength=event.width - 16))

        def show_note(text: str) -> None:
            note.configure(text=text)
            if text:
                note.pack(side="bottom", fill="x", before=panel)
            else:
                note.pack_forget()

        timer = ""

        def poll() -> None:
            nonlocal timer
            timer = root.after(_POLL_MS, poll)
            if interrupted.is_set():
                root.destroy()

        timer = root.after(0, poll)
        tk.dispose_with(panel, Disposable(lambda: root.after_cancel(timer)))
        tk.dispose_with(panel, notes.subscribe(show_note))
        tk.dispose_with(panel, _of_current(workspace, _titles, "silo-state").subscribe(root.title))
        root.geometry(f"{panel['width']}x{panel['height']}")
        panel.focus_set()
        root.mainloop()

    return show
