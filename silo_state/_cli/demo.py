"""`silo-state demo`: one turn with the bundled agent, which needs no input."""

import sys

from silo_state import PermissionRequest, SessionStore, StdioTransport
from silo_state._cli.screen import Screen
from silo_state._cli.view import View

_PATIENCE_SECONDS = 60


def demo(screen: Screen) -> None:
    agent = StdioTransport([sys.executable, "-m", "silo_state.demo_agent"])
    faults: list[Exception] = []
    with SessionStore(agent, on_subscriber_error=faults.append) as store:

        def answer(requests: tuple[PermissionRequest, ...]) -> None:
            for request in requests:
                choice = request.options[0]
                screen.line(f"permission: {request.title}? The demo answers {choice.name}.")
                store.answer_permission(request.key, choice.option_id)

        View(store, screen)
        store.on_permissions_changed.subscribe(answer)
        store.set_config_option("mode", "code").result(_PATIENCE_SECONDS)
        turn = store.prompt("Fix the greeting.").result(_PATIENCE_SECONDS)
    if faults:
        raise faults[0]
    screen.line(f"turn ended: {turn.stop_reason}")
