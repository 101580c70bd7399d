"""Shared fixtures. Each real server starts when a test first requests its fixture."""

import contextlib
import shutil
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from citewell_cli.launcher.keys import SERVICES  # noqa: E402
from tests.support.identities import create_tenant  # noqa: E402
from tests.support.provider import ScriptedProvider  # noqa: E402
from tests.support.stacks import Infra, Stack  # noqa: E402

# A busy machine must not fail a property test.
settings.register_profile(
    "citewell", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("citewell")

_SHARED_SERVER_FIXTURES = ("stack", "files_stack", "connectors_stack", "infra", "s3")
_SERVER_FIXTURES = frozenset({*_SHARED_SERVER_FIXTURES, "stack_factory"})


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Group modules by shared server for `--dist loadgroup`, and mark fast serverless tests as `unit`."""
    fixtures_by_module = defaultdict(set)
    for item in items:
        fixtures_by_module[item.path].update(item.fixturenames)
    for item in items:
        group = next(
            (name for name in _SHARED_SERVER_FIXTURES if name in fixtures_by_module[item.path]),
            item.path.stem,
        )
        item.add_marker(pytest.mark.xdist_group(group))
        if _SERVER_FIXTURES.isdisjoint(item.fixturenames) and not item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.unit)


@contextlib.contextmanager
def close_on_exit(stack):
    try:
        yield stack
    finally:
        stack.close()
        # Keep the logs for debugging failures.
        shutil.rmtree(stack.postgres.data_directory, ignore_errors=True)


@contextlib.contextmanager
def launch_stack(home, environment=None, services=SERVICES, workers=None):
    with close_on_exit(Stack(home, environment)) as stack:
        stack.launch(services, workers)
        if {"control", "gateway"} <= set(services):
            stack.wait_for_model()
        yield stack


@pytest.fixture(scope="session")
def infra(tmp_path_factory):
    with close_on_exit(Infra(tmp_path_factory.mktemp("infra"))) as infra:
        infra.start_stores()
        yield infra


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """A stack shared by all tests. Use unique names, and restart any process that you stop."""
    with launch_stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack


@pytest.fixture(scope="module")
def stack_factory(tmp_path_factory):
    """A function `(environment, services=..., workers=...)` that starts a module-scoped stack."""
    with contextlib.ExitStack() as exit_stack:
        yield lambda *arguments, **options: exit_stack.enter_context(
            launch_stack(tmp_path_factory.mktemp("stack"), *arguments, **options)
        )


@pytest.fixture(scope="session")
def admin(stack):
    with stack.create_client() as client:
        yield client


@pytest.fixture
def owner(admin):
    """The admin client of a new tenant."""
    return create_tenant(admin)


@pytest.fixture
def provider():
    with ScriptedProvider() as provider:
        yield provider


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    from tests.support.seaweed import S3

    with contextlib.closing(S3(tmp_path_factory.mktemp("s3"))) as server:
        server.start()
        yield server
