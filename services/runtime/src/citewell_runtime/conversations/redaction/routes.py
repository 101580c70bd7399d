"""The internal HTTP handler that Control calls after it has deleted memories."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.access import Principal
from citewell_contracts.runtime.redaction import REDACT_MEMORIES, MemoryOwner
from citewell_contracts.wire import Nothing
from citewell_runtime.conversations.jobs import enqueue_owner_review

router = Router()


@router.handle_operation(REDACT_MEMORIES)
async def redact_memories(context: RequestContext, request: MemoryOwner) -> Nothing:
    async with context.db.begin_transaction() as session:
        await enqueue_owner_review(session, Principal.from_key(request.owner))
    return Nothing()
