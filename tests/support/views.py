"""Short forms of state, so that an assertion reads like the conversation."""

from attrs import evolve

from silo_state import (
    ConfigChoice,
    ConfigOption,
    Dispatch,
    Message,
    OutputAppended,
    Reset,
    RowAdded,
    RowChanged,
    ToolCall,
    replay,
)


def rows(transcript):
    return [_short(row) for row in getattr(transcript, "transcript", transcript)]


def _short(row):
    if isinstance(row, Message):
        return f"{row.role}: {row.text}"
    if isinstance(row, ToolCall):
        return f"tool: {row.title} ({row.status})"
    if isinstance(row, Dispatch):
        return f"dispatch: {row.subagent_id}"
    return f"{row.kind}: {row.title}"


def calls(snapshot):
    return [row for row in snapshot.transcript if isinstance(row, ToolCall)]


def values(snapshot):
    return {option.id: option.current_value for option in snapshot.config_options}


def seen(observable):
    """A list that grows with what the observable gives."""
    items = []
    observable.subscribe(items.append)
    return items


def end_state(path, **options):
    *_, last = replay(path, **options)
    return last


def select(id, *choices, category=None):
    return ConfigOption(
        id=id,
        name=id,
        category=category,
        current_value=choices[0],
        options=tuple(ConfigChoice(value=each, name=each) for each in choices),
    )


def text(words):
    return {"type": "text", "text": words}


class Mirror(list):
    """A view that knows only the transcript's changes."""

    def __init__(self, observable):
        observable.subscribe(self._apply)

    def _apply(self, changes):
        for change in changes:
            if isinstance(change, Reset):
                self[:] = change.rows
            elif isinstance(change, RowAdded):
                assert change.index == len(self)
                self.append(change.row)
            elif isinstance(change, RowChanged):
                self[change.index] = change.row
            elif isinstance(change, OutputAppended):
                self[change.index] = _printed(self[change.index], change)
            else:
                self[change.index] = _extended(self[change.index], change.text)


def _printed(call, change):
    def longer(item):
        is_meant = item.type == "terminal" and item.terminal_id == change.terminal_id
        return evolve(item, output=item.output + change.text) if is_meant else item

    return evolve(call, content=tuple(map(longer, call.content)))


def _extended(row, more):
    ends_in_text = bool(row.blocks) and row.blocks[-1].type == "text"
    return Message(
        key=row.key,
        role=row.role,
        message_id=row.message_id,
        blocks=row.blocks[:-1] if ends_in_text else row.blocks,
        text=(row.blocks[-1].text if ends_in_text else "") + more,
    )


def talk(agent, store):
    store.prompt("Hi")
    agent.say("Hello.")
    agent.end_turn()
