"""What a value shows, as plain data. It reads only public names, so any release can run it.

Compare snapshots by this, since `==` skips `meta`, `cwd`, and a turn's rows and text.
"""

from collections.abc import Mapping, Sequence


def shown(value):
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: shown(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [shown(item) for item in value]
    attributes = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
    return {name: shown(each) for name, each in attributes.items() if not callable(each)}
