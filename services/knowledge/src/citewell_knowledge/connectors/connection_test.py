"""Lists the first items of a source, to check a configuration without storing it."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import Any

from citewell_contracts.knowledge import connectors as api
from citewell_contracts.knowledge.files import Failure
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors import configuration
from citewell_knowledge.connectors.base import Connector, Cursor, SourceItem
from citewell_knowledge.connectors.registry import load_connector_type
from citewell_knowledge.connectors.service import get_connector
from citewell_knowledge.connectors.sync.source import RunInterrupted, open_source_session
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.connectors import StoredConnector

_TIMEOUT_SECONDS = 20
_MAX_NAMES = 5
_MAX_CURSORS = 5


async def check_connection(
    scope: KnowledgeBaseScope, request: api.ConnectionTest
) -> api.ConnectionTestResult:
    connector = await _build_connector(scope, request)
    error: Problem
    async with open_source_session(scope.context.app, connector) as source:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                names = await source.run_blocking(
                    lambda: list(islice(_list_names(source.connector), _MAX_NAMES))
                )
            return api.ConnectionTestResult(error=None, names=names)
        except TimeoutError:
            error = api.SourceUnavailable(f"The source did not respond within {_TIMEOUT_SECONDS} seconds.")
        except Exception as listing_error:  # A connector's library can raise any error.
            try:
                error = source.classify_error(listing_error)
            except RunInterrupted as interruption:
                error = interruption.problem
    return api.ConnectionTestResult(error=Failure(code=error.code, detail=error.detail), names=[])


async def _build_connector(scope: KnowledgeBaseScope, request: api.ConnectionTest) -> StoredConnector:
    """Authorize and validate `request` like a new connector. The result is not added to a session."""
    context = scope.context
    async with context.db.begin_snapshot() as session:
        await scope.get_knowledge_base(session)
        stored = await get_connector(session, scope, request.connector_id) if request.connector_id else None
    connector_type = await asyncio.to_thread(load_connector_type, request.type)
    config = await configuration.validate_config(context, connector_type, request.config)
    # Stored credentials are sent only to the source that they were entered for.
    if (
        stored
        and request.credentials is None
        and stored.type == request.type
        and configuration.has_same_target(stored.config, config.fields)
    ):
        encrypted_credentials = stored.encrypted_credentials
    else:
        encrypted_credentials = configuration.encrypt_credentials(
            context.app, connector_type, request.credentials
        )
    return StoredConnector(
        type=request.type,
        config=config.fields,
        encrypted_credentials=encrypted_credentials,
        allows_private_addresses=config.needs_private_addresses,
        reads_permissions=False,
    )


def _list_names(connector: Connector) -> Iterator[str]:
    cursors: list[Any] = [None]
    # The list grows while it is iterated.
    for cursor in islice(cursors, _MAX_CURSORS):
        for entry in connector.list_entries(cursor, None):
            if isinstance(entry, SourceItem):
                yield entry.name.encode(errors="replace").decode()
            elif isinstance(entry, Cursor) and entry.value not in cursors[:_MAX_CURSORS]:
                cursors.append(entry.value)
