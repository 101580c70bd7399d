"""Decodes an HTTP request into an operation's request model."""

from contextlib import suppress
from functools import cache
from typing import Any, get_args, get_origin

import orjson
from pydantic import ValidationError
from starlette.requests import Request

from citewell_common.uploads import build_too_large_error
from citewell_contracts.body import read_limited_body
from citewell_contracts.operations import Operation, RequestT, ResponseT
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.wire import Wire

_MAX_NESTING = 64


async def read_body(http_request: Request, max_bytes: int) -> bytes:
    return await read_limited_body(http_request.stream(), max_bytes, lambda: build_too_large_error(max_bytes))


def decode_request(operation: Operation[RequestT, ResponseT], http_request: Request, body: bytes) -> RequestT:
    fields = (
        parse_json_object(body)
        if operation.has_json_body
        else _parse_query_fields(operation.request, http_request)
    )
    _check_storable(http_request.path_params)
    try:
        return operation.request.model_validate(fields | http_request.path_params)
    except ValidationError as error:
        raise to_invalid_request(error) from None


def parse_json_object(body: bytes) -> dict[str, Any]:
    try:
        fields = orjson.loads(body or b"{}")
    except orjson.JSONDecodeError as error:
        raise InvalidRequest(f"The body is not valid JSON in UTF-8: {error.msg}.") from None
    if not isinstance(fields, dict):
        raise InvalidRequest("The body must be a JSON object.")
    if b"\\u0000" in body or body.count(b"{") + body.count(b"[") > _MAX_NESTING:
        _check_storable(fields)
    return fields


def to_invalid_request(error: ValidationError) -> InvalidRequest:
    errors = [
        {"field": ".".join(map(str, item["loc"])), "message": item["msg"].removeprefix("Value error, ")}
        for item in error.errors(include_input=False, include_url=False)[:20]
    ]
    detail = "; ".join(f"{item['field']}: {item['message']}".removeprefix(": ") for item in errors)
    return InvalidRequest(f"{detail}.", errors=errors)


def _check_storable(value: object, depth: int = 0) -> None:
    if depth > _MAX_NESTING:
        raise InvalidRequest(f"The body is nested more than {_MAX_NESTING} levels deep.")
    if isinstance(value, str) and "\0" in value:
        raise InvalidRequest("Text cannot contain the NUL character (U+0000). Remove it.")
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_storable(item, depth + 1)


def _parse_query_fields(model: type[Wire], http_request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in http_request.query_params.multi_items():
        if name in _get_container_fields(model, list):
            fields.setdefault(name, []).append(value)
            continue
        fields[name] = value
        if name in _get_container_fields(model, dict):
            # A value that is not JSON stays a string, so that validation reports it under the field's name.
            with suppress(orjson.JSONDecodeError):
                fields[name] = orjson.loads(value)
    _check_storable(fields)
    return fields


@cache
def _get_container_fields(model: type[Wire], container: type) -> frozenset[str]:
    def is_container(annotation: object) -> bool:
        origin = (
            dict if isinstance(annotation, type) and issubclass(annotation, Wire) else get_origin(annotation)
        )
        return origin is container if origin in (list, dict) else any(map(is_container, get_args(annotation)))

    return frozenset(
        field.alias or name for name, field in model.model_fields.items() if is_container(field.annotation)
    )
