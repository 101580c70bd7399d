"""Signatures on calls between services: one fixed profile of RFC 9421 with HMAC-SHA256.

The profile is implemented here because a general library costs about 0.6 ms per hop. A test compares it with the
`http-message-signatures` library.
"""

import base64
import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from citewell_contracts.access import Caller
from citewell_contracts.operations import CONTRACT_REVISION, ServiceName
from citewell_contracts.problems import Problem

WINDOW_SECONDS = 60
CLOCK_SKEW_SECONDS = 5
CONTRACT_HEADER = "citewell-contract"
OWNERSHIP_HEADER = "citewell-ownership"
REQUEST_ID_HEADER = "x-request-id"

_SIGNED_HEADERS = (
    "content-digest",
    "citewell-sender",
    "citewell-audience",
    "citewell-caller",
    CONTRACT_HEADER,
)
_COVERED_COMPONENTS = " ".join(f'"{name}"' for name in ("@method", "@path", "@query", *_SIGNED_HEADERS))
_SIGNATURE_INPUT_PATTERN = re.compile(
    rf'citewell=(?P<parameters>\({re.escape(_COVERED_COMPONENTS)}\);created=\d+;keyid="(?P<key>\w+)"'
    r';alg="hmac-sha256";nonce="(?P<nonce>(?P<millis>\d{1,15})-\w+)")',
    re.ASCII,
)


class CallRefused(Problem):
    code = "CALL_REFUSED"
    status = 401


class SignatureMissing(CallRefused):
    code = "SIGNATURE_MISSING"


class SignatureInvalid(CallRefused):
    code = "SIGNATURE_INVALID"


class SignatureExpired(CallRefused):
    code = "SIGNATURE_EXPIRED"


class SignatureReplayed(CallRefused):
    code = "SIGNATURE_REPLAYED"


class SignaturePredatesStore(CallRefused):
    """The nonce store lost its data after this call was signed. A newly signed call is accepted."""

    code = "SIGNATURE_PREDATES_STORE"


class WrongAudience(CallRefused):
    code = "WRONG_AUDIENCE"


class CallerNotAllowed(CallRefused):
    code = "CALLER_NOT_ALLOWED"
    status = 403


class ContractRevisionUnknown(CallRefused):
    code = "CONTRACT_REVISION_UNKNOWN"
    status = 409


@dataclass(frozen=True, slots=True)
class VerifiedSignature:
    sender: ServiceName
    caller: Caller
    nonce: str
    signed_at_millis: int
    content_digest: str

    def check_body(self, sha256: bytes) -> None:
        if format_content_digest(sha256) != self.content_digest:
            raise SignatureInvalid("The body does not match the signed content-digest.")


def format_content_digest(sha256: bytes) -> str:
    return f"sha-256=:{base64.b64encode(sha256).decode()}:"


def compute_key_id(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:16]


def _compute_signature(
    secret: str, method: str, path: str, query: str, headers: Mapping[str, str], signature_parameters: str
) -> str:
    lines = [f'"@method": {method}', f'"@path": {path}', f'"@query": ?{query}']
    lines += [f'"{name}": {headers.get(name, "")}' for name in _SIGNED_HEADERS]
    lines.append(f'"@signature-params": {signature_parameters}')
    mac = hmac.digest(secret.encode(), "\n".join(lines).encode(), "sha256")
    return f"citewell=:{base64.b64encode(mac).decode()}:"


@dataclass(frozen=True, slots=True)
class Signer:
    sender: ServiceName
    audience: ServiceName
    secret: str

    def build_headers(
        self, method: str, path: str, query: str, body_sha256: bytes, caller: Caller, now: float | None = None
    ) -> dict[str, str]:
        now = time.time() if now is None else now
        headers = {
            "content-digest": format_content_digest(body_sha256),
            "citewell-sender": self.sender.value,
            "citewell-audience": self.audience.value,
            "citewell-caller": base64.b64encode(caller.model_dump_json(exclude_none=True).encode()).decode(),
            CONTRACT_HEADER: CONTRACT_REVISION,
        }
        # `created` counts whole seconds; the nonce carries the millisecond timestamp that the nonce store compares.
        parameters = (
            f'({_COVERED_COMPONENTS});created={int(now)};keyid="{compute_key_id(self.secret)}";alg="hmac-sha256"'
            f';nonce="{int(now * 1000)}-{secrets.token_hex(12)}"'
        )
        headers["signature"] = _compute_signature(self.secret, method, path, query, headers, parameters)
        headers["signature-input"] = f"citewell={parameters}"
        return headers


class Verifier:
    """Verifies a request's signature. The caller checks the body digest and consumes the nonce afterwards."""

    def __init__(self, audience: ServiceName, keys: Mapping[ServiceName, Iterable[str]]) -> None:
        self._audience = audience
        self._keys = {
            (sender.value, compute_key_id(key)): key
            for sender, sender_keys in keys.items()
            for key in sender_keys
        }

    def verify_request(
        self, method: str, path: str, query: str, headers: Mapping[str, str]
    ) -> VerifiedSignature:
        if "signature" not in headers:
            raise SignatureMissing("This internal route requires a service signature. Use the public API.")
        if headers.get("citewell-audience") != self._audience:
            raise WrongAudience(f"The signature's audience is not {self._audience}.")
        match = _SIGNATURE_INPUT_PATTERN.fullmatch(headers.get("signature-input", ""))
        secret = match and self._keys.get((headers.get("citewell-sender", ""), match["key"]))
        if not match or not secret:
            raise SignatureInvalid("The signature's key id is not in this service's CITEWELL_VERIFY_KEYS.")
        expected = _compute_signature(secret, method, path, query, headers, match["parameters"])
        if not hmac.compare_digest(expected.encode(), headers["signature"].encode()):
            raise SignatureInvalid("The signature does not match the request.")
        if not -CLOCK_SKEW_SECONDS <= time.time() - int(match["millis"]) / 1000 <= WINDOW_SECONDS:
            raise SignatureExpired(
                f"The signature is outside the {WINDOW_SECONDS} s window. Check both hosts' clocks."
            )
        if headers.get(CONTRACT_HEADER) != CONTRACT_REVISION:
            raise ContractRevisionUnknown(
                f"This service requires contract revision {CONTRACT_REVISION}. Upgrade all services."
            )
        try:
            caller = Caller.model_validate_json(base64.b64decode(headers["citewell-caller"]))
        except ValidationError as error:
            raise SignatureInvalid("The citewell-caller header is not a valid Caller.") from error
        sender = ServiceName(headers["citewell-sender"])
        return VerifiedSignature(
            sender, caller, match["nonce"], int(match["millis"]), headers["content-digest"]
        )
