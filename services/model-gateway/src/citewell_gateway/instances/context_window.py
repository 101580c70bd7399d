"""Determines the context window of a chat instance."""

from contextlib import suppress
from dataclasses import replace

import orjson

from citewell_contracts.gateway.instances import InstanceView
from citewell_contracts.problems import Problem
from citewell_gateway.catalog.parsing import parse_context_tokens
from citewell_gateway.catalog.snapshot import fetch_snapshot
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.providers.registry import PRESETS
from citewell_gateway.providers.transport import Transport


def get_context_tokens(instance: InstanceView) -> int:
    """Return the instance's setting, or else what its server reported, or else its provider's safe default."""
    return (
        instance.context_tokens or instance.probe.context_tokens or PRESETS[instance.provider].context_tokens
    )


async def fetch_context_tokens(transport: Transport, model: RemoteModel) -> int | None:
    """Return the context window that the server of `model` reports, or None if it reports none."""
    connection = model.connection
    endpoint = PRESETS[connection.provider].adapter.build_model_list_endpoint(connection)
    # A model list is optional, and its entries have no standard fields.
    with suppress(Problem, LookupError, TypeError, AttributeError, ValueError):
        if connection.provider == "ollama":
            # Ollama reports only the window that it has loaded a model with, and only in its native API.
            endpoint = replace(endpoint, url=f"{connection.base_url.removesuffix('/v1')}/api/ps")
            entries = orjson.loads(await transport.fetch_body(endpoint))["models"]
        else:
            entries = [
                entry for page in (await fetch_snapshot(transport, endpoint)).pages for entry in page["data"]
            ]
        names = (model.model_name, f"{model.model_name}:latest")
        for entry in entries:
            # llama.cpp serves its only model under any name.
            is_only_model = len(entries) == 1 and entry.get("owned_by") == "llamacpp"
            if is_only_model or (entry.get("id") or entry["model"]) in names:
                return parse_context_tokens(entry)
    return None
