"""The state of a session, in a few words."""

_STATUSES = {
    "connecting": "Connecting…",
    "needs_auth": "Sign-in needed",
    "idle": "Ready",
    "working": "Working…",
    "waiting": "Waiting for you",
    "disconnected": "Disconnected",
    "closed": "Closed",
}
_ENDINGS = {
    "cancelled": "Stopped",
    "max_tokens": "Stopped at the token limit",
    "max_turn_requests": "Stopped at the request limit",
    "refusal": "The agent refused",
}


def title(snapshot):
    agent = snapshot.agent and (snapshot.agent.title or snapshot.agent.name)
    return " - ".join(filter(None, [snapshot.title, agent])) or "Chat"


def status_line(snapshot):
    queued = len(snapshot.queued_prompts)
    parts = [
        status(snapshot),
        queued and f"{queued} queued",
        worker_count(snapshot.delegation_counts),
        usage(snapshot.usage),
    ]
    return "  ·  ".join(filter(None, parts))


def status(snapshot):
    turn = snapshot.turn
    if turn and turn.open and turn.cancel_requested:
        return "Stopping…"
    if turn and snapshot.status == "idle" and turn.stop_reason in _ENDINGS:
        return _ENDINGS[turn.stop_reason]
    return _STATUSES.get(snapshot.status, snapshot.status)


def worker_count(counts):
    if counts.outstanding is None:  # This agent does not say, which is not the same as none.
        return f"{counts.dispatched} dispatched" if counts.dispatched else ""
    ends = ("completed", "failed", "cancelled", "disconnected")
    ended = [f"{getattr(counts, end)} {end}" for end in ends if getattr(counts, end)]
    return ", ".join([f"{counts.outstanding} running", *ended])


def usage(used):
    if used is None:
        return ""
    context = f"{used.used / used.size:.0%} of context" if used.size else f"{used.used:,} tokens"
    return context if used.cost is None else f"{context}, {used.cost:.2f} {used.currency or ''}"


def worker_name(snapshot, subagent_id):
    worker = snapshot.delegations.get(subagent_id)
    return (worker and worker.name) or subagent_id


def controls(snapshot):
    """Without their values, so that a new value rebuilds nothing."""
    return [
        (option.id, option.name or option.id, option.type) for option in snapshot.config_options
    ]


def is_on(snapshot, option_id):
    option = snapshot.config_option(option_id)
    return option is not None and option.shown_value is True


def can_stop(snapshot):
    return snapshot.status in ("working", "waiting") or bool(snapshot.queued_prompts)


def shorten(text, length):
    return text if len(text) <= length else text[: length - 1] + "…"
