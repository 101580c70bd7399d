import hashlib
from types import SimpleNamespace

import pytest
from http_message_signatures import HTTPMessageVerifier, HTTPSignatureKeyResolver, algorithms

from citewell_contracts.operations import ServiceName
from citewell_contracts.signing import SignatureInvalid, Signer, Verifier
from tests.support.services import build_caller

OLD_KEY, NEW_KEY = "o" * 43, "n" * 43
CONTROL, KNOWLEDGE = ServiceName.CONTROL, ServiceName.KNOWLEDGE


def build_signed_headers(secret, query="a=1", body=b"{}"):
    digest = hashlib.sha256(body).digest()
    return Signer(CONTROL, KNOWLEDGE, secret).build_headers(
        "POST", "/x/%E4%B8%AD", query, digest, build_caller()
    )


@pytest.mark.parametrize("query", ["", "a=1&b=%20"])
def test_signer_is_compatible_with_rfc_9421_library(query):
    class KeyResolver(HTTPSignatureKeyResolver):
        def resolve_public_key(self, key_id):
            return NEW_KEY.encode()

    headers = {name.title(): value for name, value in build_signed_headers(NEW_KEY, query).items()}
    message = SimpleNamespace(method="POST", url=f"http://service/x/%E4%B8%AD?{query}", headers=headers)
    verifier = HTTPMessageVerifier(signature_algorithm=algorithms.HMAC_SHA256, key_resolver=KeyResolver())
    [result] = verifier.verify(message, body=b"{}")
    assert '"citewell-caller"' in result.covered_components


def test_verifier_accepts_old_key_only_while_listed():
    rotating_verifier = Verifier(KNOWLEDGE, {CONTROL: [NEW_KEY, OLD_KEY]})
    for secret in (OLD_KEY, NEW_KEY):
        assert (
            rotating_verifier.verify_request(
                "POST", "/x/%E4%B8%AD", "a=1", build_signed_headers(secret)
            ).sender
            is CONTROL
        )
    with pytest.raises(SignatureInvalid):
        Verifier(KNOWLEDGE, {CONTROL: [NEW_KEY]}).verify_request(
            "POST", "/x/%E4%B8%AD", "a=1", build_signed_headers(OLD_KEY)
        )
