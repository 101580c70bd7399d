"""Queries on knowledge bases."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Select, delete, func, or_, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.db.pagination import ItemT, paginate_query
from citewell_common.retention.guards import format_base_target
from citewell_common.retention.models import Hold
from citewell_contracts.access import AccessScope, Role
from citewell_contracts.knowledge.bases import BaseNotFound, FindBases, ListBases, RetentionPeriods
from citewell_contracts.wire import Page
from citewell_knowledge.models.connectors import StoredConnector
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import Corpus, MissingVectors, Segment
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

LockMode = Literal["share", "update"]


def get_readable_statement(scope: AccessScope) -> Select[KnowledgeBase]:
    return select(KnowledgeBase).where(KnowledgeBase.match_scope(scope), KnowledgeBase.deleted_at.is_(None))


def build_not_found_error(code: str) -> BaseNotFound:
    return BaseNotFound(f"Knowledge base {code!r} does not exist, or you may not read it. Check the code.")


@dataclass(frozen=True, slots=True)
class KnowledgeBaseScope:
    """A caller, the code of a knowledge base, and the role that the caller must have on it.

    Use cases load the knowledge base through it, so each of their transactions checks the role again.
    """

    context: CallerContext
    code: str
    required_role: Role

    async def get_knowledge_base(
        self, session: AsyncSession, *, lock: LockMode | None = None
    ) -> KnowledgeBase:
        """Load the knowledge base, check `required_role`, and report its ownership to Control.

        `lock="share"` prevents its update and deletion until the transaction ends.
        """
        caller = self.context.caller
        statement = get_readable_statement(caller.get_access_scope(Role.VIEWER)).where(
            KnowledgeBase.code == self.code
        )
        if lock:
            statement = statement.with_for_update(
                of=KnowledgeBase, read=lock == "share", key_share=lock == "update"
            )
        knowledge_base = await session.scalar(statement)
        if knowledge_base is None:
            raise build_not_found_error(self.code)
        caller.require_role(self.required_role, knowledge_base.ownership)
        self.context.report_ownership(knowledge_base.ownership)
        return knowledge_base


async def list_knowledge_bases(
    session: AsyncSession, scope: AccessScope, request: ListBases, to_item: Callable[[KnowledgeBase], ItemT]
) -> Page[ItemT]:
    statement = get_readable_statement(scope)
    if isinstance(request, FindBases):
        statement = statement.where(KnowledgeBase.code.in_(request.codes))
    if request.query:
        columns = (KnowledgeBase.code, KnowledgeBase.stored_settings["name"].astext)
        statement = statement.where(
            or_(*(column.icontains(request.query, autoescape=True) for column in columns))
        )
    return await paginate_query(session, statement, KnowledgeBase.code, request, to_item)


async def find_creation_time(session: AsyncSession, base_id: str) -> datetime | None:
    """Return when the knowledge base was created, even if it is deleted. Return None once it is purged."""
    return await session.scalar(select(KnowledgeBase.created_at).where(KnowledgeBase.id == base_id))


async def list_retention_periods(session: AsyncSession, base_id: str) -> list[RetentionPeriods]:
    """List the knowledge base's retention policies. Legal holds are confidential, and are omitted."""
    statement = select(Hold).where(Hold.target == format_base_target(base_id), Hold.min_seconds.is_not(None))
    return list(map(RetentionPeriods.model_validate, await session.scalars(statement.order_by(Hold.id))))


async def find_last_revision_time(session: AsyncSession, base_id: str) -> datetime | None:
    return await session.scalar(
        select(func.max(Revision.created_at)).join(File).where(File.base_id == base_id)
    )


async def has_source_permissions(session: AsyncSession, base_id: str) -> bool:
    """Return whether a connector reads permissions for the knowledge base, or a file of such a connector remains."""
    connectors = select(StoredConnector.id).filter_by(base_id=base_id, reads_permissions=True)
    files = select(File.id).filter_by(base_id=base_id, has_source_permissions=True)
    return bool(await session.scalar(select(connectors.exists() | files.exists())))


async def clear_reparse_flag(session: AsyncSession, knowledge_base: KnowledgeBase) -> None:
    """Clear `segmenting_changed_at`, unless it has changed since `knowledge_base` was loaded."""
    statement = update(KnowledgeBase).where(
        KnowledgeBase.id == knowledge_base.id,
        KnowledgeBase.segmenting_changed_at == knowledge_base.segmenting_changed_at,
    )
    await session.execute(statement.values(segmenting_changed_at=None))


async def delete_knowledge_base_row(session: AsyncSession, base_id: str) -> None:
    await session.execute(delete(KnowledgeBase).where(KnowledgeBase.id == base_id))


async def count_missing_vectors(session: AsyncSession, corpus_id: str, collection_id: str) -> int:
    statement = select(func.count()).where(
        MissingVectors.corpus_id == corpus_id, MissingVectors.collection_id == collection_id
    )
    return await session.scalar(statement) or 0


async def count_live_segments(session: AsyncSession, corpus_id: str) -> int:
    return await session.scalar(select(func.count()).where(Segment.corpus_id == corpus_id, Segment.live)) or 0


async def find_vector_error(session: AsyncSession, corpus_id: str) -> str | None:
    return await session.scalar(select(Corpus.vector_error).where(Corpus.id == corpus_id))
