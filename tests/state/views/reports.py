"""An edit as each kind of agent puts it on the wire."""

from difflib import SequenceMatcher, unified_diff
from itertools import count

PATH = "/project/a.py"
_ids = count()


def texts(old, new, path=PATH, **more):
    return {"type": "diff", "path": path, "oldText": old, "newText": new, **more}


def git_patch(old, new, path=PATH, old_path=None, context=3):
    old_path = old_path or path
    sides = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lines = unified_diff(*sides, f"a{old_path}", f"b{path}", n=context)
    ended = (x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in lines)
    moved = f"rename from {old_path}\nrename to {path}\n" if old_path != path else ""
    return f"diff --git a{old_path} b{path}\n{moved}{''.join(ended)}"


def patched(text, *changes):
    changes = list(changes) or [{"path": PATH, "operation": "modify"}]
    return {"type": "diff", "changes": changes, "patch": {"format": "git_patch", "text": text}}


def hunks(old, new, path=PATH):
    """They have LF whatever the file has, and no last newline."""
    before, after = old.splitlines(), new.splitlines()
    return [
        texts(
            "\n".join(before[group[0][1] : group[-1][2]]) or None,
            "\n".join(after[group[0][3] : group[-1][4]]),
            path,
        )
        for group in SequenceMatcher(None, before, after).get_grouped_opcodes(3)
    ]


def call(*content, **fields):
    usual = {"toolCallId": f"edit-{next(_ids)}", "title": "Edit", "kind": "edit"}
    report = {"status": "completed", "content": list(content)}
    return usual | report | fields


def read(text, path=PATH):
    said = {"type": "content", "content": {"type": "text", "text": text}}
    return call(said, title="Read", kind="read", locations=[{"path": path}])
