"""The `answer` node, which answers from the retrieved passages with a chat model or by quoting them."""

from citewell_contracts.runtime.workflows import AnswerNode
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.streaming import AnswerStream
from citewell_runtime.workflow.nodes.extractive_answer import stream_extractive_answer
from citewell_runtime.workflow.nodes.generated_answer import stream_generated_answer


def run_answer_node(run: WorkflowRun, node: AnswerNode) -> AnswerStream:
    if run.chat_model:
        return stream_generated_answer(run, run.chat_model)
    return stream_extractive_answer(run)
