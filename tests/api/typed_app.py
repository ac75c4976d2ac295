"""An app for pyright and strict mypy, to which any expression of type `Any` is an error."""

from collections.abc import Mapping
from typing import assert_type

from reactivex import Observable

import silo_state as silo
from silo_state.testing import FakeAgent


def check_observables(store: silo.SessionStore) -> None:
    assert_type(store.on_snapshot_changed, Observable[silo.Snapshot])
    assert_type(store.on_status_changed, Observable[str])
    assert_type(store.on_config_options_changed, Observable[tuple[silo.ConfigOption, ...]])
    assert_type(store.on_delegations_changed, Observable[Mapping[str, silo.Delegation]])
    assert_type(store.on_delegation_counts_changed, Observable[silo.DelegationCounts])
    assert_type(store.on_permissions_changed, Observable[tuple[silo.PermissionRequest, ...]])
    assert_type(store.on_questions_changed, Observable[tuple[silo.Question, ...]])
    assert_type(store.on_plan_changed, Observable[tuple[silo.PlanEntry, ...]])
    assert_type(store.on_commands_changed, Observable[tuple[silo.Command, ...]])
    assert_type(store.on_usage_changed, Observable[silo.Usage | None])
    assert_type(store.on_transcript_changed, Observable[tuple[silo.TranscriptChange, ...]])
    assert_type(store.watch_transcript("a"), Observable[tuple[silo.TranscriptChange, ...]])
    assert_type(store.on_update, Observable[silo.Update])
    assert_type(store.on_diagnostic, Observable[silo.Diagnostic])
    assert_type(store.select(lambda snapshot: snapshot.title), Observable[str | None])


def draw(changes: tuple[silo.TranscriptChange, ...]) -> None:
    for change in changes:
        if isinstance(change, silo.RowAdded) and isinstance(change.row, silo.Message):
            assert_type(change.row.text, str)


def read_file(request: silo.AgentRequest) -> dict[str, str]:
    # The agent's JSON is `Any`, so that a handler can use it as it is.
    buffers = {"/a.py": "unsaved"}
    return {"content": buffers[request.params["path"]]}  # type: ignore[misc, unused-ignore]


def converse(transport: silo.Transport) -> str | None:
    with silo.SessionStore(transport, handlers={"fs/read_text_file": read_file}) as store:
        store.on_transcript_changed.subscribe(draw)
        store.set_config_option("fast", True).result(timeout=5)
        return store.prompt(["Look", silo.ResourceLink(uri="file:///a")]).result().stop_reason


def make_values() -> silo.Snapshot:
    call = silo.ToolCall(content=(silo.Terminal(output="ok"),))
    return silo.Snapshot(
        transcript=[silo.Message(role="user", text="Hi"), call],
        worker_transcripts={"a": [silo.Message(blocks=[silo.TextBlock(text="Hi")])]},
        turns=[silo.Turn(text="Done")],
        context_percent=5,
    )


def narrow_by_name(block: silo.ToolContent) -> None:
    if block.type == "diff":
        assert_type(block, silo.Diff)


def check_changes(store: silo.SessionStore, old: silo.Snapshot) -> None:
    assert_type(store.watch_transcript(), Observable[tuple[silo.TranscriptChange, ...]])
    assert_type(silo.changes_between(old, store.snapshot), tuple[silo.TranscriptChange, ...])
    assert_type(
        store.watch_transcript(),
        Observable[tuple[silo.TranscriptChange, ...]],
    )


def use_each_transport() -> None:
    converse(silo.StdioTransport(["opencode", "acp"]))
    converse(silo.WebSocketTransport("wss://example.com/acp"))
    converse(FakeAgent())
