"""Renders errors in the format that OpenAI and Cohere clients parse."""

from typing import Any

from starlette.responses import Response

from citewell_common.errors import build_problem_response
from citewell_contracts.problems import Problem

_ERROR_TYPES_BY_STATUS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def build_error_object(problem: Problem) -> dict[str, Any]:
    default_type = "invalid_request_error" if problem.permanent else "server_error"
    error_type = _ERROR_TYPES_BY_STATUS.get(problem.status, default_type)
    return {"message": problem.detail, "type": error_type, "param": None, "code": problem.code}


def render_problem(problem: Problem) -> Response:
    """Render a problem document that also has `error` for OpenAI clients and `message` for Cohere clients."""
    if problem.status == 422 or problem.members.get("providerStatus") in (400, 413, 422):
        # These clients handle status 400, for example by shortening the prompt.
        problem.status = 400
    response = build_problem_response(problem, error=build_error_object(problem), message=problem.detail)
    if problem.permanent:
        # Without this header, the OpenAI client retries a 409.
        response.headers["x-should-retry"] = "false"
    return response
