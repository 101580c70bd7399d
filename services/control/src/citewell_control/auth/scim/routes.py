"""The SCIM routes, and the format of their errors."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING

from starlette.responses import JSONResponse, Response

from citewell_common.http.context import RequestContext
from citewell_common.http.decoding import parse_json_object, read_body
from citewell_common.http.router import Router
from citewell_contracts.control import scim as api
from citewell_contracts.problems import DuplicateCode, InvalidRequest, Problem

if TYPE_CHECKING:
    from citewell_control.auth.scim.protocol import ScimServer

router = Router()

_ERROR_SCHEMA = "urn:ietf:params:scim:api:messages:2.0:Error"
_SCIM_TYPES_BY_CODE = {DuplicateCode.code: "uniqueness", InvalidRequest.code: "invalidValue"}


@cache
def _load_server() -> "ScimServer":
    from citewell_control.auth.scim.protocol import ScimServer

    return ScimServer()


async def serve_scim(context: RequestContext, request: api.ScimEndpoint) -> Response:
    body = parse_json_object(await read_body(context.http_request, context.operation.body_limit))
    # Building the SCIM models must block neither start-up nor the event loop.
    server = await asyncio.to_thread(_load_server)
    return await server.serve_request(context, body)


for _operation in (api.SCIM_LIST, api.SCIM_CREATE):
    router.handle_operation(_operation)(serve_scim)
for _item_operation in (api.SCIM_SEARCH, api.SCIM_GET, api.SCIM_REPLACE, api.SCIM_PATCH, api.SCIM_DELETE):
    router.handle_operation(_item_operation)(serve_scim)


@router.register_problem_renderer(f"{api.SCIM_PATH}/")
def render_problem(problem: Problem) -> Response:
    status = 400 if problem.status == 422 else problem.status
    error = {"schemas": [_ERROR_SCHEMA], "status": str(status), "detail": problem.detail}
    if scim_type := _SCIM_TYPES_BY_CODE.get(problem.code):
        error["scimType"] = scim_type
    headers = {"retry-after": str(problem.retry_after)} if problem.retry_after else None
    return JSONResponse(error, status, headers, media_type=api.SCIM_MEDIA_TYPE)
