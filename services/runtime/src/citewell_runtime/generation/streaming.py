"""Emits the events of an answer, with validated citations and subject to the evidence policy."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing

from citewell_contracts.problems import Unavailable
from citewell_contracts.runtime.answers import Answer, AnswerEvent, EvidencePolicy, ModelGaveNoAnswer
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.language import get_no_evidence_reply, get_unverified_label
from citewell_runtime.generation.markers import escape_markers
from citewell_runtime.generation.replies import StreamedReply
from citewell_runtime.generation.support.checker import SupportChecker
from citewell_runtime.generation.support.filtering import SupportFilter

AnswerStream = AsyncGenerator[AnswerEvent, None]


def emit_text(run: WorkflowRun, text: str, citation_numbers: list[int]) -> Iterator[AnswerEvent]:
    """Append `text` to the answer. Yield the citations that were not yet emitted, and then the text."""
    for number in citation_numbers:
        if number not in run.cited_numbers:
            run.cited_numbers.append(number)
            yield AnswerEvent(type="citation", citation=run.citation_registry.citations[number])
    if text:
        run.answer_text += text
        yield AnswerEvent(type="text", text=text)


def emit_quote(run: WorkflowRun, text: str, citation_number: int, prefix: str = "") -> Iterator[AnswerEvent]:
    """Append source text to the answer, followed by its citation marker."""
    separator = " " if run.answer_text else ""
    return emit_text(run, f"{separator}{prefix}{escape_markers(text)} [{citation_number}]", [citation_number])


def emit_no_evidence_reply(run: WorkflowRun) -> Iterator[AnswerEvent]:
    run.is_no_evidence_reply = True
    return emit_text(run, run.no_evidence_reply or get_no_evidence_reply(run.question), [])


async def stream_model_reply(run: WorkflowRun, reply: StreamedReply) -> AnswerStream:
    """Emit `reply` with invalid citation markers removed, and those of unsupported sentences replaced.

    Under the `REQUIRED` policy, text is buffered until the first valid citation and dropped if there is none.
    """
    registry = run.citation_registry
    passages = {
        number: registry.citations[number] for number in registry.citations.keys() - registry.omitted_numbers
    }
    checker = SupportChecker(passages, run.question, run.instructions)
    support_filter = SupportFilter(checker, get_unverified_label(run.question))
    buffer, separator = "", "\n\n" if run.answer_text else ""

    def emit_or_buffer(text: str) -> Iterator[AnswerEvent]:
        nonlocal buffer, separator
        buffer += text
        if buffer and (support_filter.cited_numbers or run.evidence_policy is EvidencePolicy.OPTIONAL):
            yield from emit_text(run, separator + buffer, support_filter.cited_numbers)
            buffer = separator = ""

    error = None
    try:
        async with aclosing(reply.stream_text(is_incremental=run.is_streamed)) as deltas:
            async for delta in deltas:
                for event in emit_or_buffer(support_filter.filter_text(delta)):
                    yield event
    except Unavailable as problem:
        error = problem  # The text that arrived before the interruption precedes the error.
    for event in emit_or_buffer(support_filter.flush_buffer()):
        yield event
    if error:
        raise error
    run.is_truncated = reply.is_truncated
    run.trace.unsupported_values += support_filter.unsupported_values
    # An empty or truncated reply says nothing about the evidence, so it must not be reported as NO_EVIDENCE.
    if not run.answer_text and not reply.tool_calls and (reply.is_truncated or not buffer):
        raise ModelGaveNoAnswer(
            "The chat model returned an empty or truncated reply. Increase `maxTokens`, or retry."
        )


async def collect_answer(events: AnswerStream) -> Answer:
    """Consume `events` and return the final answer."""
    return [event.answer async for event in events if event.answer][-1]
