"""Erases a person's conversation summaries."""

from sqlalchemy import and_
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import Erasure
from citewell_contracts.retention import ErasureCounts
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import Corpus, Segment
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.models.summaries import SummaryCorpus
from citewell_knowledge.summaries.repository import EXPIRING_SUMMARIES
from citewell_knowledge.summaries.service import purge_conversations

hooks = RetentionHooks()
hooks.register_expiry(EXPIRING_SUMMARIES)


@hooks.register_eraser("summaries", SummaryCorpus, Corpus, File, Revision, Blob, Segment)
async def erase_summaries(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    condition = and_(
        SummaryCorpus.owner.in_(erasure.principal_keys), SummaryCorpus.created_at <= erasure.fenced_at
    )
    return await purge_conversations(erasure.app, session, condition)
