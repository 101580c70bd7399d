"""Creates, updates and deletes resolvers."""

import secrets

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext, CallerContext
from citewell_common.db.database import translate_unique_violation
from citewell_common.outbound import check_url
from citewell_contracts.access import Caller, Role
from citewell_contracts.problems import DuplicateCode
from citewell_contracts.runtime.resolvers import ChangeResolver, MoveResolver, NewResolver, ResolverSettings
from citewell_runtime.models.resolvers import Resolver
from citewell_runtime.resolvers import repository


async def create_resolver(context: CallerContext, request: NewResolver) -> tuple[Resolver, str]:
    """Register a resolver, and return it with its generated signing secret."""
    ownership = request.to_ownership(context.caller.tenant_id)
    context.caller.require_role(Role.ADMIN, ownership)
    resolver = Resolver(key=request.key)
    secret = _set_new_secret(context.app, resolver)
    resolver.set_ownership(ownership)
    _apply_settings(resolver, request)
    with translate_unique_violation(_build_duplicate_error(request.key)):
        async with context.db.begin_transaction() as session:
            session.add(resolver)
    return resolver, secret


async def update_resolver(session: AsyncSession, caller: Caller, request: ChangeResolver) -> Resolver:
    resolver = await repository.lock_resolver(session, caller, request.id)
    _apply_settings(resolver, request)
    return resolver


async def move_resolver(session: AsyncSession, caller: Caller, request: MoveResolver) -> Resolver:
    """Move a resolver between two scopes that `caller` administers."""
    resolver = await repository.lock_resolver(session, caller, request.id)
    ownership = request.to_ownership(caller.tenant_id)
    caller.require_role(Role.ADMIN, ownership)
    resolver.set_ownership(ownership)
    with translate_unique_violation(_build_duplicate_error(resolver.key)):
        await session.flush()
    return resolver


async def rotate_secret(context: CallerContext, resolver_id: str) -> tuple[Resolver, str]:
    """Replace the secret with which calls to the resolver are signed, and return it with the resolver."""
    async with context.db.begin_transaction() as session:
        resolver = await repository.lock_resolver(session, context.caller, resolver_id)
        return resolver, _set_new_secret(context.app, resolver)


async def delete_resolver(session: AsyncSession, caller: Caller, resolver_id: str) -> None:
    await session.delete(await repository.lock_resolver(session, caller, resolver_id))


def _set_new_secret(app: AppContext, resolver: Resolver) -> str:
    secret = f"cwr_{secrets.token_urlsafe(32)}"
    resolver.encrypted_secret = app.cipher.encrypt(secret.encode()).decode()
    return secret


def _build_duplicate_error(key: str) -> DuplicateCode:
    return DuplicateCode(f"A resolver with key {key!r} already exists in this scope. Choose another key.")


def _apply_settings(resolver: Resolver, settings: ResolverSettings) -> None:
    resolver.url = str(check_url(settings.url))
    resolver.identity_domain = settings.identity_domain
    resolver.timeout_seconds = settings.timeout_seconds
