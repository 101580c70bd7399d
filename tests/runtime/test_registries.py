"""Each registry must cover exactly the values that the contracts declare."""

from typing import get_args, get_type_hints

from citewell_contracts.runtime.answers import SourceKind
from citewell_contracts.runtime.workflows import FinalNode, Node, ToolName
from citewell_runtime.sources.registry import load_access_checks
from citewell_runtime.workflow.nodes.registry import FINAL_NODE_HANDLERS, RETRIEVAL_NODE_HANDLERS
from citewell_runtime.workflow.tools.registry import TOOL_REGISTRY


def index_by_node_type(node_classes):
    return {
        get_args(node_class.model_fields["type"].annotation)[0]: node_class for node_class in node_classes
    }


def get_handled_classes(handlers):
    return {node_type: get_type_hints(handler)["node"] for node_type, handler in handlers.items()}


def test_node_registries_map_every_node_type_to_handler_of_its_class():
    node_union, _ = get_args(Node)
    final_classes = set(get_args(FinalNode))
    retrieval_classes = set(get_args(node_union)) - final_classes
    assert get_handled_classes(FINAL_NODE_HANDLERS) == index_by_node_type(final_classes)
    assert get_handled_classes(RETRIEVAL_NODE_HANDLERS) == index_by_node_type(retrieval_classes)


def test_tool_registry_lists_every_tool_name_in_declared_order():
    assert tuple(TOOL_REGISTRY.tools) == get_args(ToolName)


def test_access_checks_cover_every_source_kind():
    assert set(load_access_checks()) == set(SourceKind)
