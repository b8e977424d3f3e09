from functools import partial

import pytest

from tests.agents.llm.conversation import Conversation
from tests.servers.model import ScriptedModel


@pytest.fixture(scope="package")
def _shared_server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def server(_shared_server):
    _shared_server.key = None
    _shared_server.requests.clear()
    _shared_server.violations.clear()
    yield _shared_server
    assert not _shared_server.violations
    assert not any(b"stand_in" in request.raw for request in _shared_server.requests)


@pytest.fixture
def talk(server):
    return partial(Conversation, server)
