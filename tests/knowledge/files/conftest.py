"""A stack without the local model, and knowledge bases that embed through a scripted provider."""

import pytest

from tests.conftest import launch_stack
from tests.knowledge.files import workers
from tests.support.knowledge_base import KnowledgeBaseClient
from tests.support.provider import ScriptedProvider

ENVIRONMENT = {"CITEWELL_DEFAULT_MODEL": "off", "CITEWELL_JOB_LEASE_SECONDS": "4"}


@pytest.fixture(scope="session")
def files_stack(tmp_path_factory):
    services = ("control", "knowledge", "gateway")
    with launch_stack(tmp_path_factory.mktemp("files"), ENVIRONMENT, services, ("knowledge",)) as stack:
        yield stack


@pytest.fixture
def provider():
    with ScriptedProvider(dimensions=32) as provider:
        yield provider


@pytest.fixture
def knowledge_base(files_stack, provider):
    with files_stack.create_client() as client:
        yield KnowledgeBaseClient(
            files_stack, client, provider.register_instance(client, "EMBEDDING", maxRetries=0)
        )


@pytest.fixture(scope="module")
async def worker(files_stack):
    """A `ManualWorker` that replaces the stack's Knowledge worker until the module ends."""
    with files_stack.kill_temporarily("knowledge-worker"):
        async with workers.open_manual_worker(files_stack.build_environment("knowledge")) as worker:
            await worker.app.db.fetch_rows("DELETE FROM job WHERE queue = ANY(%s)", [list(workers.QUEUES)])
            yield worker
