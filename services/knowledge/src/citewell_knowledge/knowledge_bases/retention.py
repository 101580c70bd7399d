"""Resolves the code of a knowledge base to the target of a hold."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.hooks import RetentionHooks
from citewell_contracts.access import AccessScope
from citewell_contracts.custody import TargetKind
from citewell_contracts.retention import LocatedTarget
from citewell_knowledge.knowledge_bases.repository import get_readable_statement
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

hooks = RetentionHooks()


@hooks.register_locator(TargetKind.BASE)
async def locate_knowledge_base(session: AsyncSession, tenant_id: str, code: str) -> LocatedTarget | None:
    statement = get_readable_statement(AccessScope(tenant_id, whole_tenant=True))
    knowledge_base = await session.scalar(statement.where(KnowledgeBase.code == code))
    return LocatedTarget(id=knowledge_base.id) if knowledge_base else None
