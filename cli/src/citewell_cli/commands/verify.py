"""`citewell verify`: verifies an answer against its signed evidence."""

import sys
from pathlib import Path
from typing import TypeVar

import click
from pydantic import ValidationError

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.options import PATH
from citewell_cli.output import print_text
from citewell_contracts.control.integrations import GET_EVIDENCE_KEYS, KeySet
from citewell_contracts.evidence import (
    AttestedPassage,
    Evidence,
    EvidenceRefused,
    EvidenceVerifier,
    hash_text,
)
from citewell_contracts.runtime.answers import GET_ANSWER, Answer, Citation, KeptEvidence, SourceKind
from citewell_contracts.signing import CLOCK_SKEW_SECONDS
from citewell_contracts.wire import ById, Nothing, Wire

ModelT = TypeVar("ModelT", bound=Wire)
_SIGNED_SOURCE_KINDS = (SourceKind.FILE, SourceKind.SUMMARY)


@click.command(epilog="ANSWER is an answer's id, a file with its JSON, or - for standard input.")
@click.argument("reference", metavar="ANSWER")
@click.option(
    "--keys",
    "keys_path",
    metavar="FILE",
    type=PATH,
    help="A saved /.well-known/jwks.json, for offline verification.",
)
def run_command(reference: str, keys_path: Path | None) -> int:
    answer = _load_answer(reference)
    if answer.withheld:
        raise CommandError("This answer is withheld, because you can no longer read one of its sources.")
    if not answer.evidence:
        raise CommandError("This answer contains no signed evidence.")
    verifier = EvidenceVerifier(key.x for key in _load_key_set(keys_path).keys)
    signed_passages = [
        passage
        for stored_evidence in answer.evidence
        for passage in _verify_evidence(verifier, stored_evidence, answer).passages
    ]
    results = [_check_citation(citation, signed_passages) for citation in answer.citations]
    for citation, (_, message) in zip(answer.citations, results, strict=True):
        print_text(f"[{citation.number}] {citation.format_location()}: {message}")
    if not all(is_valid for is_valid, _ in results):
        raise CommandError("The answer's citations differ from its signed evidence.")
    print_text(
        f"The evidence is genuine, and was valid for this answer of {answer.created_at:%Y-%m-%d %H:%M %Z}."
    )
    return 0


def _load_answer(id_or_path: str) -> Answer:
    if id_or_path == "-":
        return _parse_json(Answer, sys.stdin.buffer.read(), "an answer")
    if Path(id_or_path).exists() or not id_or_path.isalnum():
        return _parse_json(Answer, Path(id_or_path).read_bytes(), "an answer")
    with Client() as client:
        return client.call(GET_ANSWER, ById(id=id_or_path))


def _load_key_set(path: Path | None) -> KeySet:
    if path:
        return _parse_json(KeySet, path.read_bytes(), "a key set")
    with Client() as client:
        return client.call(GET_EVIDENCE_KEYS, Nothing())


def _parse_json(model: type[ModelT], content: bytes, description: str) -> ModelT:
    # PowerShell redirects output as UTF-16, and some editors add a byte order mark.
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        return model.model_validate_json(content.decode(encoding))
    except (ValidationError, UnicodeError):
        raise CommandError(f"The input is not the JSON of {description}.") from None


def _verify_evidence(verifier: EvidenceVerifier, stored_evidence: KeptEvidence, answer: Answer) -> Evidence:
    """Verify the token's signature, time and query as of the time at which `answer` accepted it."""
    accepted_at = stored_evidence.accepted_at.timestamp()
    evidence = verifier.decode_token(stored_evidence.token, as_of=accepted_at)
    answered_at = answer.created_at.timestamp()
    if not evidence.iat - CLOCK_SKEW_SECONDS <= accepted_at <= answered_at + CLOCK_SKEW_SECONDS:
        raise EvidenceRefused(
            "The evidence's acceptedAt is not between its signing and the answer's createdAt."
        )
    if evidence.query_digest != hash_text(stored_evidence.query):
        raise EvidenceRefused("The evidence was signed for a different query.")
    return evidence


def _check_citation(citation: Citation, signed_passages: list[AttestedPassage]) -> tuple[bool, str]:
    """Return whether `citation` is consistent with `signed_passages`, and a message that explains why."""
    if citation.kind not in _SIGNED_SOURCE_KINDS:
        return True, f"NOT CHECKED: a {citation.kind.lower()} comes from its own system and is not signed"
    cited_passage = AttestedPassage.from_hit(citation)
    if cited_passage in signed_passages:
        return True, "text and location are as signed"
    if not citation.text and any(
        cited_passage.model_copy(update={"digest": passage.digest}) == passage for passage in signed_passages
    ):
        return True, "the location is as signed; the text has since been replaced"
    return False, "DIFFERS from the signed evidence"
