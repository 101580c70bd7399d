"""Runs a service's own code in the test process, on real PostgreSQL and Valkey."""

import contextlib
import os
from unittest import mock

from citewell_common.settings import ServiceSettings
from citewell_contracts.access import Caller, Credential, Principal, Role, RoleBinding
from citewell_control import app as control
from citewell_gateway import app as gateway
from citewell_knowledge import app as knowledge
from citewell_runtime import app as runtime

SERVICE_DEFINITIONS = {app.SERVICE.name: app.SERVICE for app in (control, knowledge, gateway, runtime)}


def load_settings(environment, **overrides):
    with mock.patch.dict(os.environ, environment):
        return ServiceSettings(**overrides)


@contextlib.asynccontextmanager
async def open_app_context(name, environment, **overrides):
    async with SERVICE_DEFINITIONS[name].open_app_context(load_settings(environment, **overrides)) as app:
        yield app


def build_caller(tenant="tenant", subject="user", role=Role.ADMIN, domain="platform", **scope):
    return Caller(
        principal=Principal(tenant=tenant, domain=domain, subject=subject),
        credential=Credential(kind="API_KEY", id="key"),
        roles=[RoleBinding(role=role, **scope)] if role else [],
    )
