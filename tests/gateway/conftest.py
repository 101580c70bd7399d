"""Clients for the gateway's internal API and for the OpenAI-compatible API."""

import openai
import pytest

from tests.gateway.support import GatewayClient


@pytest.fixture(scope="session")
def gateway(stack):
    return GatewayClient(stack)


@pytest.fixture(scope="session")
def openai_client(stack):
    """The official OpenAI client, with Control as its base URL."""
    with openai.OpenAI(base_url=f"{stack.url}/v1", api_key=stack.api_key, max_retries=0) as client:
        yield client
