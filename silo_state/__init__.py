"""A synchronous, reactive state store for the Agent Client Protocol.

The public names are listed in `_api`, but for those in `_APART`. They load on first use,
because pytest imports this package for its plugin in every project that has it installed.
"""

import importlib
import typing

if typing.TYPE_CHECKING:
    from silo_state._api import *  # noqa: F403
    from silo_state._state.views.json import from_json as from_json
    from silo_state._state.views.json import to_json as to_json
    from silo_state._state.views.markdown import to_markdown as to_markdown
    from silo_state._store.journal.compaction import compact as compact
    from silo_state._store.journal.listing import JournalSummary as JournalSummary
    from silo_state._store.journal.listing import list_journals as list_journals
    from silo_state._transports.installed import InstalledAgent as InstalledAgent
    from silo_state._transports.installed import find_agents as find_agents
    from silo_state._transports.stdio import SignInCommand as SignInCommand
    from silo_state._transports.stdio import StdioTransport as StdioTransport
    from silo_state._transports.websocket import WebSocketTransport as WebSocketTransport
else:
    _APART = {
        "WebSocketTransport": "silo_state._transports.websocket",
        "StdioTransport": "silo_state._transports.stdio",
        "SignInCommand": "silo_state._transports.stdio",
        "InstalledAgent": "silo_state._transports.installed",
        "find_agents": "silo_state._transports.installed",
        "compact": "silo_state._store.journal.compaction",
        "JournalSummary": "silo_state._store.journal.listing",
        "list_journals": "silo_state._store.journal.listing",
        "to_markdown": "silo_state._state.views.markdown",
        "from_json": "silo_state._state.views.json",
        "to_json": "silo_state._state.views.json",
    }

    def __getattr__(name):
        if name in _APART:
            return getattr(importlib.import_module(_APART[name]), name)
        if name == "__all__" or not name.startswith("_"):
            api = importlib.import_module("silo_state._api")
            if name == "__all__":
                return sorted([*api.__all__, *_APART])
            if name in api.__all__:
                globals()[name] = getattr(api, name)
                return globals()[name]
        raise AttributeError(f"module 'silo_state' has no attribute {name!r}")

    def __dir__():
        return __getattr__("__all__")
