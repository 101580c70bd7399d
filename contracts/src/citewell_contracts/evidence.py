"""Signed evidence: a JWS in which Knowledge attests the passages that it returned to a principal for a query.

It holds digests and locators, never text, so a stored copy reveals nothing once access is gone.
"""

import hashlib
import time
from collections.abc import Iterable, Sequence

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from jwt.utils import base64url_decode, base64url_encode

from citewell_contracts.access import Principal
from citewell_contracts.knowledge.passages import Hit, Locator, Outcome
from citewell_contracts.problems import BadReply
from citewell_contracts.signing import compute_key_id
from citewell_contracts.wire import Wire

LIFETIME_SECONDS = 300
ISSUER = "citewell-knowledge"


class EvidenceRefused(BadReply):
    code = "EVIDENCE_REFUSED"


class AttestedPassage(Wire):
    digest: str
    file_id: str
    file_revision: str
    source_uri: str
    locator: Locator

    @classmethod
    def from_hit(cls, hit: Hit) -> "AttestedPassage":
        return cls(
            digest=hash_text(f"{hit.file_name}\0{hit.text}\0{hit.matched_text}"),
            file_id=hit.file_id,
            file_revision=hit.file_revision,
            source_uri=hit.source_uri,
            locator=hit.locator,
        )


class Evidence(Wire):
    iss: str
    iat: int
    exp: int
    principal: Principal
    query_digest: str
    outcome: Outcome
    passages: list[AttestedPassage]


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def generate_key_pair() -> tuple[str, str]:
    """Return a private and a public Ed25519 key, each in base64url."""
    private = base64url_encode(Ed25519PrivateKey.generate().private_bytes_raw()).decode()
    return private, EvidenceSigner(private).public_key


class EvidenceSigner:
    def __init__(self, private_key: str) -> None:
        key = Ed25519PrivateKey.from_private_bytes(base64url_decode(private_key))
        self._key = jwt.Key.load(key, "EdDSA")
        self.public_key = base64url_encode(key.public_key().public_bytes_raw()).decode()

    def sign_hits(
        self,
        principal: Principal,
        query: str,
        outcome: Outcome,
        hits: Sequence[Hit],
        now: float | None = None,
    ) -> str:
        issued_at = int(time.time() if now is None else now)
        evidence = Evidence(
            iss=ISSUER,
            iat=issued_at,
            exp=issued_at + LIFETIME_SECONDS,
            principal=principal,
            query_digest=hash_text(query),
            outcome=outcome,
            passages=[AttestedPassage.from_hit(hit) for hit in hits],
        )
        claims = evidence.model_dump(mode="json", exclude_none=True)
        return jwt.encode(claims, self._key, "EdDSA", headers={"kid": compute_key_id(self.public_key)})


class EvidenceVerifier:
    def __init__(self, public_keys: Iterable[str]) -> None:
        self._keys = {
            compute_key_id(key): jwt.Key.load(
                Ed25519PublicKey.from_public_bytes(base64url_decode(key)), "EdDSA"
            )
            for key in public_keys
        }

    def decode_token(self, token: str, as_of: float | None = None) -> Evidence:
        """Verify and decode `token`. Raise `EvidenceRefused` if it had expired at `as_of` (default: now)."""
        try:
            key = self._keys[jwt.get_unverified_header(token)["kid"]]
            claims = jwt.decode(
                token, key, ["EdDSA"], issuer=ISSUER, options={"verify_exp": False, "verify_iat": False}
            )
        except (jwt.InvalidTokenError, KeyError) as error:
            raise EvidenceRefused("The evidence is altered or was not signed by a known key.") from error
        evidence = Evidence.model_validate(claims)
        if (time.time() if as_of is None else as_of) >= evidence.exp:
            raise EvidenceRefused("The evidence has expired.")
        return evidence

    def verify_hits(
        self, token: str, principal: Principal, query: str, outcome: Outcome, hits: Sequence[Hit]
    ) -> Evidence:
        """Raise `EvidenceRefused` unless `token` attests exactly these `hits` for `principal` and `query`."""
        evidence = self.decode_token(token)
        if evidence.principal != principal:
            raise EvidenceRefused("The evidence was made for another principal.")
        if evidence.query_digest != hash_text(query):
            raise EvidenceRefused("The evidence was made for another query.")
        if evidence.outcome != outcome or evidence.passages != [
            AttestedPassage.from_hit(hit) for hit in hits
        ]:
            raise EvidenceRefused("The passages differ from the ones that were signed.")
        return evidence
