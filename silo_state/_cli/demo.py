"""`silo-state demo`: one turn with the bundled agent, which needs no input."""

from silo_state import PermissionRequest, SessionStore, demo_agent
from silo_state._cli.screen import Screen
from silo_state._cli.view import View

_PATIENCE_SECONDS = 60


def demo(screen: Screen) -> None:
    faults: list[Exception] = []
    with SessionStore(demo_agent.transport(), on_subscriber_error=faults.append) as store:

        def answer(requests: tuple[PermissionRequest, ...]) -> None:
            for request in requests:
                choice = next(each for each in request.options if each.kind == "allow_once")
                screen.line(f"permission: {request.title}? The demo answers {choice.name}.")
                store.answer_permission(request.key, choice.option_id)

        View(store, screen)
        store.on_permissions_changed.subscribe(answer)
        store.set_config_option("mode", "code").result(_PATIENCE_SECONDS)
        turn = store.prompt("Fix the greeting.").result(_PATIENCE_SECONDS)
    if faults:
        raise faults[0]
    screen.line(f"turn ended: {turn.stop_reason}")
