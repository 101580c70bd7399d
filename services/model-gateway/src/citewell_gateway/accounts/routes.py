"""HTTP handlers for providers and provider accounts."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.gateway import accounts
from citewell_contracts.gateway.accounts import KEY_MASK, AccountView, NewAccount, ProviderView, SaveAccount
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_gateway.accounts import repository, service
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.providers.registry import PRESETS

router = Router()


def _to_response(account: ProviderAccount) -> AccountView:
    masked_key = KEY_MASK if account.sealed_key else None
    return AccountView.model_validate(
        vars(account) | {"api_key": masked_key, "revision": str(account.revision)}
    )


@router.handle_operation(accounts.LIST_PROVIDERS)
async def list_providers(context: RequestContext, request: Nothing) -> Page[ProviderView]:
    return Page(
        items=[
            ProviderView(
                id=provider, name=preset.name, base_url=preset.base_url, types=list(preset.model_types)
            )
            for provider, preset in PRESETS.items()
        ]
    )


@router.handle_operation(accounts.CREATE_ACCOUNT)
async def create_account(context: RequestContext, request: NewAccount) -> AccountView:
    return _to_response(await service.create_account(context, request))


@router.handle_operation(accounts.LIST_ACCOUNTS)
async def list_accounts(context: RequestContext, request: PageRequest) -> Page[AccountView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_accounts(session, context.caller.tenant_id, request, _to_response)


@router.handle_operation(accounts.GET_ACCOUNT)
async def get_account(context: RequestContext, request: ById) -> AccountView:
    async with context.db.begin_snapshot() as session:
        return _to_response(await repository.get_account(session, context.caller.tenant_id, request.id))


@router.handle_operation(accounts.SAVE_ACCOUNT)
async def update_account(context: RequestContext, request: SaveAccount) -> AccountView:
    async with context.db.begin_transaction() as session:
        account = await service.update_account(session, context, request)
    return _to_response(account)


@router.handle_operation(accounts.DELETE_ACCOUNT)
async def delete_account(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_account(session, context.caller.tenant_id, request.id)
    return Nothing()
