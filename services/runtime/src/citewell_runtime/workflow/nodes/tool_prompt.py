"""The growing prompt of a tool loop, which is kept within the model's context window."""

from collections.abc import Collection
from typing import Any

from citewell_contracts.runtime.tools import TOOL_RULES
from citewell_runtime.generation import prompts
from citewell_runtime.generation.chat_model import ChatModel, Message
from citewell_runtime.generation.citations import Excerpt
from citewell_runtime.generation.context import Exchange, WorkflowRun
from citewell_runtime.generation.markers import renumber_markers
from citewell_runtime.generation.packing import HISTORY_FRACTION, count_fitting_exchanges
from citewell_runtime.generation.tokens import estimate_json_tokens, estimate_message_tokens
from citewell_runtime.generation.trace import RecordedMessage
from citewell_runtime.workflow.tools.base import ToolOutput

# With fewer free tokens, another round of tool calls could not return a passage.
_MIN_STEP_TOKENS = 400
_CONTEXT_FULL_OUTPUT = {"error": "CONTEXT_FULL", "detail": "The result does not fit the context window."}


class ToolPrompt:
    def __init__(self, run: WorkflowRun, model: ChatModel, tool_definitions: list[dict[str, Any]]) -> None:
        self._run, self._model = run, model
        self._definition_tokens = estimate_json_tokens(tool_definitions)
        self.messages = [
            prompts.build_system_message(run, TOOL_RULES),
            {"role": "user", "content": run.question},
        ]
        if not self.has_room_for_step():
            raise model.build_overflow_error()
        exchanges = [prompts.build_exchange_messages(item.question, item.answer) for item in run.history]
        exchange_count = count_fitting_exchanges(exchanges, int(HISTORY_FRACTION * self._count_free_tokens()))
        history = run.history[len(exchanges) - exchange_count :]
        for exchange in history:
            answer = _import_citations(run, exchange)
            self.messages[-1:-1] = prompts.build_exchange_messages(exchange.question, answer)
        run.trace.prompt = [
            *prompts.record_preamble(run, history, TOOL_RULES),
            RecordedMessage("user", run.question),
        ]

    def has_room_for_step(self) -> bool:
        return self._count_free_tokens() >= _MIN_STEP_TOKENS

    def add_tool_calls(self, message: Message) -> None:
        self.messages.append(message)
        functions = [tool_call["function"] for tool_call in message["tool_calls"]]
        self._run.trace.prompt.append(
            RecordedMessage("assistant", prompts.serialize_untrusted_json(functions))
        )

    def add_tool_output(
        self, call_id: str, output: ToolOutput, new_numbers: Collection[int], pending_call_count: int
    ) -> None:
        """Add as many passages of `output` as fit into its share of the free tokens.

        `new_numbers` are the citations that the call registered. `pending_call_count` includes this call.
        """
        registry, max_tokens = self._run.citation_registry, self._count_free_tokens() // pending_call_count
        fitted_output = _fit_output(output, max_tokens)
        passages = fitted_output.get("passages", ())
        if fitted_output is not output:
            registry.omitted_numbers.update(new_numbers)
        registry.omitted_numbers -= {passage["number"] for passage in passages}
        self.messages.append(_build_tool_message(fitted_output) | {"tool_call_id": call_id})
        excerpts = [
            Excerpt.from_citation(registry.citations[item["number"]], item["text"]) for item in passages
        ]
        self._run.trace.prompt.append(RecordedMessage("tool", excerpts=excerpts))

    def _count_free_tokens(self) -> int:
        return self._model.count_free_tokens(self.messages) - self._definition_tokens


def _build_tool_message(output: ToolOutput) -> Message:
    return {"role": "tool", "content": prompts.serialize_untrusted_json(output)}


def _fit_output(output: ToolOutput, max_tokens: int) -> ToolOutput:
    """Return `output`, or a copy without its last passages, or an error if not even the first one fits."""
    passages = output.get("passages", [])
    shortened_outputs = (
        output | {"passages": passages[:count], "omittedPassages": len(passages) - count}
        for count in reversed(range(1, len(passages)))
    )
    for candidate in (output, *shortened_outputs):
        if estimate_message_tokens([_build_tool_message(candidate)]) <= max_tokens:
            return candidate
    return _CONTEXT_FULL_OUTPUT


def _import_citations(run: WorkflowRun, exchange: Exchange) -> str:
    """Register the citations of `exchange` in `run`, and return its answer with the new numbers.

    The model can then give a cited reply from the history alone, without another search.
    """
    new_numbers = {}
    if answer := exchange.stored_answer:
        for citation in answer.citations:
            if citation.text:
                new_numbers[citation.number] = run.citation_registry.register_hit(
                    citation, citation.kind
                ).number
                run.citation_registry.add_evidence(answer.evidence)
    return renumber_markers(exchange.answer, new_numbers)
