"""Maps each tool name to its tool."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from citewell_common.http.decoding import to_invalid_request
from citewell_contracts.runtime.tools import ToolDescription, ToolNotFound
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.workflow.tools.base import Tool, ToolOutput
from citewell_runtime.workflow.tools.list_knowledge import LIST_KNOWLEDGE_TOOL
from citewell_runtime.workflow.tools.memories import RECALL_MEMORY_TOOL, SAVE_MEMORY_TOOL
from citewell_runtime.workflow.tools.query_table import QUERY_TABLE_TOOL
from citewell_runtime.workflow.tools.read_local_source import READ_LOCAL_SOURCE_TOOL
from citewell_runtime.workflow.tools.search_local_memory import SEARCH_LOCAL_MEMORY_TOOL


@dataclass(frozen=True)
class ToolRegistry:
    tools: Mapping[str, Tool[Any]]

    def select_tools(self, names: Iterable[str]) -> "ToolRegistry":
        return ToolRegistry({name: self.tools[name] for name in names})

    def select_read_only_tools(self) -> "ToolRegistry":
        return ToolRegistry({name: tool for name, tool in self.tools.items() if tool.is_read_only})

    def describe_tools(self) -> list[ToolDescription]:
        return [
            ToolDescription(
                name=name,
                description=tool.description,
                input_schema=tool.input_schema,
                read_only=tool.is_read_only,
            )
            for name, tool in self.tools.items()
        ]

    def to_function_definitions(self) -> list[dict[str, Any]]:
        """Return the `tools` parameter of an OpenAI chat request."""
        return [
            {
                "type": "function",
                "function": {"name": name, "description": tool.description, "parameters": tool.input_schema},
            }
            for name, tool in self.tools.items()
        ]

    async def call_tool(
        self, answer_context: AnswerContext, name: str, arguments: dict[str, Any]
    ) -> ToolOutput:
        """Validate `arguments` and call the tool `name`. Raise `ToolNotFound` or `InvalidRequest` otherwise."""
        if name not in self.tools:
            raise ToolNotFound(f"There is no such tool. The tools are: {', '.join(self.tools)}.")
        tool = self.tools[name]
        # Models often pass null or an empty string for an optional argument.
        non_empty_arguments = {key: value for key, value in arguments.items() if value not in (None, "")}
        try:
            validated_arguments = tool.arguments_type.model_validate(non_empty_arguments)
        except ValidationError as error:
            raise to_invalid_request(error) from None
        return await tool.handler(answer_context, validated_arguments)


TOOL_REGISTRY = ToolRegistry(
    {
        "search_local_memory": SEARCH_LOCAL_MEMORY_TOOL,
        "read_local_source": READ_LOCAL_SOURCE_TOOL,
        "list_knowledge": LIST_KNOWLEDGE_TOOL,
        "recall_memory": RECALL_MEMORY_TOOL,
        "save_memory": SAVE_MEMORY_TOOL,
        "query_table": QUERY_TABLE_TOOL,
    }
)
