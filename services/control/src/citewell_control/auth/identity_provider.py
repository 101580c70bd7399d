"""Describes the OpenID Connect configuration and the state of SCIM provisioning to an administrator."""

from citewell_common.context import CallerContext
from citewell_contracts.control.scim import SCIM_PATH
from citewell_contracts.control.sign_in import FINISH_OIDC, IdentityProviderView, OidcView
from citewell_control.auth.scim.repository import count_rows
from citewell_control.auth.settings import OidcSettings, build_public_url
from citewell_control.models.tenants import Tenant
from citewell_control.models.users import Group, User


async def describe_identity_provider(context: CallerContext) -> IdentityProviderView:
    settings, tenant_id = context.app.get_settings(OidcSettings), context.caller.tenant_id
    async with context.db.begin_snapshot() as session:
        tenant = await session.get_one(Tenant, tenant_id)
        user_count = await count_rows(session, tenant_id, User)
        group_count = await count_rows(session, tenant_id, Group)
    oidc = OidcView(
        issuer=settings.oidc_issuer,
        client_id=settings.oidc_client_id,
        groups_claim=settings.oidc_groups_claim,
        external_id_claim=settings.oidc_external_id_claim,
        allowed_domains=sorted(settings.allowed_domains),
    )
    return IdentityProviderView(
        oidc=oidc if settings.oidc_issuer and settings.oidc_tenant == tenant.code else None,
        callback_url=build_public_url(context.app, FINISH_OIDC.path),
        scim_url=build_public_url(context.app, SCIM_PATH),
        provisioned_users=user_count,
        provisioned_groups=group_count,
    )
