"""Finds references in business indexes, and resolves them to the records that the caller may read now."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

from citewell_common.context import CallerContext
from citewell_contracts.access import PLATFORM_DOMAIN, Ownership, Role
from citewell_contracts.business import Owner, Record, ResolverUser
from citewell_contracts.control.mappings import MAPPED_IDENTITIES
from citewell_contracts.knowledge.business import (
    FIND_REFERENCES,
    LOOK_UP_REFERENCES,
    Candidate,
    Candidates,
    Customer,
    FindReferences,
    LookUpReferences,
)
from citewell_contracts.runtime.resolvers import LiveRecord, LiveRecords, RecordOptions, ResolverUnavailable
from citewell_contracts.wire import Nothing
from citewell_runtime.models.resolvers import Resolver
from citewell_runtime.resolvers import repository
from citewell_runtime.resolvers.client import ResolverClient

_MAX_CANDIDATES = 100
_BATCH_SIZE = 20


class _ScopedKey(NamedTuple):
    """Identifies a resolver, whose key is unique only within its scope."""

    key: str
    ownership: Ownership


class RecordFinder:
    """Resolves references for one caller. A resolver that has failed once is not called again."""

    def __init__(
        self,
        context: CallerContext,
        through_agent: bool,
        identities: list[Owner],
        customer: Customer | None = None,
    ) -> None:
        """If `customer` is set, it replaces the caller in audiences and in calls to resolvers."""
        self._context = context
        self._customer = customer
        self._through_agent = through_agent
        self._identities = identities
        self._errors: dict[_ScopedKey, ResolverUnavailable] = {}
        self._unregistered_keys: set[_ScopedKey] = set()

    @classmethod
    async def create_for_caller(cls, context: CallerContext, *, through_agent: bool) -> Self:
        """Create a finder with the business identities that the caller is mapped to."""
        is_platform_user = context.caller.principal.domain == PLATFORM_DOMAIN
        identities = (
            (await context.send_request(MAPPED_IDENTITIES, Nothing())).items if is_platform_user else []
        )
        return cls(context, through_agent, [Owner.model_validate(dict(identity)) for identity in identities])

    @property
    def first_error(self) -> ResolverUnavailable | None:
        return next(iter(self._errors.values()), None)

    @property
    def has_missing_resolver(self) -> bool:
        return bool(self._unregistered_keys)

    async def find_candidates(
        self, index_ids: list[str], query: str, options: RecordOptions, *, ignore_audiences: bool = False
    ) -> Candidates:
        request = FindReferences(
            customer=self._customer,
            ignore_audiences=ignore_audiences,
            through_agent=self._through_agent,
            identities=self._identities,
            indexes=index_ids,
            query=query,
            limit=_MAX_CANDIDATES,
            min_relevance=options.min_relevance,
            metadata=options.metadata,
        )
        return await self._context.send_request(FIND_REFERENCES, request)

    async def search_records(self, index_ids: list[str], query: str, options: RecordOptions) -> LiveRecords:
        """Return the best readable records. Raise `ResolverUnavailable` if the result is partial and empty."""
        candidates = await self.find_candidates(index_ids, query, options)
        records = await self.resolve_candidates(candidates.items, options.top_k)
        is_partial = candidates.partial or bool(self._errors)
        if is_partial and not records:
            raise self.first_error or ResolverUnavailable(
                "No record was found, but the search was incomplete."
            )
        return LiveRecords(items=records, partial=is_partial)

    async def fetch_records(
        self, reference_ids: Collection[str], agent_index_ids: Collection[str]
    ) -> list[LiveRecord]:
        """Return the readable records of `reference_ids`. An index outside `agent_index_ids` needs the viewer role."""
        request = LookUpReferences(
            through_agent=self._through_agent, identities=self._identities, ids=list(reference_ids)
        )
        viewer_scope = self._context.caller.get_access_scope(Role.VIEWER)
        candidates = [
            candidate
            for candidate in (await self._context.send_request(LOOK_UP_REFERENCES, request)).items
            if candidate.index_id in agent_index_ids or viewer_scope.contains_ownership(candidate.ownership)
        ]
        records = await self.resolve_candidates(candidates, len(candidates))
        # An unregistered resolver denies its records. Any other error is an outage, and access is unknown.
        for scoped_key, error in self._errors.items():
            if scoped_key not in self._unregistered_keys:
                raise error
        return records

    async def resolve_candidates(self, candidates: Sequence[Candidate], limit: int) -> list[LiveRecord]:
        """Resolve `candidates` in order, one batch at a time, until `limit` records are allowed."""
        records: list[LiveRecord] = []
        while candidates and len(records) < limit:
            batch, candidates = candidates[:_BATCH_SIZE], candidates[_BATCH_SIZE:]
            groups: dict[_ScopedKey, list[Candidate]] = defaultdict(list)
            for candidate in batch:
                groups[_ScopedKey(candidate.resolver_key, candidate.ownership)].append(candidate)
            replies = await asyncio.gather(
                *(self._call_resolver(scoped_key, group) for scoped_key, group in groups.items())
            )
            records_by_id = {
                reference_id: record for reply in replies for reference_id, record in reply.items()
            }
            records += [
                _to_live_record(candidate, records_by_id[candidate.id])
                for candidate in batch
                if candidate.id in records_by_id
            ]
        return records[:limit]

    async def _call_resolver(self, scoped_key: _ScopedKey, candidates: list[Candidate]) -> dict[str, Record]:
        """Return the allowed records by reference id. On failure, record the error and return no records."""
        if scoped_key in self._errors:
            return {}
        try:
            resolver = await self._load_resolver(scoped_key)
            client = self._context.app.get_singleton(ResolverClient)
            return await client.resolve_records(resolver, self._build_resolver_user(resolver), candidates)
        except ResolverUnavailable as error:
            self._errors[scoped_key] = error
            return {}

    async def _load_resolver(self, scoped_key: _ScopedKey) -> Resolver:
        async with self._context.db.begin_snapshot() as session:
            resolver = await repository.find_resolver_by_key(session, scoped_key.key, scoped_key.ownership)
        if resolver is None:
            self._unregistered_keys.add(scoped_key)
            raise ResolverUnavailable(
                f"No resolver with key {scoped_key.key!r} is registered in the index's scope. Register one."
            )
        return resolver

    def _build_resolver_user(self, resolver: Resolver) -> ResolverUser:
        """Return the caller's identity in `resolver.identity_domain` if there is one, or else the caller."""
        caller = self._context.caller
        if self._customer:
            return ResolverUser(tenant=caller.tenant_id, **dict(self._customer))
        for identity in self._identities:
            if identity.domain == resolver.identity_domain:
                return ResolverUser(tenant=caller.tenant_id, **dict(identity))
        return ResolverUser(**dict(caller.principal), groups=caller.groups)


def _to_live_record(candidate: Candidate, record: Record) -> LiveRecord:
    fields = dict(candidate) | dict(record)
    return LiveRecord(
        **fields, reference_id=candidate.id, newer_than_index=record.version > candidate.version
    )
