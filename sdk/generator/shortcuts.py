"""Renders a sync and an async client method for each plan in `citewell/shortcuts.py`."""

import ast
import textwrap

from citewell_contracts.knowledge.bases import NewBase, SettingsChanges
from citewell_contracts.knowledge.files import ChangeFile
from citewell_contracts.knowledge.search import SearchRequest
from citewell_contracts.knowledge.uploads import UploadOptions
from citewell_contracts.runtime.answers import RagQuery
from sdk.generator.annotations import TypeRegistry

# The TypedDicts of keyword arguments: a request model, without the fields that are separate parameters.
_OPTION_TYPES = {
    "BaseOptions": (NewBase, {"code", "name"}),
    "SettingsChangesDict": (SettingsChanges, set()),
    "SearchOptions": (SearchRequest, {"bases", "query"}),
    "AskOptions": (RagQuery, {"bases", "question"}),
    "UploadOptionsDict": (UploadOptions, set()),
    "FileChanges": (ChangeFile, {"kb_code", "id", "base_revision"}),
}


def _render_method(plan: ast.FunctionDef, *, is_async: bool) -> str:
    parameters = plan.args
    arguments = [
        "self.planner",
        *(parameter.arg for parameter in parameters.args[1:]),
        *(f"{parameter.arg}={parameter.arg}" for parameter in parameters.kwonlyargs),
        *([f"**{parameters.kwarg.arg}"] if parameters.kwarg else []),
    ]
    signature = ast.unparse(parameters).replace("planner: RequestPlanner", "self", 1)
    assert isinstance(plan.returns, ast.Subscript), f"{plan.name} must return Plan[...]"
    call = f"{'await ' if is_async else ''}self.run_plan(shortcuts.{plan.name}({', '.join(arguments)}))"
    header = (
        f"{'async ' if is_async else ''}def {plan.name}({signature}) -> {ast.unparse(plan.returns.slice)}:"
    )
    body = [f'"""{ast.get_docstring(plan)}"""', "from citewell import shortcuts", f"return {call}"]
    return textwrap.indent("\n    ".join([header, *body]), "    ")


def render_shortcut_methods(source: str, types: TypeRegistry) -> str:
    for name, (model, excluded_fields) in _OPTION_TYPES.items():
        types.define_typed_dict(model, name, excluded_fields)
    statements = ast.parse(source).body
    plans = [node for node in statements if isinstance(node, ast.FunctionDef) and node.name[0] != "_"]
    future_import, *imports = (
        ast.unparse(node) for node in statements if isinstance(node, ast.Import | ast.ImportFrom | ast.If)
    )
    # The plans' contracts are imported on first use, so that a short command starts sooner.
    annotation_imports = [line for line in imports if not line.startswith(("from typing", "if "))]
    lines = [future_import, "from citewell.runners import AsyncPlanRunner, SyncPlanRunner"]
    lines += [line for line in imports if line not in annotation_imports]
    lines += [f"    {line}" for line in annotation_imports]
    for prefix in ("Sync", "Async"):
        lines += [f"class {prefix}Methods({prefix}PlanRunner):", "    planner: RequestPlanner"]
        lines += [_render_method(plan, is_async=prefix == "Async") for plan in plans]
    return "\n".join(lines)
