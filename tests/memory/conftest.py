import pytest

from tests.support.identities import create_tenant, create_user


@pytest.fixture
def tenant_admin(admin):
    """The administrator of a tenant that no other test uses."""
    return create_tenant(admin)


@pytest.fixture
def user(tenant_admin):
    return create_user(tenant_admin)
