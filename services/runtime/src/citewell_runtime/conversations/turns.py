"""Stores and rates turns, and reads them back subject to the caller's current access to their sources."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from citewell_common.context import CallerContext
from citewell_common.retention.guards import ensure_not_erased
from citewell_contracts.knowledge.hits import RECORD_RATING, RecordRating
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.runtime.answers import Answer, AnswerOutcome, Citation, RateAnswer, Rating, SourceKind
from citewell_contracts.runtime.conversations import ListTurns
from citewell_contracts.wire import Page, generate_id
from citewell_runtime.conversations import repository
from citewell_runtime.conversations.jobs import enqueue_extraction, enqueue_row_review
from citewell_runtime.conversations.service import create_answer_context, load_conversation_context
from citewell_runtime.conversations.stored_hits import (
    deserialize_hit,
    get_file_source,
    serialize_hit,
    to_empty_citation,
)
from citewell_runtime.conversations.traces import serialize_trace
from citewell_runtime.generation.citations import parse_sources, serialize_sources
from citewell_runtime.generation.context import AnswerContext, WorkflowRun
from citewell_runtime.models.conversations import Conversation, Turn
from citewell_runtime.sources.access import SourceAccess
from citewell_runtime.sources.registry import check_source_access

_MAX_DEFAULT_TITLE_LENGTH = 80
_MAX_RELATED_HITS = 5


async def store_turn(
    run: WorkflowRun, agent_version: int | None, new_conversation: Conversation | None
) -> Answer:
    """Store the result of `run`. `new_conversation` is inserted with it, so a failed run leaves no empty one."""
    caller, registry = run.caller_context.caller, run.citation_registry
    citations = [registry.citations[number] for number in sorted(run.cited_numbers)]
    related = _select_related_hits(run, citations)
    turn = Turn(
        id=generate_id(),
        tenant_id=caller.tenant_id,
        owner=caller.principal.key,
        agent_id=run.search_scope.agent_id,
        agent_version=agent_version,
        base_codes=run.search_scope.base_codes,
        base_ids=run.search_scope.base_ids,
        question=run.question,
        query=run.query.replace("\0", ""),
        answer=run.answer_text.replace("\0", ""),
        outcome=_get_outcome(run),
        partial=registry.is_partial,
        truncated=run.is_truncated,
        no_grant=run.has_no_grant,
        trace=serialize_trace(run),
        citations=[serialize_hit(citation) for citation in citations],
        related=[serialize_hit(hit) for hit in related],
        confidence=run.confidence,
        calibration=run.calibration,
        evidence=[item.model_dump(mode="json") for item in registry.evidence],
        sources=serialize_sources(registry.sources),
        created_at=datetime.now(UTC),
    )
    async with run.caller_context.db.begin_transaction() as session:
        await ensure_not_erased(session, turn.owner, caller.began_at)
        if new_conversation:
            session.add(new_conversation)
            await session.flush()
        if conversation_id := new_conversation.id if new_conversation else run.conversation_id:
            conversation = await repository.get_conversation(
                session, caller.principal, conversation_id, lock=True
            )
            conversation.turns += 1
            conversation.title = conversation.title or run.question[:_MAX_DEFAULT_TITLE_LENGTH]
            conversation.updated_at = turn.created_at
            turn.conversation_id, turn.number = conversation.id, conversation.turns
        session.add(turn)
        await enqueue_row_review(session, caller.principal, turn)
        if run.extracts_memories and run.chat_model:
            await enqueue_extraction(session, caller, turn, run.chat_model.instance_id)
    return _to_answer(turn, citations, related)


async def get_answer(context: CallerContext, answer_id: str) -> Answer:
    return await _authorize_turn(context, await _load_turn(context, answer_id))


async def rate_answer(context: CallerContext, request: RateAnswer) -> Answer:
    turn = await _load_turn(context, request.id)
    rating = RecordRating(
        answer_id=turn.id,
        base_ids=turn.base_ids,
        base_codes=[] if turn.base_ids else turn.base_codes,
        question=turn.question,
        helpful=None if request.rating is None else request.rating is Rating.UP,
        comment=request.comment,
    )
    # Knowledge is updated first, so that a failure there does not leave a rating that hit analysis lacks.
    await context.send_request(RECORD_RATING, rating)
    async with context.db.begin_transaction() as session:
        await repository.update_rating(session, turn.id, request.rating)
    turn.rating = request.rating
    return await _authorize_turn(context, turn)


async def list_answers(context: CallerContext, request: ListTurns) -> Page[Answer]:
    conversation, answer_context = await load_conversation_context(context, request.conversation_id)
    async with context.db.begin_snapshot() as session:
        turns, next_cursor = await repository.list_turns(session, conversation, request)
    return Page(items=await authorize_turns(answer_context, turns), next_cursor=next_cursor)


async def authorize_turns(
    answer_context: AnswerContext, turns: Sequence[Turn], *, for_prompt: bool = False
) -> list[Answer]:
    """Convert `turns` to answers, and withhold each one that has a source that the caller cannot read now.

    A deleted memory withholds only the answers that cite it, unless they are `for_prompt`: a model may have
    repeated the memory without citing it.
    """
    stored_hits = [fields for turn in turns for fields in (*turn.citations, *turn.related)]
    citations = [to_empty_citation(fields) for fields in stored_hits]
    sources = parse_sources(*(turn.sources for turn in turns))
    sources |= {get_file_source(fields) for turn in turns for fields in turn.related}
    access = await check_source_access(answer_context, sources, citations)
    return [
        _to_answer(
            turn,
            [deserialize_hit(Citation, fields, access) for fields in turn.citations],
            _restore_related_hits(turn, access),
        )
        if _is_readable(turn, access, for_prompt)
        else _to_answer(turn, None, [])
        for turn in turns
    ]


def _is_readable(turn: Turn, access: SourceAccess, for_prompt: bool) -> bool:
    cited_ids = {fields["fileId"] for fields in turn.citations}
    return not turn.forgotten and all(
        not for_prompt and source in access.deleted_memories and source.id not in cited_ids
        for source in parse_sources(turn.sources) - access.readable_sources
    )


def _select_related_hits(run: WorkflowRun, citations: Sequence[Citation]) -> list[Hit]:
    """Return the best file passages of `run` that are not among `citations`."""
    hits: Iterable[Hit] | None = run.ranked_passages
    if hits is None:
        registered = run.citation_registry.citations.values()
        hits = sorted((hit for hit in registered if hit.kind is SourceKind.FILE), key=lambda hit: -hit.score)
    cited_uris = {citation.source_uri for citation in citations}
    uncited_hits = [hit for hit in hits if hit.source_uri not in cited_uris]
    return [Hit.model_validate(vars(hit)) for hit in uncited_hits[:_MAX_RELATED_HITS]]


def _restore_related_hits(turn: Turn, access: SourceAccess) -> list[Hit]:
    """Return the related hits of `turn` that are still readable and unchanged."""
    readable_fields = (
        fields for fields in turn.related if get_file_source(fields) in access.readable_sources
    )
    return [hit for fields in readable_fields if (hit := deserialize_hit(Hit, fields, access)).text]


async def _load_turn(context: CallerContext, turn_id: str) -> Turn:
    async with context.db.begin_snapshot() as session:
        return await repository.get_turn(session, context.caller.principal, turn_id)


async def _authorize_turn(context: CallerContext, turn: Turn) -> Answer:
    answer_context = await create_answer_context(context, turn.conversation_id, turn.agent_id)
    return (await authorize_turns(answer_context, [turn]))[0]


def _get_outcome(run: WorkflowRun) -> AnswerOutcome:
    if run.is_no_evidence_reply:
        return AnswerOutcome.NO_EVIDENCE
    return AnswerOutcome.ANSWERED if run.cited_numbers else AnswerOutcome.UNGROUNDED


def _to_answer(turn: Turn, citations: list[Citation] | None, related: list[Hit]) -> Answer:
    """Convert `turn` to an answer, which is withheld if `citations` is None."""
    is_withheld = citations is None
    return Answer.model_validate(
        {
            "id": turn.id,
            "outcome": turn.outcome,
            "question": turn.question,
            "answer": "" if is_withheld else turn.answer,
            "citations": citations or [],
            "confidence": turn.confidence,
            "calibration": turn.calibration,
            "related": related,
            "partial": turn.partial,
            "truncated": turn.truncated,
            "no_grant": turn.no_grant,
            "evidence": [] if is_withheld else turn.evidence,
            "withheld": is_withheld,
            "rating": turn.rating,
            "conversation_id": turn.conversation_id,
            "turn": turn.number,
            "agent_version": turn.agent_version,
            "created_at": turn.created_at,
        }
    )
