"""The Dify retrieval route and its error format."""

from starlette.responses import Response

from citewell_common.errors import build_problem_response
from citewell_common.http.router import Router
from citewell_contracts.control import integrations as api
from citewell_contracts.knowledge.bases import BaseNotFound
from citewell_contracts.problems import Problem
from citewell_control.integrations.dify import service

router = Router()
router.handle_operation(api.DIFY_RETRIEVAL)(service.retrieve_records)

# Error codes that Dify's API defines.
_AUTHORIZATION_FAILED_CODE = 1002
_KNOWLEDGE_NOT_FOUND_CODE = 2001


@router.register_problem_renderer("/dify/")
def render_problem(problem: Problem) -> Response:
    """Render `problem` for Dify. A 401 becomes a 403, since Dify's connection test treats 401 as success."""
    status = error_code = problem.status
    if problem.status in (401, 403):
        status, error_code = 403, _AUTHORIZATION_FAILED_CODE
    elif isinstance(problem, BaseNotFound):
        error_code = _KNOWLEDGE_NOT_FOUND_CODE
    response = build_problem_response(problem, status=status, error_code=error_code, error_msg=problem.detail)
    response.status_code = status
    return response
