"""The HTTP client that calls a resolver and validates its reply."""

import asyncio
from collections.abc import Sequence

import aiohttp
from pydantic import ValidationError

from citewell_common.context import AppContext
from citewell_common.outbound import AddressRefused, create_outbound_session
from citewell_contracts.body import read_limited_body
from citewell_contracts.business import (
    RESOLVER_AUDIENCE,
    Record,
    Resolution,
    ResolveReply,
    ResolveRequest,
    ResolverUser,
    Verdict,
    WantedRecord,
    sign_body,
)
from citewell_contracts.knowledge.business import Candidate
from citewell_contracts.runtime.resolvers import ResolverUnavailable
from citewell_runtime.models.resolvers import Resolver

_MAX_REPLY_BYTES = 2**20


def _get_record_key(item: WantedRecord | Resolution) -> tuple[str, str, str]:
    return item.source_system, item.resource_type, item.resource_id


def _build_error(resolver: Resolver, reason: str) -> ResolverUnavailable:
    return ResolverUnavailable(f"The resolver {resolver.key!r} {reason}, so its records are unavailable.")


class ResolverClient:
    def __init__(self, app: AppContext) -> None:
        self._cipher = app.cipher
        self._http_session = create_outbound_session()

    async def resolve_records(
        self, resolver: Resolver, user: ResolverUser, candidates: Sequence[Candidate]
    ) -> dict[str, Record]:
        """Return the records that `user` may read, by reference id.

        Raise `ResolverUnavailable` if the request fails or the reply is invalid.
        """
        references = {
            _get_record_key(candidate): WantedRecord.model_validate(dict(candidate))
            for candidate in candidates
        }
        body = ResolveRequest(references=list(references.values())).model_dump_json().encode()
        try:
            results = ResolveReply.model_validate_json(await self._post_request(resolver, user, body)).results
        except ValidationError as error:
            raise _build_error(resolver, "returned a malformed reply") from error
        result_keys = [_get_record_key(result) for result in results]
        if len(set(result_keys)) < len(result_keys) or not references.keys() >= set(result_keys):
            raise _build_error(resolver, "returned duplicate or unrequested results")
        allowed_records = {
            _get_record_key(result): result.record for result in results if result.verdict is Verdict.OK
        }
        if None in allowed_records.values():
            raise _build_error(resolver, "returned the verdict OK without a `record`")
        records = {}
        for candidate in candidates:
            if record := allowed_records.get(_get_record_key(candidate)):
                if record.version < candidate.version:
                    raise _build_error(resolver, "returned a `version` lower than the indexed one")
                records[candidate.id] = record
        return records

    async def _post_request(self, resolver: Resolver, user: ResolverUser, body: bytes) -> bytes:
        secret = self._cipher.decrypt(resolver.encrypted_secret).decode()
        token = sign_body(secret, RESOLVER_AUDIENCE, body, user.model_dump())
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        try:
            async with (
                asyncio.timeout(resolver.timeout_seconds),
                self._http_session.post(resolver.url, data=body, headers=headers) as response,
            ):
                if response.status != 200:
                    raise _build_error(resolver, f"returned HTTP status {response.status}")
                return await read_limited_body(
                    response.content.iter_any(),
                    _MAX_REPLY_BYTES,
                    lambda: _build_error(resolver, "returned more than 1 MiB"),
                )
        except TimeoutError as error:
            raise _build_error(resolver, f"exceeded timeoutSeconds={resolver.timeout_seconds:g}") from error
        except (aiohttp.ClientError, AddressRefused) as error:
            raise _build_error(resolver, "cannot be reached") from error

    async def aclose(self) -> None:
        await self._http_session.close()
