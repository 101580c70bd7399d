"""The `answer` node with a chat model, which fills the model's context window with the best passages."""

from contextlib import aclosing

from citewell_contracts.runtime.answers import EvidencePolicy
from citewell_runtime.generation import prompts
from citewell_runtime.generation.chat_model import ChatModel
from citewell_runtime.generation.citations import Excerpt
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.markers import remove_markers
from citewell_runtime.generation.packing import (
    HISTORY_FRACTION,
    count_excerpt_tokens,
    count_fitting_exchanges,
    select_excerpts,
)
from citewell_runtime.generation.replies import StreamedReply
from citewell_runtime.generation.streaming import AnswerStream, stream_model_reply
from citewell_runtime.generation.tokens import estimate_message_tokens
from citewell_runtime.generation.trace import RecordedMessage
from citewell_runtime.sources.files import read_neighbors
from citewell_runtime.tables.model_queries import register_table_query


async def stream_generated_answer(run: WorkflowRun, model: ChatModel) -> AnswerStream:
    registry = run.citation_registry
    await register_table_query(run, model)
    # A query's result comes first, so that it always fits.
    passages = sorted(registry.citations.values(), key=lambda passage: passage.sql is None)
    if not passages and run.evidence_policy is EvidencePolicy.REQUIRED:
        return
    system_message, question_message = (
        prompts.build_system_message(run),
        {"role": "user", "content": run.question},
    )
    free_tokens = model.count_free_tokens(
        [system_message, *prompts.build_passage_messages([]), question_message]
    )
    # The citation numbers of earlier answers refer to other passages.
    exchanges = [
        prompts.build_exchange_messages(exchange.question, remove_markers(exchange.answer))
        for exchange in run.history
    ]
    passage_tokens = count_excerpt_tokens(map(Excerpt.from_citation, passages))
    history_tokens = max(int(HISTORY_FRACTION * free_tokens), free_tokens - passage_tokens)
    history_start = len(exchanges) - count_fitting_exchanges(exchanges, history_tokens)
    history_messages = [message for exchange in exchanges[history_start:] for message in exchange]
    free_tokens -= estimate_message_tokens(history_messages)
    excerpts = select_excerpts(passages, free_tokens)
    if passages and not excerpts:
        raise model.build_overflow_error()
    if len(excerpts) == len(passages):
        excerpts = await _add_neighbors(run, excerpts, free_tokens - count_excerpt_tokens(excerpts))
    registry.omitted_numbers = registry.citations.keys() - {excerpt.citation.number for excerpt in excerpts}
    passage_messages = prompts.build_passage_messages(excerpts) if excerpts else []
    run.trace.prompt = prompts.record_preamble(run, run.history[history_start:])
    if excerpts:
        run.trace.prompt += [
            RecordedMessage("user", excerpts=excerpts),
            RecordedMessage(**passage_messages[1]),
        ]
    run.trace.prompt.append(RecordedMessage("user", run.question))
    reply = StreamedReply(model, [system_message, *history_messages, *passage_messages, question_message])
    async with aclosing(stream_model_reply(run, reply)) as events:
        async for event in events:
            yield event


async def _add_neighbors(run: WorkflowRun, excerpts: list[Excerpt], free_tokens: int) -> list[Excerpt]:
    """Insert the segments next to `run.expandable_hits` that fit into `free_tokens`, in reading order."""
    if not run.expandable_hits:
        return excerpts
    neighbors = await read_neighbors(run, run.query, run.expandable_hits)
    ordinals = {
        hit.segment_id: position.ordinal
        for hit, position in zip(neighbors.hits, neighbors.positions, strict=True)
    }
    hits_by_position = {(hit.file_id, ordinals[hit.segment_id]): hit for hit in neighbors.hits}
    excerpts = list(excerpts)
    # A hit has no ordinal if its file was replaced after the search.
    for hit in (hit for hit in run.expandable_hits if hit.segment_id in ordinals):
        for offset in (1, -1):
            source_uris = [excerpt.citation.source_uri for excerpt in excerpts]
            neighbor = hits_by_position.get((hit.file_id, ordinals[hit.segment_id] + offset))
            if neighbor is None or neighbor.source_uri in source_uris:
                continue
            excerpt = Excerpt.from_citation(run.citation_registry.register_hit(neighbor))
            if (token_count := count_excerpt_tokens([excerpt])) <= free_tokens:
                free_tokens -= token_count
                excerpts.insert(source_uris.index(hit.source_uri) + (offset > 0), excerpt)
    return excerpts
