"""Fixtures for the tests that call every public route."""

import pytest

from tests.control.public_api.resources import TenantResources
from tests.support.api import get_success_json
from tests.support.provider import ScriptedProvider


@pytest.fixture(scope="module")
def resources(stack, admin):
    with ScriptedProvider() as provider:
        yield TenantResources(admin, provider, stack.source_directory)


@pytest.fixture(scope="module")
def openapi_document(admin):
    return get_success_json(admin.get("/openapi.json"))
