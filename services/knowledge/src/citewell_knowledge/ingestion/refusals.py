"""Records refused uploads, so that editors can see which files are missing or were not replaced."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import Role
from citewell_contracts.knowledge.files import Failure, FileView
from citewell_contracts.knowledge.uploads import RefusedUploadView
from citewell_contracts.problems import Problem
from citewell_contracts.wire import Page, PageRequest
from citewell_knowledge.files.repository import lock_files
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.files import NOT_DELETED, File
from citewell_knowledge.models.uploads import RefusedUpload

_REFUSAL_LIFETIME = timedelta(days=30)


async def record_refusals(
    context: CallerContext, kb_code: str, results: Mapping[str, FileView | Problem]
) -> None:
    """Store the problems in `results`, which are keyed by normalized file name. It requires the editor role."""
    errors = {
        name: {"code": result.code, "detail": result.detail}
        for name, result in results.items()
        if isinstance(result, Problem)
    }
    if not errors:
        return
    upsert = insert(RefusedUpload)
    upsert = upsert.on_conflict_do_update(
        index_elements=[RefusedUpload.base_id, RefusedUpload.name],
        set_={"code": upsert.excluded.code, "detail": upsert.excluded.detail, "refused_at": func.now()},
    )
    scope = KnowledgeBaseScope(context, kb_code, Role.EDITOR)
    async with context.db.begin_transaction() as session:
        base_id = (await scope.get_knowledge_base(session, lock="share")).id
        is_replaced = (File.base_id == base_id) & File.name.in_(errors) & NOT_DELETED
        # No upload can replace a file with source permissions, so none would clear its warning.
        for file in await lock_files(session, is_replaced, ~File.has_source_permissions):
            file.upload_error = errors[file.name]
        await session.execute(
            upsert, [{"base_id": base_id, "name": name, **errors[name]} for name in sorted(errors)]
        )


@asynccontextmanager
async def track_refusal(
    context: CallerContext, kb_code: str, *names: str, error_type: type[Problem] = Problem
) -> AsyncIterator[None]:
    """Record a 4xx `error_type` from the block as a refused upload of each of `names`, and re-raise it."""
    try:
        yield
    except error_type as problem:
        if problem.status < 500:
            await record_refusals(context, kb_code, dict.fromkeys(names, problem))
        raise


async def clear_refusals(
    session: AsyncSession, base_id: str, files: Sequence[File], archive_name: str | None
) -> None:
    """Delete the refusals of the locked `files` and of their archive, after their upload was accepted."""
    for file in files:
        file.upload_error = {}
    has_name = RefusedUpload.name.in_([archive_name, *(file.name for file in files)])
    await session.execute(delete(RefusedUpload).where(RefusedUpload.base_id == base_id, has_name))


async def list_refusals(
    session: AsyncSession, scope: KnowledgeBaseScope, request: PageRequest
) -> Page[RefusedUploadView]:
    knowledge_base = await scope.get_knowledge_base(session)
    statement = select(RefusedUpload).filter_by(base_id=knowledge_base.id)
    return await paginate_query(session, statement, RefusedUpload.name, request, _to_response)


def _to_response(refusal: RefusedUpload) -> RefusedUploadView:
    error = Failure(code=refusal.code, detail=refusal.detail)
    return RefusedUploadView(name=refusal.name, error=error, refused_at=refusal.refused_at)


async def delete_expired_refusals(session: AsyncSession) -> None:
    is_expired = RefusedUpload.refused_at < func.now() - _REFUSAL_LIFETIME
    await session.execute(delete(RefusedUpload).where(is_expired))
