"""The job that deletes the summaries of a purged conversation from Knowledge."""

from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.knowledge.summaries import DROP_SUMMARIES, ConversationReference
from citewell_runtime.conversations.jobs import DELETE_SUMMARIES, ConversationPayload

router = JobRouter()


@router.handle_job(DELETE_SUMMARIES)
async def delete_summaries(job: RunningJob[ConversationPayload]) -> None:
    request = ConversationReference(conversation_id=job.payload.conversation_id)
    await job.app.service_client.send_request(DROP_SUMMARIES, request, job.caller)
