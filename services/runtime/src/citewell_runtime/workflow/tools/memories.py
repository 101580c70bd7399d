"""The `recall_memory` and `save_memory` tools, which read and write the caller's personal memories."""

from pydantic import Field

from citewell_contracts.control.memories import AGENT_SAVE, Content, NewMemory
from citewell_contracts.knowledge.search import Query
from citewell_contracts.runtime.answers import SourceKind
from citewell_contracts.wire import Input
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.memories import build_memory_hit, recall_memories
from citewell_runtime.workflow.tools.base import UNTRUSTED_NOTICE, Tool, ToolOutput

_RECALL_TOP_K = 5


class RecallArguments(Input):
    query: Query = Field(description="What to look for.")


class SaveArguments(Input):
    content: Content = Field(description="One statement that makes sense without the conversation.")


async def recall_memory(answer_context: AnswerContext, arguments: RecallArguments) -> ToolOutput:
    memories = [
        {"number": citation.number, "id": citation.file_id, "text": citation.text, **citation.metadata}
        for citation in await recall_memories(answer_context, arguments.query, _RECALL_TOP_K)
    ]
    is_partial = answer_context.citation_registry.is_partial
    return {"notice": UNTRUSTED_NOTICE, "partial": is_partial, "memories": memories}


async def save_memory(answer_context: AnswerContext, arguments: SaveArguments) -> ToolOutput:
    memory = await answer_context.caller_context.send_request(
        AGENT_SAVE, NewMemory(content=arguments.content)
    )
    citation = answer_context.citation_registry.register_hit(build_memory_hit(memory), SourceKind.MEMORY)
    return {"saved": True, "number": citation.number}


RECALL_MEMORY_TOOL = Tool(
    "Recall facts, preferences and notes that the user has saved about themselves.",
    RecallArguments,
    recall_memory,
)
SAVE_MEMORY_TOOL = Tool(
    "Save something about the user. Use it only when they ask you to remember it.",
    SaveArguments,
    save_memory,
    is_read_only=False,
)
