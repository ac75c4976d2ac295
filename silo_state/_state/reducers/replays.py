"""An agent's replay of the history.

It replaces the history when it begins, and is undone if it breaks off. When it is over, the rows
that it has left out are put back. If a prompt has overtaken it, the first thing that is no repeat
is the live turn's.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, islice, pairwise, product
from typing import Any, NamedTuple, TypeGuard

from silo_state._state import events
from silo_state._state.ledger import History, LateReplay, ReplayedTurns
from silo_state._state.persistent import NO_ITEMS, NO_KEYS, Series, to_series
from silo_state._state.progress import DelegationCounts
from silo_state._state.queries import ancestry, find_call, says_nothing, worker_record
from silo_state._state.reducers import messages, workers
from silo_state._state.reducers.echoes import Screened, absorb_echo
from silo_state._state.reducers.rows import (
    end_replayed_turn,
    is_prompt,
    prompts_of,
    squeezed,
    with_history,
    with_ledger,
    with_rows,
    with_turn,
)
from silo_state._state.rows import Dispatch, Message, Notice, Row, ToolCall, text_of
from silo_state._state.snapshot import Snapshot, rows_of
from silo_state._state.value import patch, replace

_NO_HISTORY: dict[str, Any] = {
    "worker_transcripts": NO_KEYS,
    "delegations": NO_KEYS,
    "delegation_counts": DelegationCounts(),
    "background_tasks": NO_ITEMS,
    "_history": History(),
}


def replay_restarts(state: Snapshot, event: events.ReplayRestarts) -> Snapshot:
    if state._ledger.turns:
        end = state.turns[state._ledger.turns[0].index].first_row
        return with_ledger(state, expects_replay=True, late_replay=LateReplay(end=end))
    return expect_replay(keep_omitted_rows(state), True)


def expect_replay(state: Snapshot, is_expected: bool) -> Snapshot:
    rows = len(state.transcript)
    state = with_ledger(state, expects_replay=is_expected, first_prompt=None)
    return with_ledger(state, rows_before_replay=rows, late_replay=None, replaced=())


def allow_replay(state: Snapshot) -> Snapshot:
    """Several agents replay on a resume, which should not."""
    start, end = state._history.first_row, len(state.transcript)
    rows = (state.transcript[index] for index in range(start, end))
    first = next((row for row in rows if isinstance(row, Message) and row.role == "user"), None)
    state = expect_replay(state, first is not None)
    if first and start:  # To replace the history would lose the earlier sessions'.
        return with_ledger(state, late_replay=LateReplay(row=start, end=end))
    return with_ledger(state, first_prompt=first.text.strip() if first else None)


def make_room(state: Snapshot, coming: events.Event) -> Snapshot:
    """Clear the history if `coming` begins the replay that is expected."""
    if not _begins_replay(state, coming):
        return state
    ledger = state._ledger
    replaced = tuple((name, getattr(state, name)) for name in ("transcript", "turns", *_NO_HISTORY))
    replays, prompts = ledger.replays + 1, prompts_of(state)
    rows: Series[Row] = Series(origin=f"{replays}.")
    for row in state.transcript[ledger.rows_before_replay :]:
        if isinstance(row, Message):  # A greeting, or the replay of one.
            rows = rows.plus(replace(row, key=rows.next_key()))
    for turn in state.turns:
        if turn.end_row != 0:
            state = with_turn(state, replace(turn, first_row=0, end_row=None if turn.open else 0))
    state = replace(state, transcript=rows, **_NO_HISTORY)
    if not ledger.turns:
        state = with_history(state, replayed_turns=ReplayedTurns(awaited=prompts))
    return with_ledger(
        state, expects_replay=False, replays=replays, replaced=replaced, replaced_prompts=prompts
    )


def keep_compacted_rows(state: Snapshot, report: events.CompactionReported) -> Snapshot:
    """A replay with a summary in place of some rows must not replace them, so it is a repeat."""
    ledger = state._ledger
    is_first = ledger.opening and ledger.expects_replay
    if report.worker is not None or not (is_first or report.replaces_rows):
        return state
    if ledger.late_replay:
        return with_ledger(state, late_replay=replace(ledger.late_replay, is_compacted=True))
    if dict(ledger.replaced).get("transcript"):  # It kept the first turns.
        state = undo_partial_replay(state)
    elif not ledger.expects_replay or not ledger.rows_before_replay:
        return state
    replay = LateReplay(row=state._history.first_row, end=len(state.transcript), is_compacted=True)
    return with_ledger(state, expects_replay=True, late_replay=replay)


def undo_partial_replay(state: Snapshot) -> Snapshot:
    if _is_partial(state):
        replaced: dict[str, Any] = dict(state._ledger.replaced)
        known = replaced.pop("turns")
        if len(state.turns) > len(known) and not state._ledger.turns:  # The replay made the rest.
            state = replace(state, turns=to_series(state.turns[: len(known)]), turn=known.last)
        for was in known:
            turn = state.turns[was._index]
            end = turn.end_row if was.open else was.end_row
            state = with_turn(state, replace(turn, first_row=was.first_row, end_row=end))
        state = replace(state, **replaced)
        return expect_replay(state, False)
    return expect_replay(keep_omitted_rows(state), False)


def _is_partial(state: Snapshot) -> bool:
    """Nothing marks the end of a replay that follows the answer, so compare what was said."""
    old = dict(state._ledger.replaced).get("transcript")
    if not isinstance(old, Series) or not old:
        return False
    if state._ledger.opening:
        return True
    replayed, known = _speech(state.transcript), _speech(old)
    return replayed != known and known.startswith(replayed)


def is_speech(row: Row) -> TypeGuard[Message]:
    """Whether every replay has it. Some leave out thoughts and tool calls."""
    return isinstance(row, Message) and row.role != "thought"


def _speech(rows: Sequence[Row]) -> str:
    return "".join(row.text for row in rows if is_speech(row))


def _begins_replay(state: Snapshot, event: events.Event) -> bool:
    is_dispatch = isinstance(event, events.WorkerReported) and event.parent is None
    if not is_dispatch and getattr(event, "worker", ...) is not None:
        return False  # It makes no row in the session's own transcript.
    if state._ledger.first_prompt is not None:
        return _begins_like(event, state._ledger.first_prompt)
    is_opening = state._ledger.opening
    match event:
        case events.Chunk() if messages.is_blank(event.content) and not event.by_id:
            return False
        case events.Chunk() | events.MessageReplaced():
            # Some agents replay after their answer, when a greeting or a warning is as likely.
            return is_opening or event.role == "user"
        case events.WorkerReported():
            return is_opening and workers.starts_a_run(state, event)
        case events.ToolCallReported() if event.changes.get("status") == "failed":
            # Codex reports an MCP server that would not start as a call that failed.
            is_known = find_call(state, None, event.tool_call_id) is not None
            return is_opening and (is_known or not state.transcript)
    return is_opening and isinstance(event, events.ToolCallReported | events.CompactionReported)


def _begins_like(event: events.Event, prompt: str) -> bool:
    match event:
        case events.Chunk(role="user", content=str(text)):
            said = text.strip()
        case events.MessageReplaced(role="user"):
            said = text_of(event.blocks).strip()
        case _:
            return False
    return bool(said) and (prompt.startswith(said) or said.startswith(prompt))


def overtake_replay(state: Snapshot) -> Snapshot:
    """A prompt is going out. If a replay is still to come, or half done, it becomes a repeat."""
    ledger, replayed = state._ledger, state.transcript
    if ledger.expects_replay and ledger.rows_before_replay and not ledger.late_replay:
        return with_ledger(state, late_replay=LateReplay(end=ledger.rows_before_replay))
    is_partial = _is_partial(state)
    state = undo_partial_replay(_give_back_text(state))
    if not is_partial:
        return state
    end = len(state.transcript)
    state = with_ledger(state, expects_replay=True, late_replay=LateReplay(end=end, has_begun=True))
    for row in replayed:
        if isinstance(row, Message):
            state, _ = drop_repeat(state, events.Chunk(None, row.role, row.message_id, row.text))
    return state


def drop_repeat(state: Snapshot, event: events.Event) -> Screened:
    replay = state._ledger.late_replay
    if replay is None:
        return state, event
    if isinstance(event, events.PromptEnded | events.WorkStopped):
        return _end_replay(state), event
    if replay.is_compacted:
        if isinstance(event, events.CompactionReported):
            index = rows_of(state, event.worker).find(("compaction", event.compaction_id))
            return state, None if index is not None and index < replay.end else event
        if isinstance(event, events.MessageReplaced) and event.worker is None:
            if rows_of(state, None).find((event.role, event.message_id)) is not None:
                return state, event if text_of(event.blocks) else None
            whole = events.Chunk(None, event.role, event.message_id, text_of(event.blocks))
            state, rest = _drop_repeated_text(state, replay, whole)
            return state, rest and event
    elif not replay.has_begun and not _may_begin_replay(state, replay, event):
        return state, event
    match event:
        case events.Chunk(worker=None):
            return _drop_repeated_text(state, replay, event)
        case events.ToolCallReported(worker=None) | events.WorkerReported(parent=None):
            return _drop_repeated_report(state, replay, event)
        case events.TerminalReported() | events.WorkerMessageReported() | events.WorkerRunEnded():
            return state, None
        case events.UnreportedWorkerEnded() | events.FileWritten():
            return state, event
    is_a_workers = getattr(event, "worker", None) is not None
    return state, None if is_a_workers else event


def _may_begin_replay(state: Snapshot, replay: LateReplay, event: events.Event) -> bool:
    if replay.row > state._history.first_row:  # Its first part came before the agent's answer.
        is_call = isinstance(event, events.ToolCallReported) and event.announced
        return is_call or isinstance(event, events.Chunk)
    if not isinstance(event, events.Chunk) or (event.worker, event.role) != (None, "user"):
        return False
    return not absorb_echo(state, event.message_id, event.content)


def _drop_repeated_text(state: Snapshot, replay: LateReplay, chunk: events.Chunk) -> Screened:
    if not isinstance(chunk.content, str):
        return state, None if replay.has_begun else chunk
    if replay.held and replay.held.role != chunk.role:
        return _end_replay(state), chunk
    text = (replay.held.text if replay.held else "") + chunk.content
    while text and (found := _next_message(state, replay, chunk.role, text)):
        index, known = found
        if known.startswith(text) and known != text:
            held = Message(role=chunk.role, message_id=chunk.message_id, text=text)
            return with_ledger(state, late_replay=replace(replay, held=held, has_begun=True)), None
        if not text.startswith(known):
            break
        text, replay = text[len(known) :], replace(replay, row=index + 1, held=None, has_begun=True)
    if text and replay.is_compacted and chunk.role == "thought":
        return state, None  # One that was never shown does not prove that the rest is new.
    if text:
        return expect_replay(state, False), replace(chunk, content=text)
    return _advance_replay(state, replay), None


def _next_message(
    state: Snapshot, replay: LateReplay, role: str, text: str
) -> tuple[int, str] | None:
    """Unless it is compacted, a replay leaves out only thoughts and a welcome."""
    for index in range(replay.row, replay.end) if replay.is_compacted else ():
        row = state.transcript[index]
        if isinstance(row, Message) and row.role == role and row.text.startswith(text):
            return index, row.text
    for index in range(replay.row, replay.end):
        row = state.transcript[index]
        if isinstance(row, Message) and row.role == role:
            return index, row.text
        if is_speech(row) and replay.has_begun:
            break
    return None


def _drop_repeated_report(
    state: Snapshot, replay: LateReplay, report: events.ToolCallReported | events.WorkerReported
) -> Screened:
    """Move past the row that it is about, unless that is behind us already."""
    for index in chain(range(replay.row, replay.end), reversed(range(replay.row))):
        row = state.transcript[index]
        if _is_about(report, row):
            is_next = not any(map(is_speech, state.transcript[replay.row : index]))
            row_after = max(replay.row, index + 1) if is_next else replay.row
            return _advance_replay(state, replace(replay, row=row_after)), None
    return (state if replay.is_compacted else _end_replay(state)), report


def _is_about(report: events.ToolCallReported | events.WorkerReported, row: Row) -> bool:
    if isinstance(report, events.WorkerReported):
        return isinstance(row, Dispatch) and row.subagent_id == report.worker
    if not isinstance(row, ToolCall) or row.tool_call_id != report.tool_call_id:
        return False
    return not report.announced or report.changes.get("title", row.title) == row.title


def _advance_replay(state: Snapshot, replay: LateReplay) -> Snapshot:
    rest = (state.transcript[index] for index in range(replay.row, replay.end))
    is_over = all(isinstance(row, Notice) for row in rest)
    state = with_ledger(state, late_replay=replay)
    return _end_replay(state) if is_over else state


def _end_replay(state: Snapshot) -> Snapshot:
    return expect_replay(_give_back_text(state), False)


def _give_back_text(state: Snapshot) -> Snapshot:
    """What looked like the start of an old message was a new one after all."""
    held = state._ledger.late_replay and state._ledger.late_replay.held
    if not held:
        return state
    return messages.chunk(state, events.Chunk(None, held.role, held.message_id, held.text))


# What a replay leaves out. Agents forget early turns, thoughts, and calls that never ran.


class _Likeness(NamedTuple):
    """The ways to know a row again, surest first. `None` is like nothing."""

    whole_in_its_turn: Hashable = None
    title_in_its_turn: Hashable = None
    anywhere: Hashable = None
    name_in_its_turn: Hashable = None  # A message's name is its text, and a call's its id.
    kind_in_its_turn: Hashable = None


def keep_omitted_rows(state: Snapshot) -> Snapshot:
    """The replay is over, if there was one."""
    replaced: dict[str, Any] = dict(state._ledger.replaced)
    if replaced.get("transcript"):
        state = _merged(replace(state, **replaced), end_replayed_turn(state))
    return with_ledger(state, replaced=())


def _merged(old: Snapshot, state: Snapshot) -> Snapshot:
    ledger = state._ledger
    start, end = old._history.first_row, ledger.rows_before_replay
    repeats = map(_is_repeated, islice(old.transcript, end), state.transcript)
    if not start and end <= len(state.transcript) and all(repeats):
        return state
    prompts = ledger.replaced_prompts if any(map(is_prompt, state.transcript)) else ()
    others = [_Likeness()] * start  # They are an earlier session's.
    were, are = others + _likenesses(old, prompts)[start:end], _likenesses(state, prompts)
    known = {each.whole_in_its_turn for each in were}  # These are not another row in other words.
    are = [e._replace(kind_in_its_turn=None) if e.whole_in_its_turn in known else e for e in are]
    matches = _matches(were, are)
    omitted = {was: old.transcript[was] for was in _omitted(old, state, were, are, matches)}
    state, omitted = _with_their_workers(old, state, matches, omitted)
    if not omitted:
        return state
    state = _with_calls_linked(_with_rows_put_back(old, state, matches, omitted))
    unreached = [row for was, row in omitted.items() if was > next(reversed(matches), end)]
    if ledger.turns or not any(map(is_speech, unreached)):
        return state
    rows = len(state.transcript)  # The rest may yet follow the agent's answer.
    rest = LateReplay(row=rows - len(unreached), end=rows)
    return with_ledger(state, expects_replay=True, late_replay=rest)


def _is_repeated(old: Row, new: Row) -> bool:
    if isinstance(old, Message) and isinstance(new, Message):
        return old.role == new.role and old.text == new.text
    return isinstance(old, ToolCall) and old.tool_call_id == getattr(new, "tool_call_id", None)


def _likenesses(state: Snapshot, turns: Sequence[tuple[int, str]]) -> list[_Likeness]:
    """A turn goes by its prompt."""
    prompts: list[str | None] = [None] * len(state.transcript)
    for index, said in reversed(turns):
        turn = state.turns[index]
        rows = slice(turn.first_row, turn.end_row)
        prompts[rows] = [said] * len(prompts[rows])
    found = []
    for row, prompt in zip(state.transcript, prompts, strict=True):
        title = None
        if isinstance(row, Message):
            kind, name = row.role, squeezed(row)
        elif isinstance(row, ToolCall):
            kind, name, title = "call", row.tool_call_id, row.title
        elif isinstance(row, Dispatch):
            kind, name, title = "worker", row.subagent_id, state.delegations[row.subagent_id].name
        else:
            kind, name = row.kind, row.title
        # A prompt that the agent queued has its row in the turn before.
        place = None if kind == "user" else prompt
        likeness = _Likeness(
            whole_in_its_turn=(kind, name, title, place),
            title_in_its_turn=(kind, title, place) if title else None,
            anywhere=(kind, name, title),
            name_in_its_turn=(kind, name, place),
            kind_in_its_turn=None if prompt is None else (kind, prompt),
        )
        found.append(likeness)
    return found


def _matches(were: list[_Likeness], are: list[_Likeness]) -> dict[int, int]:
    """Pair old rows with new ones, in order. Each try looks only between the pairs so far."""
    pairs = [(-1, -1), (len(were), len(are))]
    for way, takes_repeats in product(range(len(_Likeness._fields)), (False, True)):
        pairs.sort()
        for olds, news in list(_between(pairs)):
            counts = Counter(were[was][way] for was in olds)
            places = defaultdict(list)
            for now in news:
                places[are[now][way]].append(now)
            reached = -1
            for was in olds:
                alike = places.get(key := were[was][way], ())
                if takes_repeats and olds.start == 0 and counts[key] > len(alike):
                    counts[key] -= 1  # At the top, it is the earliest that are left out.
                    continue
                is_sure = takes_repeats or counts[key] == len(alike) == 1
                if key and is_sure and (at := bisect(alike, reached)) < len(alike):
                    reached = alike[at]
                    pairs.append((was, reached))
    return dict(sorted(pairs)[1:-1])


def _between(pairs: list[tuple[int, int]]) -> Iterator[tuple[range, range]]:
    """Each run of old rows that has no pair, with the new rows in its place."""
    for (old_start, new_start), (old_end, new_end) in pairwise(pairs):
        if old_start + 1 < old_end:
            yield range(old_start + 1, old_end), range(new_start + 1, new_end)


def _omitted(
    old: Snapshot,
    new: Snapshot,
    were: list[_Likeness],
    are: list[_Likeness],
    matches: dict[int, int],
) -> Iterator[int]:
    """The old rows that the replay has neither moved, nor joined to others, nor reworded."""
    same = {was: now for was, now in matches.items() if were[was].anywhere == are[now].anywhere}
    unpaired = set(range(len(are))) - set(matches.values())
    moved = Counter(are[now].name_in_its_turn for now in unpaired)
    # Only a prompt that was sent once shows for sure which answer is being reworded.
    sent = Counter(prompt for _, prompt in new._ledger.replaced_prompts)
    rewordable = set(product(("agent", "thought"), (each for each in sent if sent[each] == 1)))
    for olds, news in _between([(-1, -1), *same.items(), (len(were), len(are))]):
        told: dict[str, str] = defaultdict(str)
        for now in news:
            if isinstance(message := new.transcript[now], Message):
                told[message.role] += squeezed(message)
        for was in olds:
            row, likeness = old.transcript[was], were[was]
            if was not in matches and moved[likeness.name_in_its_turn]:
                moved[likeness.name_in_its_turn] -= 1
                is_retold = True
            elif not isinstance(row, Message) or not likeness.anywhere:
                is_retold = was in matches
            elif was in matches and (rest := _cut_off(row, new.transcript[matches[was]])):
                is_retold = rest in told[row.role]
            elif was in matches and likeness.kind_in_its_turn in rewordable:
                is_retold = True
            else:
                is_retold = squeezed(row) in told[row.role] if row.text else says_nothing(row)
            if not is_retold:
                yield was


def _cut_off(whole: Row, part: Row) -> str:
    """The rest of a message, if the other is only its start."""
    text, start = squeezed(whole), squeezed(part)
    return text[len(start) :] if text.startswith(start) else ""


def _with_their_workers(
    old: Snapshot, state: Snapshot, matches: dict[int, int], omitted: dict[int, Row]
) -> tuple[Snapshot, dict[int, Row]]:
    """A worker that the replay has, under any id, has its runs from there. Others come back."""
    if not omitted:
        return state, omitted
    retold = {worker: worker for worker in (*state.delegations, *state.worker_transcripts)}
    for was, now in matches.items():
        before, after = old.transcript[was], state.transcript[now]
        if isinstance(before, Dispatch) and isinstance(after, Dispatch):
            retold[before.subagent_id] = after.subagent_id
    kept: dict[int, Row] = {}
    roots = set()
    for was, row in omitted.items():
        if isinstance(row, ToolCall):
            named = row.subagent_id and retold.get(row.subagent_id, row.subagent_id)
            kept[was] = patch(row, running=False, subagent_id=named)
            roots |= {row.subagent_id, row.tool_call_id}
        elif not isinstance(row, Dispatch):
            kept[was] = row
        elif row.subagent_id not in retold:
            kept[was] = row
            roots.add(row.subagent_id)
    rows = list(kept.values())
    for worker in dict.fromkeys((*old.delegations, *old.worker_transcripts)):
        line = ancestry(old, worker)
        if retold.keys().isdisjoint(line) and not roots.isdisjoint(line):
            state = _with_worker_of(state, old, worker)
            rows += rows_of(old, worker)
    return _with_calls_counted(state, rows), kept


def _with_worker_of(state: Snapshot, old: Snapshot, worker: str) -> Snapshot:
    state = with_rows(state, worker, rows_of(old, worker))
    if record := worker_record(old, worker):
        state = workers.with_worker_record(state, worker, record)
    if delegation := old.delegations.get(worker):
        count = "outstanding" if delegation.state == "started" else delegation.state
        steps = {"dispatched": 1, "outstanding": 0, count: 1}
        state = _counted(workers.with_delegation(state, delegation), **steps)
    return state


def _with_calls_counted(state: Snapshot, rows: list[Row]) -> Snapshot:
    for row in rows:
        if isinstance(row, ToolCall) and (count := row._counted):
            state = _counted(state, dispatched=count, handed_off=count if row.handed_off else 0)
    return state


def _with_calls_linked(state: Snapshot) -> Snapshot:
    """A call that came back may be about the same worker as one of the replay's."""
    for parent in (None, *state.worker_transcripts):
        start = 0 if parent else state._history.first_row
        for index, row in enumerate(rows_of(state, parent)[start:], start):
            if isinstance(row, ToolCall) and (worker := row.subagent_id):
                is_set_aside = worker in state.delegations and not worker_record(state, worker)
                state = state if is_set_aside else workers.account_for(state, parent, index)
    return state


def _counted(state: Snapshot, **steps: int) -> Snapshot:
    """Their turns have never stopped counting them."""
    counts = state.delegation_counts
    moved = {name: (getattr(counts, name) or 0) + step for name, step in steps.items()}
    return replace(state, delegation_counts=replace(counts, **moved))


def _with_rows_put_back(
    old: Snapshot, state: Snapshot, matches: dict[int, int], omitted: dict[int, Row]
) -> Snapshot:
    rows: list[Row] = []
    old_at: list[int] = []  # Where each old row is now, and each of the replay's.
    new_at: list[int] = []
    replayed = list(state.transcript)

    def take_replay(stop: int) -> None:
        for row in replayed[len(new_at) : stop]:
            new_at.append(len(rows))
            rows.append(row)

    for was in range(state._ledger.rows_before_replay):
        now = matches.get(was, -1)
        take_replay(max(now, 0))
        old_at.append(len(rows))
        if was in omitted:
            rows.append(omitted[was])
            if was in matches and _cut_off(omitted[was], replayed[now]):
                new_at.append(old_at[was])
        take_replay(now + 1)
    old_end = len(rows)
    take_replay(len(replayed))
    new_at.append(len(rows))
    prompts = [index for index, row in enumerate(rows) if is_prompt(row)]
    old_end = next((index for index in prompts if index >= old_end), len(rows))
    old_at += [old_end] * (len(old.transcript) + 1 - len(old_at))

    known, anew = rows_of(old, None), rows_of(state, None)
    names = {new_at[now]: name for name, now in anew.names.items() if now is not None}
    for name, index in known.names.items():
        if index is not None and index in omitted and anew.find(name) is None:
            names[old_at[index]] = name
    merged: Series[Row] = Series(origin=f"{anew.origin}+")
    for index, row in enumerate(rows):
        merged = merged.plus(row, names.get(index))
    state = _with_indexes_moved(old, with_rows(state, None, merged), old_at, new_at)
    turns = state._history.replayed_turns and ReplayedTurns(awaited=(), prompt_row=len(rows) - 1)
    return with_history(state, last_user_row=max(prompts, default=0), replayed_turns=turns)


def _with_indexes_moved(
    old: Snapshot, state: Snapshot, old_at: list[int], new_at: list[int]
) -> Snapshot:
    for turn in state.turns:
        at, placed = new_at, turn
        if turn._index < len(old.turns) and old.turns[turn._index].end_row:
            at, placed = old_at, old.turns[turn._index]
        if placed.end_row != 0:
            end = None if placed.end_row is None else at[placed.end_row]
            state = with_turn(state, patch(turn, first_row=at[placed.first_row], end_row=end))
    history, first_row = state._history, old._history.first_row
    terminals, dispatch_rows = history.terminals, history.dispatch_rows
    for key, record in terminals.items():
        if record and key[0] is None:
            moved = replace(record, rows=tuple(new_at[each] for each in record.rows))
            terminals = terminals.with_item(key, moved)
    for worker, places in dispatch_rows.items():
        places = tuple((parent, row if parent else new_at[row]) for parent, row in places or ())
        dispatch_rows = dispatch_rows.with_item(worker, places)
    return with_history(
        state,
        first_row=first_row and old_at[first_row - 1] + 1,
        settled_rows=new_at[history.settled_rows],
        terminals=terminals,
        dispatch_rows=dispatch_rows,
    )
