"""oh-my-pi's workers, which are listed in their call's raw output."""

from tests.acp.dialects.vendor import states


def report(agent, call="c", **details):
    agent.update("tool_call_update", toolCallId=call, rawOutput={"details": details})


def progress(agent, **statuses):
    listed = [{"id": name, "status": status} for name, status in statuses.items()]
    report(agent, projectAgentsDir=None, progress=listed)


def test_results_say_how_each_worker_ended(fake_agent, silo_store):
    progress(fake_agent, A="running", B="running", C="pending")
    results = [
        {"id": "A", "exitCode": 0},
        {"id": "B", "exitCode": 1, "error": "Refused"},
        {"id": "C", "exitCode": 1, "aborted": True},
    ]
    report(fake_agent, projectAgentsDir=None, results=results)
    assert states(silo_store) == {"A": "completed", "B": "failed", "C": "cancelled"}
    assert silo_store.snapshot.delegation_counts.dispatched == 3


def test_stale_list_revives_no_worker(fake_agent, silo_store):
    progress(fake_agent, A="completed")
    progress(fake_agent, A="pending")
    assert states(silo_store) == {"A": "completed"}


def test_waiting_ends_a_known_worker_and_starts_none(fake_agent, silo_store):
    progress(fake_agent, A="running")
    jobs = [{"id": name, "type": "task", "status": "completed"} for name in "AB"]
    report(fake_agent, "wait", jobs=jobs)
    assert states(silo_store) == {"A": "completed"}
