"""Tenant-wide queries for names, failed work and the users of a model."""

from sqlalchemy import func, or_, select
from sqlalchemy.dialects.postgresql import distinct_on
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.reports import NameSource, match_dependent_tenants, summarize_dependents
from citewell_contracts.access import Caller, Role
from citewell_contracts.knowledge.connectors import RunState
from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.reports import (
    FailureKind,
    ModelDependents,
    NamedResource,
    ReportedFailure,
    ResourceKind,
)
from citewell_knowledge.models.business_indexes import BusinessIndex
from citewell_knowledge.models.connectors import ConnectorRun, StoredConnector
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import Collection, Corpus, CorpusKind
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

_BASE_NAME = KnowledgeBase.stored_settings["name"].astext
_IS_ACTIVE_BASE = KnowledgeBase.deleted_at.is_(None)
_MODEL_SETTINGS = [
    KnowledgeBase.stored_settings[f"{purpose}InstanceId"].astext
    for purpose in ("embedding", "rerank", "chat", "vision")
]


def list_name_sources(tenant_id: str) -> list[NameSource]:
    is_tenant_base = KnowledgeBase.tenant_id == tenant_id
    # This excludes conversation summaries, which are files outside any knowledge base.
    base_ids = select(KnowledgeBase.id).where(is_tenant_base)
    return [
        NameSource(ResourceKind.BASE, KnowledgeBase.code, _BASE_NAME, is_tenant_base & _IS_ACTIVE_BASE),
        NameSource(ResourceKind.FILE, File.id, File.name, File.base_id.in_(base_ids)),
        NameSource(
            ResourceKind.CONNECTOR,
            StoredConnector.id,
            StoredConnector.name,
            StoredConnector.base_id.in_(base_ids),
        ),
        NameSource(
            ResourceKind.BUSINESS_INDEX,
            BusinessIndex.id,
            BusinessIndex.name,
            BusinessIndex.tenant_id == tenant_id,
        ),
    ]


async def list_failures(session: AsyncSession, caller: Caller) -> list[ReportedFailure]:
    """List the tenant's failed work. Only the knowledge bases that `caller` edits are named."""
    statement = select(KnowledgeBase).filter_by(tenant_id=caller.tenant_id).where(_IS_ACTIVE_BASE)
    bases = {row.id: row for row in await session.scalars(statement.order_by(KnowledgeBase.code))}
    base_ids = statement.with_only_columns(KnowledgeBase.id)
    editor_scope = caller.get_access_scope(Role.EDITOR)

    def build_failure(
        kind: FailureKind, base_id: str, count: int = 1, name: str | None = None
    ) -> ReportedFailure:
        row = bases[base_id]
        if not editor_scope.contains_ownership(row.ownership):
            return ReportedFailure(kind=kind, count=count)
        return ReportedFailure(
            kind=kind, count=count, kb_code=row.code, base_name=row.stored_settings["name"], name=name
        )

    file_counts = await session.execute(
        select(File.base_id, func.count())
        .join(Revision, Revision.id == File.latest_revision_id)
        .where(File.base_id.in_(base_ids), File.deleted_at.is_(None), Revision.status == FileStatus.FAILED)
        .group_by(File.base_id)
        .order_by(File.base_id)
    )
    # A run in progress does not hide the result of the previous one.
    last_runs = await session.execute(
        select(StoredConnector.base_id, StoredConnector.name, ConnectorRun.state, ConnectorRun.counts)
        .join(ConnectorRun, ConnectorRun.connector_id == StoredConnector.id)
        .where(StoredConnector.base_id.in_(base_ids), ConnectorRun.state != RunState.RUNNING)
        .ext(distinct_on(StoredConnector.id))
        .order_by(StoredConnector.id, ConnectorRun.id.desc())
    )
    return [
        *(build_failure(FailureKind.FILES, base_id, count) for base_id, count in file_counts),
        *(build_failure(FailureKind.VECTORS, row.id) for row in bases.values() if row.corpus.vector_error),
        *(
            build_failure(FailureKind.CONNECTOR, base_id, name=name)
            for base_id, name, state, counts in last_runs
            if state != RunState.SUCCEEDED or counts.get("failed")
        ),
    ]


async def find_dependents(session: AsyncSession, caller: Caller, instance_id: str) -> ModelDependents:
    corpus_ids = (
        select(Corpus.id)
        .join(Collection, Collection.id == Corpus.collection_id)
        .where(
            Collection.embedding_instance_id == instance_id,
            match_dependent_tenants(Collection.tenant_id, caller, instance_id),
        )
    )
    # During a rebuild for another embedding model, searches still use the previous one.
    bases = await session.scalars(
        select(KnowledgeBase)
        .where(
            _IS_ACTIVE_BASE,
            match_dependent_tenants(KnowledgeBase.tenant_id, caller, instance_id),
            or_(KnowledgeBase.id.in_(corpus_ids), *(setting == instance_id for setting in _MODEL_SETTINGS)),
        )
        .order_by(KnowledgeBase.code)
    )
    indexes = await session.scalars(select(BusinessIndex).where(BusinessIndex.id.in_(corpus_ids)))
    dependents = summarize_dependents(
        caller,
        [
            *(
                (row, NamedResource(kind=ResourceKind.BASE, id=row.code, name=row.stored_settings["name"]))
                for row in bases
            ),
            *(
                (row, NamedResource(kind=ResourceKind.BUSINESS_INDEX, id=row.id, name=row.name))
                for row in indexes
            ),
        ],
    )
    personal_corpus_ids = corpus_ids.where(Corpus.kind.in_([CorpusKind.MEMORY, CorpusKind.SUMMARY]))
    dependents.used_by_memories = bool(await session.scalar(select(personal_corpus_ids.exists())))
    return dependents
