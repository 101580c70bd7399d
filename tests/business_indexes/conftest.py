"""Fixtures for the business index tests."""

import pytest

from citewell import Client
from examples.orders.server import run_shop
from tests.support.api import get_success_json
from tests.support.provider import ScriptedProvider
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def sdk(stack):
    with Client(stack.url, stack.api_key) as client:
        yield client


@pytest.fixture
def wait_for_vectors(admin):
    def wait_for_index(index_id):
        wait_until(
            lambda: not get_success_json(admin.get(f"/api/business-indexes/{index_id}"))["vectorsPending"],
            timeout=400,
        )

    return wait_for_index


@pytest.fixture
def shop(sdk, tmp_path):
    with run_shop(sdk, tmp_path) as (shop, _):
        yield shop


@pytest.fixture
def provider():
    with ScriptedProvider(dimensions=16) as provider:
        yield provider
