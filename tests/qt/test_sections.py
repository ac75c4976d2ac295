from qtpy.QtCore import QPoint
from qtpy.QtWidgets import QLabel


def test_nested_worker_is_indented_and_its_mark_is_whole(show, fake_agent, silo_store):
    fake_agent.start_worker("lead")
    fake_agent.start_worker("scan", parent="lead")
    window = show("WorkerList", silo_store)
    lead, scan = (each for each in window.widget.findChildren(QLabel) if "●" in each.text())
    window.until(lambda: scan.mapToGlobal(QPoint()).x() > lead.mapToGlobal(QPoint()).x())
    assert scan.width() >= scan.sizeHint().width()


def test_tick_has_no_word_beside_it_but_is_counted(show, fake_agent, silo_store):
    fake_agent.start_worker("scan")
    fake_agent.finish_worker("scan")
    window = show("WorkerList", silo_store)
    assert window["Fold Workers · 1 completed"]
    assert "completed" not in window.labels
