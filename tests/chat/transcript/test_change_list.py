from silo_state import Diff, Location
from silo_state.chat import ChatModel

MINUS = "\N{MINUS SIGN}"


def edit(agent, path, old="a\n", new="b\n", **options):
    diff = Diff(path=path, old_text=old, new_text=new)
    return agent.run_tool("Edit", kind="edit", diff=diff, **options)


def view_of(model):
    shown = []

    def apply(splices):
        for each in splices:
            shown[each.start : each.start + each.removed] = each.paragraphs

    model.paced_changes(lambda turn: None).subscribe(apply)
    return shown


def test_sums_up_finished_edits_and_a_workers_too(agent, model):
    model.send("Go")
    call = edit(agent, "/a.py", status="in_progress")
    assert model.state.changes == ""
    agent.finish_tool(call)
    assert model.state.changes == f"1 file changed, +1 {MINUS}1"
    edit(agent, "/b.py", old=None, worker=agent.start_worker("Helper"))
    assert model.state.changes == f"2 files changed, +2 {MINUS}1"
    agent.update("tool_call_update", toolCallId=call, status="failed")
    assert model.state.changes == f"1 file changed, +1 {MINUS}0"


def test_opens_to_each_diff_and_a_click_on_a_file_goes_there(agent, silo_store):
    places = []
    shown = view_of(ChatModel(silo_store, on_location=places.append))
    edit(agent, "/a.py")
    assert [each.text for each in shown] == [f"/a.py  +1 {MINUS}1", "-a", "+b"]
    shown[0].spans[0].action.run()
    assert places == [Location(path="/a.py")]


def test_long_diff_is_folded(agent, model):
    shown = view_of(model)
    edit(agent, "/a.py", old=None, new="x\n" * 20)
    assert (len(shown), shown[-1].text) == (14, "Show all 20 lines")
    shown[-1].spans[0].action.run()
    assert len(shown) == 22


def test_streaming_does_not_count_the_files_again(agent, model, monkeypatch):
    model.send("Go")
    worker = agent.start_worker("Helper")
    edit(agent, "/a.py")
    asked = []
    monkeypatch.setattr(
        "silo_state.chat._transcript.transcripts.totals", lambda *given: asked.append(given)
    )
    for _ in range(2):
        agent.say("Text")
        agent.say("Text", worker=worker)
        agent.finish_tool(agent.run_tool("ls", status="in_progress"))
    assert asked == []
