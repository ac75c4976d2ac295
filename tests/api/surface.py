"""The public names and signatures as text. Run it to print them: `python -m tests.api.surface`."""

import ast
import importlib
import inspect
from enum import EnumType

from docs import reference

MODULES = [
    "silo_state",
    "silo_state.testing",
    "silo_state.hosts",
    "silo_state.chat",
    "silo_state.asyncio",
    "silo_state.demo_agent",
    "silo_state.qt",
    "silo_state.tk",
]
# An app never calls these itself, so their constructors are not public.
_NOT_CALLED = ("Reply", "AgentRequest", "Transport", "Receiver", "TransportSuite")
_PLAIN_TYPES = (type(None), bool, int, float, str, tuple)


def public(module):
    """Each public object and member by dotted name, but not what only a toolkit calls."""
    for name in module.__all__:
        value = getattr(module, name)
        yield f"{module.__name__}.{name}", value
        if inspect.isclass(value):
            for member, found in sorted(_members(value).items()):
                if not member.startswith(("_", "test_")) or member in ("__enter__", "__exit__"):
                    yield f"{module.__name__}.{name}.{member}", found


def _members(cls):
    ours = [each for each in cls.__mro__ if each.__module__.startswith("silo_state")]
    theirs = {name for each in cls.__mro__ if each not in ours for name in vars(each)}
    # What a constructor sets is not on the class, so only the source shows it.
    attributes = {
        name: None
        for name, (_, node, _) in reference.members(
            *reference.find(cls.__module__, cls.__name__)[:2]
        ).items()
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Attribute)
    }
    return attributes | {
        name: found
        for owner in reversed(ours)
        for name, found in vars(owner).items()
        if name not in theirs
        and (inspect.isfunction(found) or isinstance(found, property | EnumType))
    }


def describe(name, value):
    if isinstance(value, EnumType):
        return f"{name}: {', '.join(f'{each.name}={each.value}' for each in value)}"
    if inspect.isclass(value) and issubclass(value, Exception):
        return f"{name} < {', '.join(base.__name__ for base in value.__bases__)}"
    if inspect.isclass(value) and value.__name__ not in _NOT_CALLED:
        return name + _parameters(value.__init__)
    return name + _parameters(value) if inspect.isfunction(value) else name


def _parameters(function):
    bare = [
        each.replace(annotation=each.empty, default=_plain(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    return str(inspect.Signature(bare))


def _plain(default):
    """Other defaults have no steady text, and those that are ours are pinned on their own lines."""
    is_plain = default is inspect.Parameter.empty or type(default) in _PLAIN_TYPES
    return default if is_plain else ...


def lines(module):
    return [describe(name, value) for name, value in public(module)]


if __name__ == "__main__":
    for name in MODULES:
        print(*lines(importlib.import_module(name)), sep="\n", end="\n\n")
