"""Fixtures for the search tests."""

import pytest

from tests.support.provider import ScriptedProvider
from tests.support.searching import create_base_with_files


@pytest.fixture(scope="session")
def handbook(admin):
    """The code and file ids of a knowledge base that uses the default model. Tests must not modify it."""
    return create_base_with_files(admin)


@pytest.fixture
def provider():
    with ScriptedProvider(dimensions=256) as provider:
        yield provider
