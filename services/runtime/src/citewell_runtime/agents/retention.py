"""Removes an erased person from the `callers` of agent definitions."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.guards import format_person_target, is_held
from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import Erasure
from citewell_contracts.retention import ErasureCounts
from citewell_runtime.agents import repository
from citewell_runtime.models.agents import Agent, AgentVersion

hooks = RetentionHooks()


@hooks.register_eraser("rights to call agents", Agent, AgentVersion)
async def erase_agent_callers(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    counts = ErasureCounts()
    for principal in erasure.principals:
        erased_audience = {"domain": principal.domain, "group": None, "subject": principal.subject}
        for row in await repository.lock_definitions_with_audience(
            session, principal.tenant, erased_audience
        ):
            if await is_held(session, format_person_target(principal.key), created_at=row.created_at):
                counts.held += 1
                continue
            counts.removed += 1
            callers = [
                audience for audience in row.stored_definition["callers"] if audience != erased_audience
            ]
            row.stored_definition = row.stored_definition | {"callers": callers}
    return counts
