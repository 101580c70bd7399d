"""The `tool_loop` node, in which the model retrieves passages itself by calling tools."""

from contextlib import aclosing
from typing import Any

from citewell_common.http.decoding import parse_json_object
from citewell_contracts.control.identity import RENEW_CALLER
from citewell_contracts.knowledge.sources import SourceNotFound, SourceReplaced
from citewell_contracts.problems import Forbidden, InvalidRequest
from citewell_contracts.runtime.answers import AccessChanged, AnswerEvent, ModelGaveNoAnswer
from citewell_contracts.runtime.tools import ToolNotFound
from citewell_contracts.runtime.workflows import ToolLoopNode
from citewell_contracts.wire import Nothing
from citewell_runtime.agents.service import build_search_scope, load_enabled_agent_by_id
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.replies import StreamedReply
from citewell_runtime.generation.streaming import AnswerStream, emit_quote, stream_model_reply
from citewell_runtime.sources.registry import check_source_access
from citewell_runtime.workflow.nodes.tool_prompt import ToolPrompt
from citewell_runtime.workflow.tools.base import ToolOutput
from citewell_runtime.workflow.tools.registry import TOOL_REGISTRY, ToolRegistry

_MAX_TOOL_CALLS_PER_STEP = 8
# These are returned to the model, which can correct its call. Any other error, such as an outage, is raised.
_RECOVERABLE_ERRORS = (InvalidRequest, ToolNotFound, SourceNotFound, SourceReplaced, Forbidden)


async def run_tool_loop_node(run: WorkflowRun, node: ToolLoopNode) -> AnswerStream:
    tools = TOOL_REGISTRY.select_tools(node.tools)
    tool_parameters: dict[str, Any] = {"tools": tools.to_function_definitions()}
    model, citations = run.chat_model, run.citation_registry.citations
    assert model is not None, "a tool_loop node requires `chatInstanceId`"
    prompt = ToolPrompt(run, model, tool_parameters["tools"])
    saved_memory_numbers: list[int] = []
    for step in range(node.max_steps + 1):
        is_last_step = step == node.max_steps or not prompt.has_room_for_step()
        if is_last_step:
            tool_parameters["tool_choice"] = "none"
        reply = StreamedReply(model, prompt.messages, **tool_parameters)
        async with aclosing(stream_model_reply(run, reply)) as events:
            async for event in events:
                yield event
        tool_calls = reply.tool_calls[:_MAX_TOOL_CALLS_PER_STEP]
        if tool_calls and is_last_step and not run.answer_text and citations:
            raise ModelGaveNoAnswer(
                f"The chat model was still calling tools after {step} steps. Retry, or increase "
                + ("`maxSteps`." if step == node.max_steps else "the instance's `contextTokens`.")
            )
        if not tool_calls or is_last_step:
            break
        await _refresh_authorization(run)
        run.search_scope = run.search_scope.limit_to_files(node.filter)
        prompt.add_tool_calls(reply.to_message(tool_calls))
        for index, tool_call in enumerate(tool_calls):
            known_numbers = set(citations)
            output = await _execute_tool_call(run, tools, **tool_call["function"])
            prompt.add_tool_output(
                tool_call["id"], output, citations.keys() - known_numbers, len(tool_calls) - index
            )
            if "error" not in output:
                yield AnswerEvent(type="tool", tool=tool_call["function"]["name"])
            if output.get("saved"):
                saved_memory_numbers.append(output["number"])
        # The prompt now contains retrieved text, and an injected instruction must not be able to cause a write.
        tools = tools.select_read_only_tools()
    if not run.answer_text:
        # The evidence policy drops an uncited confirmation, so each saved memory is confirmed here.
        for number in dict.fromkeys(saved_memory_numbers):
            for event in emit_quote(run, citations[number].text, number, prefix="✓ "):
                yield event


async def _refresh_authorization(run: WorkflowRun) -> None:
    """Reload the caller's rights and the agent. Raise `AccessChanged` if a source is no longer readable."""
    context, agent_id = run.caller_context, run.search_scope.agent_id
    assert agent_id is not None, "only an agent's workflow can have a tool_loop node"
    renewed_caller = await context.send_request(RENEW_CALLER, Nothing())
    context.authenticated_caller = renewed_caller.model_copy(update={"began_at": context.caller.began_at})
    run.search_scope = build_search_scope(await load_enabled_agent_by_id(context, agent_id))
    sources = run.citation_registry.sources
    if not sources <= (await check_source_access(run, sources)).readable_sources:
        raise AccessChanged("A source became unreadable while the answer was being generated. Ask again.")


async def _execute_tool_call(run: WorkflowRun, tools: ToolRegistry, name: str, arguments: str) -> ToolOutput:
    try:
        return await tools.call_tool(run, name, parse_json_object(arguments.encode()))
    except _RECOVERABLE_ERRORS as problem:
        return {"error": problem.code, "detail": problem.detail}
