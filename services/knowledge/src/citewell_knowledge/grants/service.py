"""Creates, lists and revokes grants, and lists a principal's files. Callers pass an authorized knowledge base."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller, Role
from citewell_contracts.knowledge import grants as api
from citewell_contracts.knowledge.bases import AccessMode
from citewell_contracts.problems import Forbidden, NotFound
from citewell_contracts.wire import Page
from citewell_knowledge.grants import repository
from citewell_knowledge.grants.visibility import format_grantee_keys
from citewell_knowledge.models.grants import Grant
from citewell_knowledge.models.knowledge_bases import KnowledgeBase


async def create_grant(
    session: AsyncSession, knowledge_base: KnowledgeBase, request: api.GrantFields, *, is_staged: bool
) -> api.GrantView:
    """Create a grant. A repeated request returns the existing grant, so one revocation ends the access."""
    (grantee_key,) = format_grantee_keys(
        request.domain, request.subject, [request.group] if request.group else []
    )
    prefix = request.folder and request.folder.removeprefix("/")
    if request.file_id and not await repository.try_lock_file(session, knowledge_base.id, request.file_id):
        raise NotFound("`fileId` matches no file in this knowledge base. List its files.")
    if knowledge_base.settings.access_mode is AccessMode.ALL_CALLERS and not is_staged:
        raise api.GrantNotEnforced(
            "The knowledge base's `accessMode` is ALL_CALLERS, so this grant would restrict nothing. "
            "Set `accessMode` to FILE_GRANTS first, or send `staged: true` to prepare for that change."
        )
    grant = await repository.upsert_grant(session, knowledge_base.id, grantee_key, request.file_id, prefix)
    return _to_grant_response(grant)


async def change_grants(
    session: AsyncSession, knowledge_base: KnowledgeBase, request: api.GrantBatch
) -> api.GrantBatchResult:
    for grant_id in dict.fromkeys(request.revoke_ids):
        if not await repository.delete_grant(session, knowledge_base.id, grant_id):
            raise NotFound(
                f"`revokeIds` has {grant_id!r}, which is no grant of this base. Nothing was changed."
            )
    items = []
    for index, fields in enumerate(request.add):
        try:
            items.append(await create_grant(session, knowledge_base, fields, is_staged=request.staged))
        except NotFound as error:
            raise NotFound(f"Nothing was changed, because of `add[{index}]`: {error.detail}") from None
    return api.GrantBatchResult(items=items)


async def list_grants(
    session: AsyncSession, knowledge_base: KnowledgeBase, request: api.ListGrants
) -> Page[api.GrantView]:
    page = await repository.list_grants(session, knowledge_base.id, request.file_id, request)
    return Page(items=[_to_grant_response(grant) for grant in page.items], next_cursor=page.next_cursor)


async def revoke_grant(session: AsyncSession, knowledge_base: KnowledgeBase, grant_id: str) -> None:
    if not await repository.delete_grant(session, knowledge_base.id, grant_id):
        raise NotFound("`id` matches no grant in this knowledge base. List its grants.")


async def revoke_file_grants(
    session: AsyncSession, caller: Caller, knowledge_base: KnowledgeBase, file_ids: Sequence[str]
) -> list[str]:
    """Revoke the grants that name one of `file_ids`, and return their ids."""
    await authorize_revocation(session, caller, knowledge_base, file_ids)
    return await repository.delete_file_grants(session, knowledge_base.id, file_ids)


async def authorize_revocation(
    session: AsyncSession, caller: Caller, knowledge_base: KnowledgeBase, file_ids: Sequence[str]
) -> None:
    """Raise `Forbidden` if a grant names one of `file_ids` and `caller` is not an admin."""
    is_admin = caller.get_access_scope(Role.ADMIN).contains_ownership(knowledge_base.ownership)
    if not is_admin and await repository.has_file_grants(session, file_ids):
        raise Forbidden(
            "This change would revoke a grant on the file, which requires the admin role. "
            "Ask an administrator to make the change, or to revoke the grant."
        )


async def list_retrievable_files(
    session: AsyncSession,
    knowledge_base: KnowledgeBase,
    grantee_keys: list[str],
    request: api.ResolvedAccessQuestion,
    file_condition: ColumnElement[bool],
) -> Page[api.RetrievableFile]:
    """List the files that match `file_condition` and that `grantee_keys` may retrieve, with their grants."""
    access_mode = knowledge_base.settings.access_mode
    page = await repository.list_accessible_files(
        session, knowledge_base, grantee_keys, request, file_condition
    )
    file_ids = [file.id for file in page.items] if access_mode is AccessMode.FILE_GRANTS else []
    grants_by_file = await repository.find_covering_grants(session, knowledge_base.id, grantee_keys, file_ids)
    return Page(
        items=[
            api.RetrievableFile(
                file_id=file.id,
                file_name=file.name,
                grants=[_to_grant_response(grant) for grant in grants_by_file.get(file.id, ())],
            )
            for file in page.items
        ],
        next_cursor=page.next_cursor,
    )


def _to_grant_response(grant: Grant) -> api.GrantView:
    grantee_kind, domain, grantee_id = grant.holder.split(":", 2)
    return api.GrantView(
        id=grant.id,
        domain=domain,
        subject=grantee_id if grantee_kind == "subject" else None,
        group=grantee_id if grantee_kind == "group" else None,
        file_id=grant.file_id,
        file_name=grant.file.name if grant.file else None,
        folder="/" if grant.prefix == "" else grant.prefix,
        created_at=grant.created_at,
    )
