"""Attaching a thing in the form that the agent takes, even before it has said which that is."""

from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

from silo_state import Block, Capabilities, SessionStore, SiloError
from silo_state._phrases import Translator
from silo_state.chat._composer import Composer

_Ability: TypeAlias = Literal["image", "embedded_context"]
_Make: TypeAlias = Callable[[bool], Block]

# Until the agent says. An image has no other form, but any agent takes a selection as text.
_ASSUMED = Capabilities(image=True)


class Attacher:
    def __init__(
        self,
        store: SessionStore,
        composer: Composer,
        run: Callable[..., bool],
        complain: Callable[[str, str], None],
        say: Translator,
    ) -> None:
        self._say = say
        self._store = store
        self._composer = composer
        self._run = run
        self._complain = complain
        self._early: dict[str, tuple[str, _Ability, _Make]] = {}

    def attach(self, name: str, ability: _Ability, make: _Make) -> None:
        """`make` is told whether the agent has `ability`."""
        self._run(
            partial(self._add, name, ability, make),
            failing=self._say("{name} was not attached", name=name),
        )

    def correct(self, capabilities: Capabilities) -> None:
        """Make afresh whatever was attached on a wrong assumption."""
        early, self._early = self._early, {}
        for key, (name, ability, make) in early.items():
            is_able = getattr(capabilities, ability)
            if is_able != getattr(_ASSUMED, ability) and self._composer.detach(key):
                try:
                    self._composer.attach(name, make(is_able))
                except (SiloError, OSError) as error:
                    self._complain(self._say("{name} was not attached", name=name), str(error))

    def _add(self, name: str, ability: _Ability, make: _Make) -> None:
        agent = self._store.snapshot.agent
        is_able = getattr(agent.capabilities if agent else _ASSUMED, ability)
        key = self._composer.attach(name, make(is_able))
        if agent is None:
            self._early[key] = name, ability, make
