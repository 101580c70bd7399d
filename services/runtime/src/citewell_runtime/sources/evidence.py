"""Verifies Knowledge's signature on passages before they are quoted or sent to a model."""

from collections.abc import Sequence
from datetime import UTC, datetime

from citewell_common.context import AppContext
from citewell_common.settings import EvidenceKeySettings
from citewell_contracts.evidence import EvidenceVerifier
from citewell_contracts.knowledge.passages import Hit, Outcome
from citewell_contracts.knowledge.search import SignedResult
from citewell_contracts.runtime.answers import KeptEvidence
from citewell_runtime.generation.context import AnswerContext


def create_evidence_verifier(app: AppContext) -> EvidenceVerifier:
    return EvidenceVerifier(app.get_settings(EvidenceKeySettings).evidence_public_keys)


def verify_evidence(
    answer_context: AnswerContext, token: str, query: str, outcome: Outcome, hits: Sequence[Hit]
) -> None:
    """Raise unless `token` signs `outcome` and `hits` for this caller and `query`. Record it as evidence."""
    context, now = answer_context.caller_context, datetime.now(UTC)
    verifier = context.app.get_singleton(create_evidence_verifier)
    verifier.verify_hits(token, context.caller.principal, query, outcome, hits)
    answer_context.citation_registry.add_evidence([KeptEvidence(token=token, query=query, accepted_at=now)])


def verify_search_result(answer_context: AnswerContext, query: str, result: SignedResult) -> None:
    """Verify the evidence of `result`, and mark the answer as partial if `result` is."""
    verify_evidence(answer_context, result.evidence, query, result.outcome, result.hits)
    answer_context.citation_registry.is_partial |= result.partial
