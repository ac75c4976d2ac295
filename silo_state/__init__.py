"""A synchronous, reactive state store for the Agent Client Protocol.

The public names are listed in `_api`. They load on first use, because pytest imports this package
for its plugin in every project that has it installed.
"""

import importlib
import typing

if typing.TYPE_CHECKING:
    from silo_state._api import *  # noqa: F403
else:

    def __getattr__(name):
        if name == "__all__" or not name.startswith("_"):
            api = importlib.import_module("silo_state._api")
            if name == "__all__" or name in api.__all__:
                globals()[name] = getattr(api, name)
                return globals()[name]
        raise AttributeError(f"module 'silo_state' has no attribute {name!r}")

    def __dir__():
        return __getattr__("__all__")
