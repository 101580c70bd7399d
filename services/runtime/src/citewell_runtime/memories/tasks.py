"""The job that extracts memories from a question to an agent with `extractMemories`."""

from contextlib import suppress

from citewell_common.context import CallerContext
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.access import Caller, Principal
from citewell_contracts.control.extractions import ExtractionMessage
from citewell_contracts.problems import PersonErased
from citewell_runtime.conversations.jobs import EXTRACT_TURN_MEMORIES, ExtractionPayload
from citewell_runtime.memories.service import ExtractionRun, extract_memories
from citewell_runtime.models.conversations import Conversation, Turn

router = JobRouter()


@router.handle_job(EXTRACT_TURN_MEMORIES)
async def extract_turn_memories(job: RunningJob[ExtractionPayload]) -> None:
    payload = job.payload
    async with job.db.begin_snapshot() as session:
        turn = await session.get(Turn, payload.turn_id)
        conversation = await session.get(Conversation, turn.conversation_id) if turn else None
    if not (turn and turn.number and conversation) or conversation.deleted_at:
        return
    caller = Caller(
        principal=Principal.from_key(turn.owner),
        credential=job.caller.credential,
        app_tokens_per_day=payload.app_tokens_per_day,
        began_at=payload.began_at,
    )
    run = ExtractionRun(CallerContext(job.app, caller), turn.id, payload.chat_instance_id, conversation.id)
    message = ExtractionMessage(role="user", content=turn.question, id=turn.id, created_at=turn.created_at)
    with suppress(PersonErased):
        await extract_memories(run, {turn.number: message})
