"""Lets `citewell keys rotate` verify which keys the running replicas of a service hold."""

import asyncio
import hashlib
import json
import socket
from contextlib import suppress
from typing import Any, Literal

from redis.exceptions import RedisError

from citewell_common.context import AppContext
from citewell_common.maintenance.hooks import build_findings
from citewell_common.valkey import KEY_PREFIX
from citewell_contracts.maintenance import Finding

_ANNOUNCEMENT_INTERVAL_SECONDS = 1
_COLLECTION_SECONDS = 5
_REMEDY = (
    "Apply the secrets with `docker compose up --detach --force-recreate` or `kubectl apply -k deploy`, "
    "wait until every replica is replaced, then run this again."
)


def _get_set_key(app: AppContext) -> str:
    return f"{KEY_PREFIX}:{app.name}:replicas"


def _compute_key_fingerprint(app: AppContext) -> str:
    keys = [app.settings.signing_keys, app.settings.verify_keys, app.settings.encryption_keys]
    return hashlib.sha256(json.dumps(keys, sort_keys=True).encode()).hexdigest()[:16]


async def announce_keys(app: AppContext, role: Literal["server", "worker"]) -> None:
    """Publish the fingerprint of this process's keys until cancelled."""
    member = f"{_compute_key_fingerprint(app)} {role} on {socket.gethostname()}"
    while True:
        with suppress(RedisError):
            pipeline = app.redis.pipeline(transaction=False)
            pipeline.sadd(_get_set_key(app), member)
            pipeline.expire(_get_set_key(app), 60)
            await pipeline.execute()
        await asyncio.sleep(_ANNOUNCEMENT_INTERVAL_SECONDS)


async def inspect_replica_keys(app: AppContext) -> list[Finding]:
    """Report the running replicas whose keys differ from those of `app`, or that no server is running."""
    redis: Any = app.redis
    await redis.delete(_get_set_key(app))
    await asyncio.sleep(_COLLECTION_SECONDS)
    replicas = sorted(member.decode().split(" ", 1) for member in await redis.smembers(_get_set_key(app)))
    if not any(label.startswith("server") for _, label in replicas):
        return [Finding(problem=f"No {app.name} server is running, so its keys are unknown", remedy=_REMEDY)]
    outdated = [label for fingerprint, label in replicas if fingerprint != _compute_key_fingerprint(app)]
    return build_findings(f"Replicas of {app.name} that do not hold the current keys", _REMEDY, outdated)
