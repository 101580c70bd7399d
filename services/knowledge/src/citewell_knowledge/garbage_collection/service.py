"""Use cases with which an operator retries or dismisses a deletion intent."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.problems import NotFound
from citewell_knowledge.garbage_collection import repository
from citewell_knowledge.models.garbage_collection import DeletionIntent


async def retry_intent(session: AsyncSession, intent_id: str) -> None:
    """Make the intent due immediately."""
    repository.schedule_intent(await _lock_existing_intent(session, intent_id))


async def dismiss_intent(session: AsyncSession, intent_id: str) -> None:
    """Delete the intent without deleting its target."""
    await session.delete(await _lock_existing_intent(session, intent_id))


async def _lock_existing_intent(session: AsyncSession, intent_id: str) -> DeletionIntent:
    if intent := await repository.lock_intent(session, intent_id):
        return intent
    raise NotFound("The deletion intent does not exist. It may have been completed already.")
