"""Printing a live session as it changes."""

from typing import cast

from silo_state import (
    ConfigOption,
    DelegationCounts,
    Message,
    Reset,
    Row,
    SessionStore,
    TextAppended,
    TranscriptChange,
)
from silo_state._cli import wording
from silo_state._cli.screen import Screen


class View:
    def __init__(self, store: SessionStore, screen: Screen) -> None:
        self._store = store
        self._screen = screen
        self._printed: dict[str, str] = {}
        store.on_transcript_changed.subscribe(self._show_changes)
        store.on_config_options_changed.subscribe(self._show_options)
        store.on_delegation_counts_changed.subscribe(self._show_counts)
        store.select(lambda snapshot: snapshot.held_prompts).subscribe(self._show_held)

    def _show_changes(self, changes: tuple[TranscriptChange, ...]) -> None:
        for change in changes:
            if isinstance(change, Reset):
                for row in change.rows:
                    self._show_row(row)
            elif isinstance(change, TextAppended):
                message = cast(Message, self._store.snapshot.transcript[change.index])
                self._screen.stream(message.key, message.role, change.text)
            else:
                self._show_row(change.row)

    def _show_row(self, row: Row) -> None:
        if isinstance(row, Message):
            self._screen.end_line()
            self._screen.stream(row.key, row.role, wording.said(row))
        else:
            self._show_once(row.key, wording.row(row, self._store.snapshot))

    def _show_options(self, options: tuple[ConfigOption, ...]) -> None:
        if options:
            self._show_once("options", wording.options(options))

    def _show_counts(self, counts: DelegationCounts) -> None:
        if counts.dispatched:
            self._show_once("counts", wording.counts(counts))

    def _show_held(self, prompts: tuple[Message, ...]) -> None:
        for prompt in prompts:
            self._show_once(prompt.key, wording.held(prompt))

    def _show_once(self, subject: str, text: str) -> None:
        if self._printed.get(subject) != text:
            self._printed[subject] = text
            self._screen.line(text)
