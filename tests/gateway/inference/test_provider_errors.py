"""A provider's errors and account name are shown only to callers with a role."""

import pytest

from tests.support.agents import AGENTS_PATH, create_agent
from tests.support.identities import create_embed_user, create_user
from tests.support.provider import Fault
from tests.support.searching import create_base_with_files


@pytest.mark.parametrize("status", [401, 402, 503])
def test_agent_hides_provider_details_from_caller_without_role(owner, provider, status):
    account = provider.add_account(owner, name="Finance department's account")
    instance_id = provider.register_instance(owner, account=account, maxRetries=0)
    visitor, user_without_role = create_embed_user(owner), create_user(owner, None)
    code, _ = create_base_with_files(owner, {"leave.md": "Employees get 25 days of annual leave."})
    agent_code = create_agent(
        owner, [code], instance_id, callers=[{"domain": visitor.domain}, {"domain": "platform"}]
    )
    provider.fault = lambda request: Fault(status, "Balance is -12 USD")

    def ask_agent(client, route):
        return client.post(
            f"{AGENTS_PATH}/{agent_code}/{route}", json={"question": "How many days of annual leave?"}
        )

    for route in ("ask", "stream"):
        assert "Finance" in ask_agent(owner, route).text
        for client in (visitor, user_without_role):
            response_text = ask_agent(client, route).text
            assert "PROVIDER_" in response_text
            assert not any(
                detail in response_text for detail in ("Finance", "Balance", "providerStatus", "key")
            )
