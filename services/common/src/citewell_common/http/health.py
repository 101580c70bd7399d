"""The liveness and readiness probes."""

import asyncio
from collections.abc import Mapping

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from citewell_common.context import AppContext
from citewell_common.disk import ensure_disk_space
from citewell_common.http.endpoint import InternalAuthenticator
from citewell_common.http.router import Hook

_CHECK_TIMEOUT_SECONDS = 3


async def _check_database(app: AppContext) -> None:
    await app.db.fetch_rows("SELECT 1 FROM job LIMIT 1")


async def _check_nonce_store(app: AppContext) -> None:
    await app.get_singleton(InternalAuthenticator).nonces.check_connection()


async def _check_disk(app: AppContext) -> None:
    ensure_disk_space(app.settings)


async def run_checks(app: AppContext, checks: Mapping[str, Hook]) -> dict[str, str]:
    all_checks = {"database": _check_database, "redis": _check_nonce_store, "disk": _check_disk, **checks}
    pending_checks = (asyncio.wait_for(check(app), _CHECK_TIMEOUT_SECONDS) for check in all_checks.values())
    failures = await asyncio.gather(*pending_checks, return_exceptions=True)
    return {name: "DOWN" if failure else "OK" for name, failure in zip(all_checks, failures, strict=True)}


async def get_liveness(_: Request) -> Response:
    return JSONResponse({"status": "OK"})


async def get_readiness(http_request: Request) -> Response:
    states = await run_checks(http_request.app.state.app_context, http_request.app.state.readiness_checks)
    is_ready = all(state == "OK" for state in states.values())
    return JSONResponse({"status": "OK" if is_ready else "DOWN", "checks": states}, 200 if is_ready else 503)
