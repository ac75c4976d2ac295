"""Starting a transport's threads, none of which may keep the app from exiting."""

import threading
from collections.abc import Callable


def start_thread(target: Callable[..., None], *args: object) -> threading.Thread:
    name = f"silo_state{target.__name__}"
    thread = threading.Thread(target=target, args=args, name=name, daemon=True)
    thread.start()
    return thread
