import threading
from contextlib import ExitStack

import pytest

from silo_state import SessionStore
from tests.live.agents import Claude, Codex, sealed_transport
from tests.live.mock_model import MockModel
from tests.transports.waiting import PATIENCE


@pytest.fixture(params=[Claude(), Codex()], ids=["claude", "codex"])
def agent(request):
    return request.param


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def version(request):
    return request.param


@pytest.fixture
def model():
    with MockModel() as model:
        threading.Thread(target=model.serve_forever, args=[0.05], daemon=True).start()
        yield model
        model.stop()


@pytest.fixture
def project(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def open_store(agent, version, model, tmp_path, project, strict_subscribers):
    """Starts the agent. At the end, none of what it sent may have been skipped."""
    diagnostics = []

    def open_store(**options):
        transport = sealed_transport(agent, tmp_path, model.url)
        store = SessionStore(transport, cwd=project, protocol_version=version, **options)
        stores.enter_context(store).on_diagnostic.subscribe(diagnostics.append)
        return store

    with ExitStack() as stores:
        yield open_store
    print(*diagnostics, sep="\n")
    assert [each for each in diagnostics if each.kind != "log"] == []


@pytest.fixture
def store(open_store, version):
    store = open_store()
    store.ready.result(PATIENCE)
    assert store.snapshot.agent.protocol_version == version
    return store
