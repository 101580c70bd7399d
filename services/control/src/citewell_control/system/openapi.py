"""Generates the OpenAPI document from the declared public operations."""

from functools import cache
from importlib.metadata import version
from typing import Any

import orjson
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from citewell_contracts import events, problems
from citewell_contracts.access import AccessRule
from citewell_contracts.catalog import PUBLIC_OPERATIONS
from citewell_contracts.operations import AnyOperation
from citewell_contracts.wire import Wire
from citewell_control.system.resource_tags import get_resource_tag
from citewell_control.system.route_errors import list_route_errors

Schema = dict[str, Any]
_REFERENCE_PREFIX = "#/components/schemas/"
_BINARY_SCHEMA = {"type": "string", "format": "binary"}


class ProblemDocument(Wire):
    """An RFC 9457 problem. `code` is stable, and `detail` describes the cause and the remedy."""

    title: str
    status: int
    code: str
    detail: str
    request_id: str


@cache
def build_openapi_json() -> bytes:
    operations = {operation: operation_id for operation_id, operation in PUBLIC_OPERATIONS.items()}
    models: list[tuple[type[Wire], JsonSchemaMode]] = [(ProblemDocument, "validation")]
    models += [
        (model, "validation") for operation in operations for model in (operation.request, operation.reply)
    ]
    references, definitions = models_json_schema(
        list(dict.fromkeys(models)), ref_template=_REFERENCE_PREFIX + "{model}"
    )
    schemas, problem_schema = definitions["$defs"], references[ProblemDocument, "validation"]
    error_content = {problems.MEDIA_TYPE: {"schema": problem_schema}}
    paths: dict[str, Schema] = {}
    for operation, operation_id in sorted(operations.items(), key=lambda entry: entry[0].path):
        request_schema = schemas[
            references[operation.request, "validation"]["$ref"].removeprefix(_REFERENCE_PREFIX)
        ]
        paths.setdefault(operation.path, {})[operation.method.lower()] = {
            "operationId": operation_id,
            "summary": operation.summary,
            "description": _describe_access(operation.access),
            "tags": [get_resource_tag(operation.path)],
            "security": [] if operation.access.anonymous else [{"bearer": []}],
            **_describe_inputs(operation, request_schema),
            "responses": {
                str(operation.status): _describe_success_response(
                    operation, references[operation.reply, "validation"]
                ),
                "default": {
                    "description": _describe_errors(operation_id, operation),
                    "content": error_content,
                },
            },
        }
    components = {"schemas": schemas, "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}}
    info = {"title": "Citewell", "version": version("citewell")}
    return orjson.dumps({"openapi": "3.1.0", "info": info, "paths": paths, "components": components})


def _describe_access(access: AccessRule) -> str:
    if access.anonymous:
        return "Requires no platform credential."
    requirements = [f" with the {access.role} role"] if access.role else []
    if access.right:
        requirements.append(f" with {access.right}")
    callers = [f"platform users{' and'.join(requirements)}"] * access.platform + [
        "embed users"
    ] * access.embed
    return f"For {' and '.join(callers)}."


def _describe_errors(operation_id: str, operation: AnyOperation) -> str:
    items = (
        f"- **{status}** {', '.join(f'`{code}`' for code in codes)}"
        for status, codes in list_route_errors(operation_id, operation).items()
    )
    return "\n".join(["An error, with its status and `code`:", *items, "- **500** `INTERNAL_ERROR`"])


def _describe_inputs(operation: AnyOperation, request_schema: Schema) -> Schema:
    fields, required = dict(request_schema.get("properties", {})), request_schema.get("required", [])
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": fields.pop(name)}
        for name in operation.path_fields
    ]
    if operation.has_json_body:
        body = {
            **request_schema,
            "properties": fields,
            "required": [name for name in required if name in fields],
        }
        return {"parameters": parameters, "requestBody": {"content": {"application/json": {"schema": body}}}}
    parameters += [
        {"name": name, "in": "query", "required": name in required, "schema": schema}
        for name, schema in fields.items()
    ]
    content = operation.body_schema or (
        {"application/octet-stream": _BINARY_SCHEMA} if operation.sends == "bytes" else {}
    )
    content_by_media_type = {media_type: {"schema": schema} for media_type, schema in content.items()}
    return {
        "parameters": parameters,
        **({"requestBody": {"content": content_by_media_type}} if content else {}),
    }


def _describe_success_response(operation: AnyOperation, response_schema: Schema) -> Schema:
    if operation.status == 204:
        return {"description": "Done"}
    media_type = {"json": "application/json", "events": events.MEDIA_TYPE, "bytes": "*/*"}[operation.returns]
    schema = _BINARY_SCHEMA if operation.returns == "bytes" else response_schema
    return {"description": "Success", "content": {media_type: {"schema": schema}}}
