"""Helpers for holds and erasures, and for finding data that remains after an erasure."""

import asyncio
import json
import secrets
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import redis

from citewell_cli.launcher.keys import SERVICES
from citewell_common.rpc.client import ServiceClient
from citewell_common.settings import ServiceSettings
from citewell_contracts.operations import ServiceName
from tests.support.api import get_success_json
from tests.support.waiting import wait_until


def generate_marker():
    """Generate a random token that tokenizers and stemmers leave unchanged."""
    return "zq" + "".join(secrets.choice("bcfghjkmpqvwxz") for _ in range(12))


def describe_person(client):
    return {"domain": client.domain, "subject": client.id}


def create_hold(admin, **target):
    return get_success_json(admin.post("/api/holds", json=target))["id"]


def set_retention(admin, **policy):
    """Add a policy, confirm it if it destroys existing data, and return its id."""
    response = admin.post("/api/retention-policies", json=policy)
    if confirmation := response.json().get("confirmation"):
        response = admin.post("/api/retention-policies", json=policy | {"confirmation": confirmation})
    return get_success_json(response)["id"]


def release_hold(admin, hold_id):
    get_success_json(admin.delete(f"/api/holds/{hold_id}"))


def start_erasure(admin, client):
    return get_success_json(
        admin.post("/api/erasures", json={"person": describe_person(client), "confirmation": "ERASE_PERSON"})
    )["id"]


def wait_for_receipt(admin, erasure_id, state="COMPLETED"):
    """Wait until the erasure reaches `state`, and return its receipt with `lines` keyed by data kind."""

    def get_receipt():
        receipt = get_success_json(admin.get(f"/api/erasures/{erasure_id}"))
        assert receipt["state"] == state, receipt
        return receipt | {"lines": {line["data"]: line for line in receipt["lines"]}}

    return wait_until(get_receipt)


def find_tables_containing(stack, marker):
    """Return `service.table` for each table that contains `marker` in any column, as text or as bytes."""
    matching_tables = set()
    for service in SERVICES:
        with psycopg.connect(stack.database_urls[service], autocommit=True) as connection:
            table_rows = connection.execute(
                "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
            ).fetchall()
            for (table,) in table_rows:
                # A vector table has no text but its ids, and printing vectors is slow.
                query = f'SELECT FROM "{table}" AS t WHERE t::text ~* %s LIMIT 1'
                pattern = f"{marker}|{marker.encode().hex()}"
                if not table.startswith("vectors_") and connection.execute(query, [pattern]).rowcount:
                    matching_tables.add(f"{service}.{table}")
    return matching_tables


def find_traces(stack, marker, s3=None):
    """Return the tables, Valkey keys, objects and logs that contain `marker`. Pass `s3` if it is in use."""
    locations, marker_bytes = find_tables_containing(stack, marker), marker.encode()
    for database_index in range(len(SERVICES)):
        with redis.Redis.from_url(stack.valkey.build_redis_url(database_index)) as valkey:
            keys = list(valkey.scan_iter(count=10_000))
            pipeline = valkey.pipeline(transaction=False)
            for key in keys:
                pipeline.dump(key)
            locations |= {
                repr(key)
                for key, dump in zip(keys, pipeline.execute(), strict=True)
                if marker_bytes in key + (dump or b"")
            }
    files = (path for directory in (*SERVICES, "logs") for path in (stack.home / directory).rglob("*"))
    locations |= {
        str(path) for path in files if path.is_file() and _contains_marker(path.read_bytes(), marker_bytes)
    }
    if bucket := stack.build_environment("knowledge").get("CITEWELL_S3_BUCKET"):
        locations |= {
            f"s3://{bucket}/{key}"
            for key, content in s3.iter_object_versions(bucket)
            if _contains_marker(content, marker_bytes)
        }
    return locations


def _contains_marker(content, marker_bytes):
    """Search `content` for `marker_bytes`, decompressing it first if it is a zlib parse artifact."""
    with suppress(zlib.error):
        content = zlib.decompress(content)
    return marker_bytes in content


def send_signed_request(stack, sender, operation, request, caller):
    """Send an internal request for `caller`, signed with the keys of the service `sender`."""
    variables = stack.build_environment(sender)
    settings_fields = {
        name: {
            ServiceName(peer): value
            for peer, value in json.loads(variables[f"CITEWELL_{name.upper()}"]).items()
        }
        for name in ("peers", "signing_keys")
    }

    async def send_request():
        service_client = ServiceClient(
            ServiceName(sender), ServiceSettings.model_construct(**settings_fields)
        )
        try:
            return await service_client.send_request(operation, request, caller)
        finally:
            await service_client.aclose()

    return run_concurrently(lambda: asyncio.run(send_request()))[0]


def run_concurrently(*actions):
    with ThreadPoolExecutor(len(actions)) as executor:
        return list(executor.map(lambda action: action(), actions))
