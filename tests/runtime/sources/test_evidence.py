"""Searches a stub of Knowledge whose signed claims can differ from its reply."""

from types import SimpleNamespace

import pytest

from citewell_contracts.access import Caller
from citewell_contracts.evidence import EvidenceRefused, EvidenceSigner, EvidenceVerifier, generate_key_pair
from citewell_contracts.knowledge.passages import Hit, Outcome
from citewell_contracts.knowledge.search import SignedResult
from citewell_contracts.runtime.answers import RetrievalOptions
from citewell_runtime.generation.context import SearchScope, WorkflowRun
from citewell_runtime.sources.files import search_knowledge_bases

PRIVATE_KEY, PUBLIC_KEY = generate_key_pair()
CALLER, QUESTION = Caller.create_system_caller("tenant"), "How long is leave?"
ID_FIELDS = dict.fromkeys(["base", "segmentId", "fileId", "fileName", "fileRevision", "sourceUri"], "x")
HIT = Hit.model_validate(
    ID_FIELDS | {"text": "Leave is 25 days.", "matchedText": "", "score": 1, "locator": {}}
)


async def search_with_claims(**claim_overrides):
    claims = {"principal": CALLER.principal, "query": QUESTION, "outcome": Outcome.EVIDENCE, "hits": [HIT]}
    evidence = EvidenceSigner(PRIVATE_KEY).sign_hits(**claims | claim_overrides)

    async def send_request(operation, request):
        return SignedResult.model_construct(
            outcome=Outcome.EVIDENCE, partial=False, hits=[HIT], evidence=evidence
        )

    app = SimpleNamespace(get_singleton=lambda factory: EvidenceVerifier([PUBLIC_KEY]))
    context = SimpleNamespace(app=app, caller=CALLER, send_request=send_request)
    run = WorkflowRun(context, SearchScope(["x"]), question=QUESTION)
    return (await search_knowledge_bases(run, QUESTION, RetrievalOptions())).hits


async def test_search_accepts_correctly_signed_evidence():
    assert await search_with_claims() == [HIT]


@pytest.mark.parametrize(
    "claim_overrides",
    [
        {"hits": [HIT.model_copy(update={"text": "Leave is 5 days."})]},
        {"principal": Caller.create_system_caller("other").principal},
        {"query": "Something else?"},
        {"now": 0},
    ],
)
async def test_search_rejects_evidence_with_mismatched_claims(claim_overrides):
    with pytest.raises(EvidenceRefused):
        await search_with_claims(**claim_overrides)
