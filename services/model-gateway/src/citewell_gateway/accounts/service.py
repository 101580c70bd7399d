"""Use cases that create, update and delete provider accounts."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.gateway.accounts import (
    KEY_MASK,
    CredentialRequired,
    NewAccount,
    ProviderAccountInUse,
    SaveAccount,
    SettingIsFixed,
)
from citewell_gateway.accounts import repository
from citewell_gateway.accounts.credentials import encrypt_api_key
from citewell_gateway.accounts.urls import is_same_origin, normalize_base_url
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.providers.registry import PRESETS, get_preset


async def create_account(context: CallerContext, request: NewAccount) -> ProviderAccount:
    """Create an account. A base URL other than the provider's default requires a tenant administrator."""
    preset = get_preset(request.provider)
    base_url = normalize_base_url(request.base_url, preset)
    if base_url != preset.base_url:
        context.caller.require_tenant_admin()
    if request.api_key == KEY_MASK:
        raise CredentialRequired("apiKey is masked. A new account requires the actual key.")
    account = ProviderAccount(
        **request.model_dump(exclude={"base_url", "api_key"}, by_alias=False),
        tenant_id=context.caller.tenant_id,
        base_url=base_url,
        sealed_key=encrypt_api_key(context.app, request.api_key),
    )
    async with context.db.begin_transaction() as session:
        session.add(account)
    return account


async def update_account(
    session: AsyncSession, context: CallerContext, request: SaveAccount
) -> ProviderAccount:
    """Apply the fields that `request` sets. Changing the base URL requires a tenant administrator."""
    account = await repository.get_account(session, context.caller.tenant_id, request.id, for_update=True)
    account.increment_revision(request.revision)
    if request.provider != account.provider:
        raise SettingIsFixed("The provider of an account cannot be changed. Add another account instead.")
    base_url = normalize_base_url(request.base_url or account.base_url, PRESETS[account.provider])
    if base_url != account.base_url:
        context.caller.require_tenant_admin()
    if "api_key" in request.model_fields_set and request.api_key != KEY_MASK:
        account.sealed_key = encrypt_api_key(context.app, request.api_key)
    elif account.sealed_key and not is_same_origin(base_url, account.base_url):
        raise CredentialRequired(
            "baseUrl has another scheme, host or port, so the stored key cannot be reused. Enter apiKey again."
        )
    account.name, account.base_url = request.name, base_url
    if "api_version" in request.model_fields_set:
        account.api_version = request.api_version
    if "enabled" in request.model_fields_set:
        account.enabled = request.enabled
    return account


async def delete_account(session: AsyncSession, tenant_id: str, account_id: str) -> None:
    account = await repository.get_account(session, tenant_id, account_id, for_update=True)
    if instance_name := await repository.find_instance_name(session, account.id):
        raise ProviderAccountInUse(
            f"The instance “{instance_name}” uses this account. Delete the account's instances first."
        )
    await session.delete(account)
