"""The controls that an agent offers for a session."""

from collections.abc import Mapping

from attrs import field, frozen

from silo_state._state.frozen import NO_JSON, Json, freezing
from silo_state._state.value import Value


@frozen(kw_only=True, slots=False)
class ConfigChoice(Value):
    """The user may choose this value for a `select` option, or for a question's field."""

    value: str = ""
    """What to send when it is chosen."""
    name: str = ""
    """The label to show."""
    description: str | None = None
    """More about it, as for a tooltip."""
    group: str | None = None
    """The name of the group that the agent listed it in, if any."""


@frozen(kw_only=True, slots=False, field_transformer=freezing)
class ConfigOption(Value):
    """The agent offers this control. Change it with `SessionStore.set_config_option`."""

    id: str = ""
    """The id to give to `SessionStore.set_config_option`."""
    name: str = ""
    """The label to show."""
    description: str | None = None
    """More about it, as for a tooltip."""
    category: str | None = None
    """What it controls, such as `mode`, `model` or `thought_level`, if the agent says."""
    type: str = "select"
    """It is `select` or `boolean`. An option of any other type is hidden."""
    current_value: str | bool | None = None
    """The value that the agent has confirmed."""
    options: tuple[ConfigChoice, ...] = ()
    """The choices of a `select`, in the agent's order."""
    pending_value: str | bool | None = None
    """The value that was sent and is not yet confirmed, or `None`."""
    meta: Mapping[str, Json] = field(default=NO_JSON, eq=False, repr=False)
    """The option's `_meta`. It takes no part in equality."""

    @property
    def shown_value(self) -> str | bool | None:
        """What a control should show: the pending value if there is one, else the current."""
        return self.current_value if self.pending_value is None else self.pending_value


DRAWN_TYPES = ("select", "boolean")
# The categories that older agents write through a method of their own.
LEGACY_CATEGORIES = ("mode", "model")
EFFORT = "thought_level"


def offers(option: ConfigOption, value: object) -> bool:
    if option.type == "boolean":
        return isinstance(value, bool)
    return option.type == "select" and any(choice.value == value for choice in option.options)
