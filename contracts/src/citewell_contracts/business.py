"""The protocol between Citewell and a business system: references, resolutions and request tokens."""

import hashlib
import secrets
import time
from enum import StrEnum
from typing import Annotated, Any, Self

import jwt
from pydantic import Field, StringConstraints, ValidationError, model_validator
from pydantic_core import to_json

from citewell_contracts.problems import Unauthenticated
from citewell_contracts.wire import Code, Id, Input, MetadataValue, Wire

SYNC_AUDIENCE = "citewell-sync"
RESOLVER_AUDIENCE = "citewell-resolver"
TOKEN_SECONDS = 60
BATCH_LIMIT = 1000

# The largest integer that every JSON reader represents exactly.
Version = Annotated[int, Field(ge=0, le=2**53)]
AudienceKey = Annotated[str, StringConstraints(pattern=r"^(user|group):[^:]+:.+$", max_length=420)]


def user_audience(domain: str, subject: str) -> str:
    return f"user:{domain}:{subject}"


def group_audience(domain: str, group: str) -> str:
    return f"group:{domain}:{group}"


class RecordKey(Input):
    resource_type: Code
    resource_id: Id
    version: Version


class Owner(Input):
    domain: Id
    subject: Id


class Reference(RecordKey):
    """A searchable pointer to a record. It does not prove that the record exists or that anyone may read it."""

    resolver_key: Code
    index_text: str = Field(min_length=1, max_length=8000, pattern=r"\S")
    metadata: dict[Id, MetadataValue] = Field(default_factory=dict, max_length=50)
    audience: list[AudienceKey] = Field(
        default_factory=list,
        max_length=100,
        description="The users and groups that can find it. If empty, anyone can.",
    )
    owner: Owner | None = Field(default=None, description="Erasing this person removes the reference.")

    def digest(self) -> str:
        owner = self.owner and [self.owner.domain, self.owner.subject]
        content = [
            self.resolver_key,
            self.index_text,
            sorted(self.metadata.items()),
            sorted(self.audience),
            owner,
        ]
        return hashlib.sha256(to_json(content)).hexdigest()[:32]


class Removal(RecordKey):
    missing: bool = Field(
        default=False, description="It was absent from a full sync, so the same version may be sent again."
    )


class Batch(Input):
    upserts: list[Reference] = Field(default_factory=list)
    removals: list[Removal] = Field(default_factory=list)

    @model_validator(mode="after")
    def _validate_size(self) -> Self:
        if len(self.upserts) + len(self.removals) > BATCH_LIMIT:
            raise ValueError(f"a batch holds at most {BATCH_LIMIT} items")
        return self


class ItemStatus(StrEnum):
    CREATED = "CREATED"
    UPDATED = "UPDATED"
    UNCHANGED = "UNCHANGED"
    REMOVED = "REMOVED"
    STALE = "STALE"
    HELD = "HELD"


class BatchResult(Wire):
    """One status for each item, in the order of the request."""

    upserts: list[ItemStatus]
    removals: list[ItemStatus]


class ManifestRequest(Input):
    resource_type: Code | None = None
    cursor: str | None = Field(default=None, max_length=4096)


class Manifest(Wire):
    items: list[tuple[str, str, int, str]] = Field(
        description="Resource type, resource id, version and digest."
    )
    next_cursor: str | None = None


class WantedRecord(Wire):
    source_system: str
    resource_type: str
    resource_id: str
    version: int


class ResolveRequest(Wire):
    references: list[WantedRecord]


class Record(Wire):
    """The current content of a record, as one user may see it in the source system."""

    version: Version
    title: str = Field(min_length=1, max_length=300)
    text: str = Field(min_length=1, max_length=8000)
    url: str | None = Field(default=None, pattern=r"^https?://", max_length=2000)


class Verdict(StrEnum):
    OK = "OK"
    DENIED = "DENIED"
    GONE = "GONE"
    UNKNOWN = "UNKNOWN"


class Resolution(Wire):
    source_system: str
    resource_type: str
    resource_id: str
    verdict: Verdict
    record: Record | None = None


class ResolveReply(Wire):
    results: list[Resolution]


class ResolverUser(Wire):
    """The user on whose behalf a resolver is called, from the claims of the request's token."""

    tenant: str
    domain: str
    subject: str = Field(alias="sub")
    groups: list[str] = Field(default_factory=list)


def sign_body(
    secret: str, audience: str, body: bytes, claims: dict[str, Any], *, now: float | None = None
) -> str:
    """Return an HS256 JWT that is bound to the SHA-256 of `body` and expires after `TOKEN_SECONDS`."""
    issued_at = int(time.time() if now is None else now)
    binding = {
        "aud": audience,
        "iat": issued_at,
        "exp": issued_at + TOKEN_SECONDS,
        "jti": secrets.token_hex(12),
    }
    return jwt.encode(
        {**binding, "sha256": hashlib.sha256(body).hexdigest(), **claims}, jwt.Key.load(secret, "HS256")
    )


def verify_token(secret: str, audience: str, token: str) -> dict[str, Any]:
    """Verify `token` and return its claims. The body digest is not checked, so the body may be unread."""
    try:
        options: Any = {"require": ["exp", "iat", "jti", "sha256"]}
        claims = jwt.decode(
            token, jwt.Key.load(secret, "HS256"), audience=audience, leeway=5, options=options
        )
    except jwt.InvalidTokenError as error:
        raise Unauthenticated(f"The request's token is not valid: {error}.") from error
    if int(claims["exp"]) - int(claims["iat"]) > TOKEN_SECONDS:
        raise Unauthenticated(f"The request's token has a lifetime (exp - iat) of over {TOKEN_SECONDS} s.")
    return claims


def verify_body(secret: str, audience: str, body: bytes, token: str) -> dict[str, Any]:
    """Verify that `token` was signed for exactly `body`, and return its claims."""
    claims = verify_token(secret, audience, token)
    if claims["sha256"] != hashlib.sha256(body).hexdigest():
        raise Unauthenticated("The body does not match the token's sha256 claim.")
    return claims


def verify_user(secret: str, body: bytes, token: str) -> ResolverUser:
    try:
        return ResolverUser.model_validate(verify_body(secret, RESOLVER_AUDIENCE, body, token))
    except ValidationError as error:
        raise Unauthenticated("The request's token lacks the claims that identify a user.") from error
