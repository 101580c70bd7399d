"""A stack without the local model, and the servers that its connectors read."""

from contextlib import ExitStack

import pytest

from tests.conftest import launch_stack
from tests.knowledge.connectors.sources.registry import SourceFactory
from tests.support.knowledge_base import KnowledgeBaseClient
from tests.support.provider import ScriptedProvider

ENVIRONMENT = {"CITEWELL_DEFAULT_MODEL": "off", "CITEWELL_JOB_LEASE_SECONDS": "4"}


@pytest.fixture(scope="session")
def connectors_stack(tmp_path_factory):
    services = ("control", "knowledge", "gateway")
    with launch_stack(
        tmp_path_factory.mktemp("connectors"), ENVIRONMENT, services, ("control", "knowledge")
    ) as stack:
        yield stack


@pytest.fixture(scope="session")
def operator(connectors_stack):
    """The client of the installation's administrator, who may use loopback addresses."""
    with connectors_stack.create_client() as client:
        yield client


@pytest.fixture
def provider():
    with ScriptedProvider(dimensions=32) as provider:
        yield provider


@pytest.fixture
def create_knowledge_base(connectors_stack, operator, provider):
    instance_id = provider.register_instance(operator, "EMBEDDING", maxRetries=0)
    return lambda **settings: KnowledgeBaseClient(connectors_stack, operator, instance_id, **settings)


@pytest.fixture
def knowledge_base(create_knowledge_base):
    return create_knowledge_base()


@pytest.fixture(scope="session")
def samba():
    from tests.knowledge.connectors.sources.samba import Samba

    with ExitStack() as exit_stack:
        yield Samba(exit_stack)


@pytest.fixture
def exit_stack():
    with ExitStack() as exit_stack:
        yield exit_stack


@pytest.fixture
def create_source(request, connectors_stack, exit_stack):
    """A function that returns an empty `Source` of the given connector type."""
    return SourceFactory(request.getfixturevalue, exit_stack, connectors_stack.source_directory).create_source
