"""Converts exceptions to RFC 9457 problem responses."""

import logging

import orjson
import redis.exceptions
from starlette.responses import Response

from citewell_common.db import database
from citewell_common.disk import build_disk_full_error, is_disk_full_error
from citewell_common.observability.logs import describe_error, request_id
from citewell_contracts.problems import MEDIA_TYPE, Problem, Unavailable

log = logging.getLogger(__name__)


def to_problem(error: Exception) -> Problem:
    if is_disk_full_error(error):
        return build_disk_full_error()
    if isinstance(error, Problem):
        return error
    if isinstance(error, (*database.OUTAGE_ERRORS, redis.exceptions.RedisError)):
        log.warning("dependency failed: %s", describe_error(error))
        dependency = "Valkey" if isinstance(error, redis.exceptions.RedisError) else "PostgreSQL"
        return Unavailable(f"{dependency} is overloaded or cannot be reached. Retry shortly.")
    log.error("unexpected failure", exc_info=error)
    return Problem(f"Internal error. Search the logs for requestId {request_id.get()} to find the cause.")


def build_problem_response(problem: Problem, **members: object) -> Response:
    headers = {}
    if problem.status in (429, 503):
        headers["retry-after"] = str(problem.retry_after or 1)
    if problem.status == 401:
        headers["www-authenticate"] = "Bearer"
    body = orjson.dumps({**problem.to_document(), "requestId": request_id.get(), **members})
    return Response(body, problem.status, headers, MEDIA_TYPE)
