"""Write the entries of `reference.md` from the source: `python -m docs.reference`.

What stands under a heading that is only a name is replaced, so a new name needs just its heading.
The source is parsed and not imported, so no toolkit is needed.
"""

import ast
import re
from copy import deepcopy
from functools import cache
from itertools import pairwise
from pathlib import Path
from textwrap import indent

import silo_state

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "reference.md"
ENTRY = re.compile(r"^### `([\w.]+)`\n.*?(?=^##+ |\Z)", re.MULTILINE | re.DOTALL)
FIXTURES = "silo_state.testing._plugin"
# The library makes these itself, so their constructors are not public.
NOT_CALLED = ("Reply", "AgentRequest")


def filled(page):
    return ENTRY.sub(lambda old: f"### `{old[1]}`\n\n{entry(old[1])}\n\n", page).rstrip() + "\n"


def listed(name):
    """What `find` gives for a name on the page, which may be a pytest fixture's."""
    module, _, name = f"silo_state.{name}".rpartition(".")
    found = find(module, name) or (module == "silo_state" and find(FIXTURES, name))
    if not found:
        raise LookupError(f"The reference lists {module}.{name}, which does not exist.")
    return found


def entry(name):
    home, node, doc = listed(name)
    if home == FIXTURES:
        return doc
    if isinstance(node, ast.AnnAssign):
        return f"{code(f'{name} = {text(home, node.value)}')}\n\n{doc}"
    if isinstance(node, ast.ClassDef):
        return class_entry(home, node)
    return f"{code(signature(home, node))}\n\n{doc}"


@cache
def statements(module):
    path = ROOT.joinpath(*module.split("."))
    path = file if (file := path.with_suffix(".py")).exists() else path / "__init__.py"
    return [
        each
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        for each in (node.body + node.orelse if isinstance(node, ast.If) else [node])
    ]


def definitions(body):
    """The name, node and docstring of each. A string that follows an assignment documents it."""
    for node, after in pairwise([*body, None]):
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.AnnAssign | ast.Assign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            doc = ast.get_docstring(ast.Module([after], [])) or ""
            yield ast.unparse(target), node, doc


def find(module, name):
    """The module that defines a name, with its node and docstring; or `None`."""
    for defined, node, doc in reversed([*definitions(statements(module))]):
        if defined == name:
            return module, node, doc
    for node in statements(module):
        is_ours = isinstance(node, ast.ImportFrom) and node.module.startswith("silo_state")
        may_have_it = is_ours and {name, "*"} & {each.name for each in node.names}
        if may_have_it and (found := find(node.module, name)):
            return found
    return None


def members(module, cls):
    """What `find` would give for each member of a class, or of its bases in this package.

    An attribute that the constructor sets counts if it is annotated. An override does not.
    """
    found = {}
    for name, node, doc in definitions(cls.body):
        if not {"override", f"{name}.setter"} & {*marks(node)}:
            found[name] = module, node, doc
        if name == "__init__":
            for target, assignment, about in definitions(node.body):
                if re.fullmatch(r"self\.\w+", target) and isinstance(assignment, ast.AnnAssign):
                    found[target.removeprefix("self.")] = module, assignment, about
    for base in cls.bases:
        if parent := find(module, ast.unparse(base)):
            found |= {k: v for k, v in members(*parent[:2]).items() if k not in found}
    return found


def marks(node):
    return [ast.unparse(each) for each in getattr(node, "decorator_list", ())]


def class_entry(module, cls):
    found, parts = members(module, cls), [ast.get_docstring(cls)]
    if "__init__" in found and cls.name not in NOT_CALLED:
        parts.insert(0, code(cls.name + parameters(*found["__init__"][:2])))
    items = [
        member_item(name, *member)
        for name, member in found.items()
        if not name.startswith(("_", "test_"))
    ]
    return "\n\n".join([*parts, "\n".join(items)]).rstrip()


def member_item(name, module, node, doc):
    if "property" in marks(node):
        name += f": {text(module, node.returns)}"
    elif isinstance(node, ast.ClassDef):
        doc = class_entry(module, node)
    elif isinstance(node, ast.AnnAssign):
        name += f": {text(module, node.annotation)}"
        if isinstance(node.value, ast.Constant | ast.BinOp):
            name += f" = {ast.unparse(node.value)}"
    elif not isinstance(node, ast.Assign):
        name = signature(module, node)
    return f"- **`{name}`**\n{indent(doc, '  ')}"


def signature(module, function):
    prefix = "async " if isinstance(function, ast.AsyncFunctionDef) else ""
    result = text(module, function.returns)
    return f"{prefix}{function.name}{parameters(module, function)} -> {result}"


def parameters(module, function):
    arguments = deepcopy(function.args)
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg) and each.annotation:
            each.annotation = ast.Name(text(module, each.annotation))
    for defaults in (arguments.defaults, arguments.kw_defaults):
        defaults[:] = [each and ast.Name(spelled_out(module, each)) for each in defaults]
    written = re.sub(r"^self(, (/, )?)?", "", ast.unparse(arguments))
    return f"({written.replace('=', ' = ')})"


def text(module, annotation):
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        annotation = ast.parse(annotation.value, mode="eval").body
    return spelled_out(module, annotation)


def spelled_out(module, expression):
    """Its text, with each private alias or number replaced by what it stands for."""

    def meaning(word):
        home, node, _ = find(module, word[0]) or (None, None, None)
        if isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias":
            return word[0] if word[0] in silo_state.__all__ else text(home, node.value)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant | ast.BinOp):
            return ast.unparse(node.value)
        return word[0]

    return re.sub(r"(?<![\w.'])\w+", meaning, ast.unparse(expression))


def code(line):
    """One that is too long for a page has a line for each parameter."""
    if len(line) > 88 and (call := re.fullmatch(r"([\w ]+)\((.*)\)( -> .*)?", line)):
        each_on_a_line = re.sub(r", (?=\*|/|\w+: )", ",\n", call[2])
        line = f"{call[1]}(\n{indent(each_on_a_line, '    ')},\n){call[3] or ''}"
    return f"```py\n{line}\n```"


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
