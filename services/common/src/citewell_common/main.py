"""The command line of every service: `python -m citewell_<name> serve|work|migrate|check|maintain`."""

import argparse
import asyncio
import gc
import os
import sys
from typing import TypeVar

from prometheus_client import start_http_server
from pydantic import ValidationError

from citewell_common.definition import ServiceDefinition
from citewell_common.observability.logs import configure_logging
from citewell_common.settings import DatabaseSettings, ServiceSettings

SettingsT = TypeVar("SettingsT", bound=DatabaseSettings)


def _load_settings(settings_type: type[SettingsT]) -> SettingsT:
    try:
        return settings_type()
    except ValidationError as error:
        messages = (f"CITEWELL_{str(item['loc'][0]).upper()}: {item['msg']}" for item in error.errors())
        sys.exit(f"Cannot start. {'; '.join(messages)}.")


def _serve_api(definition: ServiceDefinition, settings: ServiceSettings) -> None:
    from citewell_common.app import create_app
    from citewell_common.http.server import run_server

    if settings.migrate:
        from citewell_common.db.migrations import upgrade_schema

        upgrade_schema(definition.package, settings.database_url)
    asgi_app = create_app(definition, settings)
    # Otherwise each full garbage collection traverses every imported module, which delays a request.
    gc.freeze()
    run_server(asgi_app, settings)


def run_command(definition: ServiceDefinition) -> None:
    parser = argparse.ArgumentParser(f"python -m {definition.package}")
    parser.add_argument("command", choices=["serve", "work", "migrate", "check", "maintain"])
    command = parser.parse_args().command
    # Native libraries read these on import, so a service's `app.py` must import them only in its loaders.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # The matrices are small: a BLAS thread pool would only add memory use and latency.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if command in ("migrate", "check"):
        from citewell_common.db.migrations import check_schema, upgrade_schema

        database_url = _load_settings(DatabaseSettings).database_url
        if command == "migrate":
            return upgrade_schema(definition.package, database_url)
        return check_schema(definition.package, database_url, definition.all_metadata)
    settings = _load_settings(ServiceSettings)
    if command == "maintain":
        from citewell_common.maintainer import run_maintenance_task

        return asyncio.run(run_maintenance_task(definition, settings))
    configure_logging(definition.name, settings.log_level)
    if settings.metrics_port:
        start_http_server(settings.metrics_port, settings.host)
    if command == "serve":
        return _serve_api(definition, settings)
    from citewell_common.worker import run_worker

    run_worker(definition, settings)
