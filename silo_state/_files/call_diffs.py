"""One call's edits as a diff for each, however the agent reported them."""

from silo_state._files.patches import file_patches, hunks, names_in
from silo_state._protocol.edit_arguments import diff_in_arguments, file_existed, texts_before
from silo_state._state.content import Diff
from silo_state._state.edits import patch
from silo_state._state.rows import ToolCall


def diffs_of(call: ToolCall) -> list[Diff]:
    diffs = [each for each in call.content if isinstance(each, Diff) and each.path]
    if diffs:
        return [_with_operation(each, call) for each in _with_own_patches(diffs)]
    if call.status != "completed" or call.kind not in ("edit", "delete"):
        return []
    if call.kind == "edit" and (diff := diff_in_arguments(call)):
        return [_with_operation(diff, call)]
    # That the file was changed is all that is known.
    operation = "delete" if call.kind == "delete" else "modify"
    paths = dict.fromkeys(each.path for each in call.locations if each.path)
    return [Diff(path=path, operation=operation) for path in paths]


def overwriting(diff: Diff, call: ToolCall) -> Diff:
    """A diff that looks like a new file's, for a file that was there."""
    new = diff.new_text
    if new is None and (sides := hunks(diff.patch or "")):
        new = "".join(added for _, added in sides)
    is_only_diff = sum(isinstance(each, Diff) for each in call.content) <= 1
    texts = texts_before(call) if is_only_diff else []
    return Diff(path=diff.path, old_text=texts[0] if texts else None, new_text=new)


def _with_operation(diff: Diff, call: ToolCall) -> Diff:
    """Version 1 has no word for it, so agents tell it by a text that is empty or absent."""
    if diff.patch is not None:
        return diff
    if call.kind == "delete" and not diff.new_text:
        return patch(diff, operation="delete")
    if diff.old_text or diff.new_text is None or diff.operation not in ("add", "modify"):
        return diff
    if file_existed(call):
        return overwriting(diff, call)
    return patch(diff, operation="add") if diff.old_text == "" else diff


def _with_own_patches(diffs: list[Diff]) -> list[Diff]:
    """A patch of several files comes on the first of their diffs."""
    found: list[Diff] = []
    parts: list[str] = []
    for diff in diffs:
        if diff.patch:
            parts = file_patches(diff.patch)
        own = _part_for(diff.path, parts) if diff.new_text is None else None
        if own:
            parts.remove(own)
        elif diff.patch and len(diffs) == len(parts) == 1:
            own = diff.patch
        found.append(patch(diff, patch=own))
    return found


def _part_for(path: str, parts: list[str]) -> str | None:
    """A patch may name a file from any folder above it, so the longest name that fits wins."""
    path = "/" + path.replace("\\", "/")
    fitting = [
        (len(name), part)
        for part in parts
        for name in names_in(part)
        if path.endswith("/" + name.replace("\\", "/").lstrip("/"))
    ]
    return max(fitting, key=lambda fit: fit[0])[1] if fitting else None
