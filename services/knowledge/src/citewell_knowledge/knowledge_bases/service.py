"""Creates, moves and deletes knowledge bases, and reports their index health."""

from datetime import UTC, datetime

from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.db.database import translate_unique_violation
from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload
from citewell_common.retention.guards import ensure_not_held, format_base_target
from citewell_contracts.access import Role
from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.knowledge.bases import BaseSettings, BaseStatus, MoveBase, NewBase
from citewell_contracts.knowledge.upkeep import CollectionView, IndexHealth
from citewell_contracts.problems import DuplicateCode
from citewell_contracts.wire import generate_id
from citewell_knowledge.index.corpora import rebuild_vectors
from citewell_knowledge.index.layout import read_layout
from citewell_knowledge.knowledge_bases import repository
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.knowledge_bases.settings import check_model, check_revision
from citewell_knowledge.models.index import Collection, Corpus, CorpusKind
from citewell_knowledge.models.knowledge_bases import KnowledgeBase


class PurgePayload(JobPayload):
    base_id: str


# The handler is in `maintenance/tasks.py`, because it also deletes files and uploads.
PURGE_KNOWLEDGE_BASE = JobKind("base.purge", PurgePayload, max_attempts=None)


async def create_knowledge_base(context: CallerContext, request: NewBase) -> KnowledgeBase:
    tenant_id = context.caller.tenant_id
    ownership = request.to_ownership(tenant_id)
    context.caller.require_role(Role.EDITOR, ownership)
    await check_model(context, request.embedding_instance_id, ModelType.EMBEDDING)
    settings = BaseSettings.model_validate(request.model_dump(include=set(BaseSettings.model_fields)))
    base_id = generate_id()
    collection = Collection(
        id=generate_id(), tenant_id=tenant_id, embedding_instance_id=settings.embedding_instance_id
    )
    corpus = Corpus(
        id=base_id, tenant_id=tenant_id, kind=CorpusKind.BASE, key=base_id, collection_id=collection.id
    )
    knowledge_base = KnowledgeBase(
        code=request.code, stored_settings=settings.model_dump(mode="json"), corpus=corpus
    )
    knowledge_base.set_ownership(ownership)
    with translate_unique_violation(
        DuplicateCode(f"The code {request.code!r} is already in use in this tenant. Choose another code.")
    ):
        async with context.db.begin_transaction() as session:
            session.add_all([collection, knowledge_base])
    context.report_ownership(ownership)
    return knowledge_base


async def move_knowledge_base(
    session: AsyncSession, scope: KnowledgeBaseScope, request: MoveBase
) -> KnowledgeBase:
    """Change the ownership. The caller also needs the admin role on the destination."""
    knowledge_base = await scope.get_knowledge_base(session, lock="update")
    destination = request.to_ownership(knowledge_base.tenant_id)
    scope.context.caller.require_role(Role.ADMIN, destination)
    check_revision(knowledge_base, request.base_revision)
    if destination != knowledge_base.ownership:
        knowledge_base.moved_at = datetime.now(UTC)
    knowledge_base.set_ownership(destination)
    knowledge_base.version += 1
    return knowledge_base


async def set_status(session: AsyncSession, scope: KnowledgeBaseScope, status: BaseStatus) -> KnowledgeBase:
    knowledge_base = await scope.get_knowledge_base(session, lock="update")
    knowledge_base.status = status
    return knowledge_base


async def delete_knowledge_base(session: AsyncSession, scope: KnowledgeBaseScope) -> None:
    """Delete the knowledge base. Raise `UnderHold` if a hold applies to it or to its newest revision."""
    knowledge_base = await scope.get_knowledge_base(session, lock="update")
    last_revision_time = await repository.find_last_revision_time(session, knowledge_base.id)
    await ensure_not_held(
        session,
        format_base_target(knowledge_base.id),
        created_at=last_revision_time or knowledge_base.created_at,
    )
    await mark_deleted(session, knowledge_base)


async def mark_deleted(session: AsyncSession, knowledge_base: KnowledgeBase) -> None:
    """Hide `knowledge_base` from all later requests, and enqueue the job that purges its content."""
    knowledge_base.deleted_at = func.now()
    payload = PurgePayload(base_id=knowledge_base.id)
    await enqueue_job(session, PURGE_KNOWLEDGE_BASE, knowledge_base.tenant_id, payload, key=knowledge_base.id)


async def rebuild_index(session: AsyncSession, scope: KnowledgeBaseScope) -> IndexHealth:
    knowledge_base = await scope.get_knowledge_base(session, lock="share")
    await rebuild_vectors(session, knowledge_base.id)
    return await get_index_health(session, knowledge_base.id)


async def get_index_health(session: AsyncSession, corpus_id: str) -> IndexHealth:
    collections = [
        CollectionView(
            embedding_instance_id=collection.instance_id,
            dimensions=collection.dimensions,
            missing=await repository.count_missing_vectors(session, corpus_id, collection.id),
        )
        for collection in (await read_layout(session, corpus_id)).collections
    ]
    live_collection = collections[0]
    next_collection = collections[1] if len(collections) > 1 else None
    segment_count = await repository.count_live_segments(session, corpus_id)
    return IndexHealth(
        state="REBUILDING" if next_collection else "STALE" if live_collection.missing else "READY",
        segments=segment_count,
        live=live_collection,
        next=next_collection,
        progress=1 - collections[-1].missing / (segment_count or 1),
        error=await repository.find_vector_error(session, corpus_id),
    )
