"""Build the manual with `sphinx-build -W docs build/docs`.

In `reference.md`, a list item that is only a name becomes that name's entry. The entries are read
from the source, so they need no toolkit. `tests/api` reads the source through this file too.
"""

import ast
import re
from copy import deepcopy
from functools import cache
from itertools import pairwise
from pathlib import Path

import silo_state
from silo_state._version import VERSION

project = "silo-state"
release = VERSION
extensions = ["myst_parser"]
html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
myst_heading_anchors = 4
add_module_names = False
maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

ROOT = Path(__file__).parents[1]
ITEM = re.compile(r"^- `([\w.]+)`$", re.MULTILINE)
FIXTURES = "silo_state.testing._plugin"
# The library makes these itself, so their constructors are not public.
NOT_CALLED = ("Reply", "AgentRequest")


def setup(app):
    def on_read(app, page, source):
        if page == "reference":
            source[0] = expand(source[0])
            app.env.note_reread()

    app.connect("source-read", on_read)


def expand(page):
    return ITEM.sub(lambda item: entry(item[1]), page)


def listed(name):
    """What `find` gives for a name on the page, which may be a pytest fixture's."""
    module, _, name = f"silo_state.{name}".rpartition(".")
    found = find(module, name) or (module == "silo_state" and find(FIXTURES, name))
    if not found:
        raise LookupError(f"The reference lists {module}.{name}, which does not exist.")
    return found


def entry(name):
    home, node, doc = listed(name)
    module, _, name = f"silo_state.{name}".rpartition(".")
    if home == FIXTURES:
        return directive("data", name, doc, module="")
    if isinstance(node, ast.AnnAssign):
        return directive("type", name, doc, module=module, canonical=text(home, node.value))
    if isinstance(node, ast.ClassDef):
        return class_entry(home, node, module=module)
    return function_entry("function", home, node, module=module)


@cache
def statements(module):
    path = ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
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


def class_entry(module, cls, /, **options):
    found, parts = members(module, cls), [ast.get_docstring(cls) or ""]
    for name, (home, node, doc) in found.items():
        if name.startswith(("_", "test_")):
            continue
        if "property" in marks(node):
            parts.append(directive("attribute", name, doc, type=text(home, node.returns)))
        elif isinstance(node, ast.ClassDef):
            parts.append(class_entry(home, node))
        elif isinstance(node, ast.AnnAssign):
            shown = {"type": text(home, node.annotation)}
            if isinstance(node.value, ast.Constant | ast.BinOp):
                shown["value"] = ast.unparse(node.value)
            parts.append(directive("attribute", name, doc, **shown))
        elif isinstance(node, ast.Assign):
            parts.append(directive("attribute", name, doc))
        else:
            parts.append(function_entry("method", home, node))
    is_called = "__init__" in found and cls.name not in NOT_CALLED
    signature = cls.name + (parameters(*found["__init__"][:2]) if is_called else "")
    kind = "exception" if cls.name.endswith("Error") else "class"
    return directive(kind, signature, "\n\n".join(parts), **options)


def function_entry(kind, module, node, /, **options):
    if isinstance(node, ast.AsyncFunctionDef):
        options["async"] = ""
    signature = f"{node.name}{parameters(module, node)} -> {text(module, node.returns)}"
    return directive(kind, signature, ast.get_docstring(node) or "", **options)


def parameters(module, function):
    arguments = deepcopy(function.args)
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg) and each.annotation:
            each.annotation = ast.Name(text(module, each.annotation))
    for defaults in (arguments.defaults, arguments.kw_defaults):
        defaults[:] = [each and ast.Name(spelled_out(module, each)) for each in defaults]
    return "({})".format(re.sub(r"^self(, (/, )?)?", "", ast.unparse(arguments)))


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


def directive(kind, signature, body, **options):
    fence = "`" * (1 + max(map(len, re.findall("`+", f"`` {body}"))))
    lines = [f":{name}: {value}" for name, value in options.items()]
    return "\n".join([f"{fence}{{py:{kind}}} {signature}", *lines, "", body, fence, ""])
