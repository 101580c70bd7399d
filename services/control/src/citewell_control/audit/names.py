"""Adds current names to audit events, and resolves filters by name. The events themselves store ids."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import orjson

from citewell_common.context import CallerContext
from citewell_common.reports import find_names
from citewell_contracts.access import PLATFORM_DOMAIN, SYSTEM_DOMAIN
from citewell_contracts.control.audit import AuditEventView, AuditFilter
from citewell_contracts.operations import ServiceName
from citewell_contracts.problems import InvalidRequest, Unavailable
from citewell_contracts.reports import FIND_NAMES, MAX_NAME_MATCHES, NamedResource, NameQuery, ResourceKind
from citewell_contracts.wire import ID_PATTERN
from citewell_control.audit import repository
from citewell_control.forwarding import query_services

# Keeps an internal request within the body limit.
_MAX_IDS_PER_REQUEST = 50_000
_MAX_CACHED_NAMES = 100_000
_REMOTE_KINDS = {
    ServiceName.KNOWLEDGE: {
        ResourceKind.BASE,
        ResourceKind.FILE,
        ResourceKind.CONNECTOR,
        ResourceKind.BUSINESS_INDEX,
    },
    ServiceName.RUNTIME: {ResourceKind.AGENT, ResourceKind.RESOLVER},
    ServiceName.GATEWAY: {ResourceKind.MODEL, ResourceKind.PROVIDER_ACCOUNT},
}


class _Reference(NamedTuple):
    id: str
    # Set for a code, which is unique only within its kind.
    kind: ResourceKind | None = None


def _get_reference(resource: NamedResource) -> _Reference:
    return _Reference(resource.id, resource.kind if resource.kind in repository.CODE_FIELDS else None)


def _list_references(event: AuditEventView) -> list[_Reference]:
    references = [
        _Reference(code, kind)
        for kind, (field_name, creation_action) in repository.CODE_FIELDS.items()
        if (code := event.resource.get("code" if event.action == creation_action else field_name))
    ]
    ids = ID_PATTERN.findall(orjson.dumps(event.resource).decode())
    return [*references, *map(_Reference, dict.fromkeys(ids))]


def _get_actor_id(event: AuditEventView) -> str:
    return event.subject if event.domain == PLATFORM_DOMAIN else event.domain


async def _find_local_names(context: CallerContext, query: NameQuery) -> list[NamedResource]:
    async with context.db.begin_snapshot() as session:
        return await find_names(session, repository.list_name_sources(context.caller.tenant_id), query)


async def _find_remote_names(
    context: CallerContext, query: NameQuery, service_names: Iterable[ServiceName]
) -> tuple[list[NamedResource], list[ServiceName]]:
    """Return the matches of `query`, and those of `service_names` that did not respond."""
    pages = await query_services(context, list(service_names), FIND_NAMES, query)
    resources = [resource for page in pages.values() if page for resource in page.items]
    return resources, [name for name, page in pages.items() if page is None]


class NameResolver:
    """Names the events of one request. A service that fails once is not called again."""

    def __init__(self, context: CallerContext) -> None:
        self._context = context
        # None for a reference that has no name.
        self._resources: dict[_Reference, NamedResource | None] = {}
        self.unreachable: list[ServiceName] = []

    async def add_names(self, events: Sequence[AuditEventView]) -> None:
        """Set `actor_name` and `names` of `events`."""
        references_by_event = [_list_references(event) for event in events]
        actors = [_Reference(_get_actor_id(event)) for event in events]
        if len(self._resources) > _MAX_CACHED_NAMES:
            self._resources.clear()
        await self._load_names(
            {*chain(*references_by_event), *(actor for actor in actors if actor.id != SYSTEM_DOMAIN)}
        )
        for event, actor_reference, references in zip(events, actors, references_by_event, strict=True):
            event.names = list(filter(None, map(self._resources.get, references)))
            if actor := self._resources.get(actor_reference):
                is_user = event.domain == PLATFORM_DOMAIN
                event.actor_name = actor.name if is_user else f"{event.subject} ({actor.name})"

    async def _load_names(self, references: set[_Reference]) -> None:
        """Look up those of `references` that are not cached: in Control, and the rest in the other services."""
        if not (new_references := references - self._resources.keys()):
            return
        ids = {reference.id for reference in new_references}
        resources = await _find_local_names(self._context, NameQuery(ids=list(ids)))
        remaining_ids = list(ids - {resource.id for resource in resources})
        for start in range(0, len(remaining_ids), _MAX_IDS_PER_REQUEST):
            remote_resources, unreachable = await _find_remote_names(
                self._context,
                NameQuery(ids=remaining_ids[start : start + _MAX_IDS_PER_REQUEST]),
                (name for name in _REMOTE_KINDS if name not in self.unreachable),
            )
            resources += remote_resources
            self.unreachable += unreachable
        self._resources |= dict.fromkeys(new_references)
        self._resources |= {_get_reference(resource): resource for resource in resources}


async def resolve_filters(context: CallerContext, event_filter: AuditFilter) -> repository.NameMatches:
    """Find the resources that the name filters match. Raise rather than return only some of them."""
    return repository.NameMatches(
        person=await _match_names(context, "person", event_filter.person, [ResourceKind.USER]),
        file=await _match_names(context, "file", event_filter.file, [ResourceKind.FILE]),
        query=await _match_names(context, "query", event_filter.query, list(ResourceKind)),
    )


async def _match_names(
    context: CallerContext, parameter: str, substring: str | None, kinds: list[ResourceKind]
) -> list[NamedResource]:
    if not substring:
        return []
    query = NameQuery(kinds=kinds, substring=substring)
    service_names = (name for name, own_kinds in _REMOTE_KINDS.items() if own_kinds.intersection(kinds))
    resources, unreachable = await _find_remote_names(context, query, service_names)
    if unreachable:
        raise Unavailable(
            f"`{parameter}` cannot be matched while the {unreachable[0]} service is unreachable."
        )
    resources += await _find_local_names(context, query)
    if len(resources) > MAX_NAME_MATCHES:
        raise InvalidRequest(
            f"`{parameter}` matches more than {MAX_NAME_MATCHES:,} names. Use a longer text."
        )
    return resources
