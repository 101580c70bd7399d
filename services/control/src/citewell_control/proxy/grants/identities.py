"""Lists a connector's source identities with the users whom their address or directory id matches."""

from sqlalchemy import func, or_, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import normalize_email
from citewell_contracts.knowledge.connectors import LIST_IDENTITIES, IdentityView, ListIdentities
from citewell_contracts.wire import Page
from citewell_control.forwarding import forward_operation
from citewell_control.models.users import User


async def list_identities(context: CallerContext, request: ListIdentities) -> Page[IdentityView]:
    while True:
        response = await forward_operation(context, LIST_IDENTITIES, request)
        page = LIST_IDENTITIES.parse_response(bytes(response.body))
        unlinked = [item for item in page.items if not (item.subject or item.group or item.nobody)]
        async with context.db.begin_snapshot() as session:
            await _match_users(session, context.caller.tenant_id, unlinked)
        if request.unmapped:
            page.items = [item for item in page.items if item.denies_everyone or not item.matched_subjects]
        if page.items or not page.next_cursor:
            return page
        request = request.model_copy(update={"cursor": page.next_cursor})


async def _match_users(session: AsyncSession, tenant_id: str, identities: list[IdentityView]) -> None:
    statement = select(User.id, User.verified_email, User.external_id).where(
        User.tenant_id == tenant_id,
        or_(
            func.lower(User.verified_email).in_(
                [func.lower(item.email) for item in identities if item.email]
            ),
            User.external_id.in_([item.directory_id for item in identities if item.directory_id]),
        ),
    )
    users = (await session.execute(statement.order_by(User.id))).all()
    for identity in identities:
        identity.matched_subjects = [
            user_id
            for user_id, email, external_id in users
            if (email and normalize_email(email) == identity.email)
            or (external_id and external_id == identity.directory_id)
        ]
