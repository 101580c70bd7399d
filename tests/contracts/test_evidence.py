import base64
import json
import time

import jwt
import pytest

from citewell_contracts.evidence import EvidenceRefused, EvidenceSigner, EvidenceVerifier, generate_key_pair
from citewell_contracts.knowledge.passages import Hit, Locator, Outcome
from tests.support.services import build_caller

PRIVATE_KEY, PUBLIC_KEY = generate_key_pair()
PRINCIPAL = build_caller().principal
OUTCOME = Outcome.EVIDENCE
HIT = Hit(
    base="handbook",
    segment_id="1",
    file_id="file",
    file_name="leave.pdf",
    file_revision="first",
    text="Annual leave is 20 days.",
    matched_text="20 days",
    score=0.9,
    source_uri="citewell://source/file",
    locator=Locator(pages=(4, 4)),
)
verifier = EvidenceVerifier([PUBLIC_KEY])


def sign_evidence(key=PRIVATE_KEY, now=None):
    return EvidenceSigner(key).sign_hits(PRINCIPAL, "leave", OUTCOME, [HIT], now)


def test_verifier_accepts_valid_token_that_contains_no_text():
    token = sign_evidence()
    assert verifier.verify_hits(token, PRINCIPAL, "leave", OUTCOME, [HIT]).passages[0].locator.pages == (4, 4)
    assert "leave" not in json.dumps(jwt.decode(token, options={"verify_signature": False}))


@pytest.mark.parametrize(
    "change",
    [
        {"text": "Annual leave is 90 days."},
        {"matched_text": "Annual"},
        {"file_name": "other.pdf"},
        {"file_revision": "second"},
        {"locator": Locator(pages=(5, 5))},
    ],
)
def test_verifier_rejects_altered_hit(change):
    with pytest.raises(EvidenceRefused, match="differ"):
        verifier.verify_hits(sign_evidence(), PRINCIPAL, "leave", OUTCOME, [HIT.model_copy(update=change)])


@pytest.mark.parametrize(
    ("outcome", "hits"), [(Outcome.NO_EVIDENCE, []), (OUTCOME, []), (OUTCOME, [HIT, HIT])]
)
def test_verifier_rejects_altered_outcome_or_hit_list(outcome, hits):
    with pytest.raises(EvidenceRefused, match="differ"):
        verifier.verify_hits(sign_evidence(), PRINCIPAL, "leave", outcome, hits)


def test_verifier_rejects_altered_token_or_unknown_key():
    header, _, signature = sign_evidence().split(".")
    claims = jwt.decode(sign_evidence(), options={"verify_signature": False})
    extended_claims = (
        base64.urlsafe_b64encode(json.dumps(claims | {"exp": 2**33}).encode()).decode().rstrip("=")
    )
    unsigned = jwt.encode(
        claims, None, "none", headers={"kid": jwt.get_unverified_header(sign_evidence())["kid"]}
    )
    for token in (
        f"{header}.{extended_claims}.{signature}",
        sign_evidence(generate_key_pair()[0]),
        unsigned,
        "text",
    ):
        with pytest.raises(EvidenceRefused, match="altered"):
            verifier.decode_token(token)


def test_verifier_rejects_expired_token_unless_as_of_is_earlier():
    issued_at = time.time() - 3600
    with pytest.raises(EvidenceRefused, match="expired"):
        verifier.verify_hits(sign_evidence(now=issued_at), PRINCIPAL, "leave", OUTCOME, [HIT])
    assert verifier.decode_token(sign_evidence(now=issued_at), as_of=issued_at + 1).principal == PRINCIPAL


@pytest.mark.parametrize("overrides", [{"tenant": "other"}, {"domain": "shop"}, {"subject": "other"}])
def test_verifier_rejects_other_principal(overrides):
    with pytest.raises(EvidenceRefused, match="another principal"):
        verifier.verify_hits(sign_evidence(), build_caller(**overrides).principal, "leave", OUTCOME, [HIT])


def test_verifier_rejects_other_query():
    with pytest.raises(EvidenceRefused, match="another query"):
        verifier.verify_hits(sign_evidence(), PRINCIPAL, "salary", OUTCOME, [HIT])
