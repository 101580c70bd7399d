"""Authorizes HTTP requests to a knowledge base with the role that their operation declares."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.http.context import RequestContext
from citewell_contracts.access import Role
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope, LockMode
from citewell_knowledge.models.knowledge_bases import KnowledgeBase


def build_scope(context: RequestContext, code: str) -> KnowledgeBaseScope:
    """Build the scope that a route passes to a use case on the knowledge base `code`."""
    return KnowledgeBaseScope(context, code, context.operation.access.role or Role.VIEWER)


async def get_authorized_knowledge_base(
    session: AsyncSession, context: RequestContext, code: str, *, lock: LockMode | None = None
) -> KnowledgeBase:
    """Load the knowledge base `code`, and check the role that the request's operation declares."""
    return await build_scope(context, code).get_knowledge_base(session, lock=lock)
