"""Collects the names that users' programs depend on, without their prose."""

import enum
import inspect
import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path
from typing import get_args

import click
from pydantic import BaseModel
from pydantic_settings import BaseSettings

import citewell
from citewell import bizindex, resolver
from citewell_cli.main import run_root_command
from citewell_contracts.operations import Operation
from citewell_contracts.problems import Problem
from citewell_contracts.runtime.workflows import ToolName
from citewell_control.system.openapi import build_openapi_json
from citewell_runtime.workflow.tools.registry import TOOL_REGISTRY

SERVICE_PACKAGES = [f"citewell_{name}" for name in ("common", "control", "knowledge", "gateway", "runtime")]
PACKAGES = ["citewell", "citewell_cli", "citewell_contracts", *SERVICE_PACKAGES]
_MACHINE_DEPENDENT_SETTINGS = ("model_dir", "model_threads")
_PROSE_KEYS = ("description", "summary", "title")
_SDK_CLIENT_METHODS = (
    "call change_settings create_base ask download each ensure_base search stream upload wait".split()  # noqa: SIM905
)


def import_modules(*packages):
    """Import every module of `packages`, except entry points, migrations and the adapters of extras."""
    return [
        import_module(module.name)
        for package in packages
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
        if not re.search(r"__main__|\.migrations\.|^citewell\.integrations\.", module.name)
    ]


def read_source_text():
    paths = (path for name in PACKAGES for path in Path(import_module(name).__path__[0]).rglob("*.py"))
    return "\n".join(path.read_text() for path in paths)


def iter_subclasses(parent):
    for subclass in parent.__subclasses__():
        if subclass.__module__.startswith("citewell"):
            yield subclass
            yield from iter_subclasses(subclass)


def strip_prose(schema, is_property_map=False):
    if isinstance(schema, list):
        return [strip_prose(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: strip_prose(value, key == "properties" and not is_property_map)
        for key, value in schema.items()
        if is_property_map or key not in _PROSE_KEYS
    }


def collect_openapi():
    document = strip_prose(json.loads(build_openapi_json()))
    operations = {
        f"{method.upper()} {path}": operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }
    return operations | document["components"]["schemas"] | document["components"]["securitySchemes"]


def collect_error_codes():
    import_modules(*PACKAGES)
    return {problem.code: problem.status for problem in (Problem, *iter_subclasses(Problem))}


def describe_default(name, field):
    if field.is_required():
        return "required"
    if name in _MACHINE_DEPENDENT_SETTINGS:
        return "depends on the machine"
    return str(field.get_default(call_default_factory=True))


def collect_environment_variables():
    """Map each variable to its default, or to None if it is read outside a settings class."""
    import_modules(*PACKAGES)
    variables = dict.fromkeys(re.findall(r"\bCITEWELL_[A-Z0-9_]*[A-Z0-9]\b", read_source_text()))
    for settings in iter_subclasses(BaseSettings):
        for name, field in settings.model_fields.items():
            variables[f"{settings.model_config['env_prefix']}{name}".upper()] = describe_default(name, field)
    return variables


def collect_metric_names():
    pattern = r'(?:Counter|Gauge|Histogram)\(\s*"(citewell_\w+)",\s*"[^"]*",\s*(\[[^]]*\])'
    return {name: json.loads(labels) for name, labels in re.findall(pattern, read_source_text())}


def describe_parameter(parameter):
    choices = getattr(parameter.type, "choices", None)
    if isinstance(parameter, click.Argument):
        variadic_marker = "+" if parameter.required else "*"
        return ["positional", variadic_marker if parameter.nargs == -1 else None, parameter.required, choices]
    return [
        " ".join(parameter.opts + parameter.secondary_opts),
        0 if parameter.is_flag else None,
        False,
        choices,
    ]


def collect_cli_commands(group=run_root_command, prefix=""):
    commands, context = {}, click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        commands[prefix + name] = list(map(describe_parameter, command.params))
        if isinstance(command, click.Group):
            commands |= collect_cli_commands(command, f"{prefix}{name} ")
    return commands


def collect_sdk_names():
    members = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (citewell, bizindex, resolver)
        for name in module.__all__
    }
    for client_class in (citewell.Client, citewell.AsyncClient):
        client = client_class("http://127.0.0.1:1", "key")
        members |= {f"{client_class.__name__}.{name}": getattr(client, name) for name in _SDK_CLIENT_METHODS}
    for index_class in (bizindex.BizIndex, bizindex.AsyncBizIndex):
        index = index_class("http://127.0.0.1:1", "id", "s" * 32)
        members |= {
            f"{index_class.__name__}.{name}": getattr(index, name)
            for name in ("upsert", "remove", "full_sync")
        }
    return {name: list_parameters(member) for name, member in members.items()}


def list_parameters(member):
    if isinstance(member, enum.EnumType):
        return list(member.__members__)
    if isinstance(member, type) and issubclass(member, BaseModel):
        return list(member.model_fields)
    parameters = inspect.signature(member).parameters.values()
    # The name of a variadic parameter is not visible to callers.
    return [item.name for item in parameters if item.kind not in (item.VAR_KEYWORD, item.VAR_POSITIONAL)]


def iter_referenced_types(annotation, visited):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel | enum.Enum):
        if annotation in visited:
            return
        visited.add(annotation)
        yield annotation
        for field in getattr(annotation, "model_fields", {}).values():
            yield from iter_referenced_types(field.annotation, visited)
    for argument in get_args(annotation):
        yield from iter_referenced_types(argument, visited)


def collect_contract_names():
    """List public operations, the models and enums that they reference, and errors, by import path."""
    names, visited = {}, set()
    for module in import_modules("citewell_contracts"):
        for name, value in vars(module).items():
            is_declared_here = re.search(rf"^{name} = ", inspect.getsource(module), re.MULTILINE)
            if isinstance(value, Operation) and value.public and is_declared_here:
                names[f"{module.__name__}.{name}"] = str(value)
                for model in iter_referenced_types(value.request | value.reply, visited):
                    fields = model.model_fields if issubclass(model, BaseModel) else model.__members__
                    # A parametrized generic such as Page[FileView] has no import path of its own.
                    if "[" not in model.__name__:
                        names[f"{model.__module__}.{model.__name__}"] = sorted(fields)
    for problem in iter_subclasses(Problem):
        if problem.__module__.startswith("citewell_contracts"):
            names[f"{problem.__module__}.{problem.__name__}"] = problem.code
    return names


def collect_mcp_tools():
    tools = TOOL_REGISTRY.select_tools(get_args(ToolName)).describe_tools()
    return {tool.name: [strip_prose(tool.input_schema), tool.read_only] for tool in tools}
