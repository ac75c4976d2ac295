"""A list of steps and a written plan stand side by side."""

import pytest


@pytest.mark.parametrize(
    ("removed", "steps", "written"),
    [("steps", [], "# Plan"), ("written", ["Read"], None), ("other", ["Read"], "# Plan")],
)
def test_only_the_plan_that_is_named_is_removed(fake_agent, silo_store, removed, steps, written):
    listed = {"type": "items", "planId": "steps", "entries": [{"content": "Read"}]}
    prose = {"type": "markdown", "planId": "written", "content": "# Plan"}
    fake_agent.update("plan_update", plan=listed)
    fake_agent.update("plan_update", plan=prose)
    fake_agent.update("plan_removed", planId=removed)
    assert [entry.content for entry in silo_store.snapshot.plan] == steps
    assert silo_store.snapshot.plan_text == written


def listed(name):
    return {"type": "items", "planId": name, "entries": [{"content": name}]}


@pytest.mark.parametrize(("kind", "written"), [("markdown", "New"), ("_graph", None)])
def test_plan_is_replaced_even_if_its_type_changes(fake_agent, silo_store, kind, written):
    fake_agent.update("plan_update", plan=listed("a"))
    fake_agent.update("plan_update", plan={"type": kind, "planId": "a", "content": "New"})
    assert (silo_store.snapshot.plan, silo_store.snapshot.plan_text) == ((), written)


def test_earlier_plan_shows_again_when_a_later_one_is_removed(fake_agent, silo_store):
    fake_agent.update("plan_update", plan=listed("a"))
    fake_agent.update("plan_update", plan=listed("b"))
    assert silo_store.snapshot.plan[0].content == "b"
    fake_agent.update("plan_removed", planId="b")
    assert silo_store.snapshot.plan[0].content == "a"
