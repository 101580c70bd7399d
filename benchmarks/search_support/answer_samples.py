"""Collects each question's candidates, neighbors and model scores from a running stack, with a cache on disk."""

import asyncio
import hashlib
import json
import os
import random
import sqlite3
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

from dotenv import dotenv_values

from citewell_cli.evaluation.questions import Question as LabeledQuestion
from citewell_cli.evaluation.questions import read_questions
from citewell_common.rpc.client import ServiceClient
from citewell_common.settings import ServiceSettings
from citewell_contracts.access import Caller, Credential, Principal, Role, RoleBinding
from citewell_contracts.gateway.inference import ANSWER_RERANK_INSTANCE, RERANK
from citewell_contracts.knowledge.candidates import (
    READ_NEIGHBORS,
    RETRIEVE_CANDIDATES,
    Candidates,
    Neighbors,
    NeighborsRequest,
)
from citewell_contracts.knowledge.search import RetrieveRequest
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_runtime.generation.extractive.candidates import (
    CANDIDATE_COUNT,
    NEIGHBOR_DISTANCE,
    Candidate,
    build_candidates,
    build_scoring_request,
    select_candidates_to_rerank,
)
from citewell_runtime.generation.extractive.question import Question

# Model-labelled questions on the documents of the help-desk sets. An expected text is `[file, start, end]`.
_ADDITIONAL_QUESTIONS_PATH = Path(__file__).parents[1] / "answer_questions.jsonl"


@dataclass
class Sample:
    data_set: str
    label: LabeledQuestion
    result: Candidates
    # Keyed by segment id.
    rerank_scores: dict[str, float]
    neighbors: Neighbors
    is_additional: bool = False
    is_simulated: bool = False


def read_additional_questions(directory: Path) -> list[LabeledQuestion]:
    def read_span(file_name: str, start: int, end: int) -> str:
        return (directory / "documents" / file_name).read_text(encoding="utf-8")[start:end]

    return [
        LabeledQuestion(
            question=record["question"],
            answerable=bool(record["spans"]),
            must_contain=[[read_span(*span) for span in spans] for spans in record["spans"]],
        )
        for record in map(json.loads, _ADDITIONAL_QUESTIONS_PATH.read_bytes().splitlines())
        if record["set"] == directory.name
    ]


def shrink_sample(sample: Sample, rng: random.Random) -> Sample:
    """Simulate a knowledge base of a few segments: the first hit, and up to four of the weakest ones."""
    result = sample.result
    indexes = [0, *range(1, len(result.hits))[::-1][: rng.choice([0, 1, 2, 4])][::-1]]
    hits, signals = [result.hits[index] for index in indexes], [result.signals[index] for index in indexes]
    text = " ".join(f"{signal.context} {hit.text}" for hit, signal in zip(hits, signals, strict=True))
    matched_terms = Question(sample.label.question, result.query).match_terms(text)
    terms = [
        term.model_copy(update={"segment_count": int(term.term in matched_terms)})
        for term in result.query.terms
    ]
    query = result.query.model_copy(update={"terms": terms})
    return replace(
        sample,
        result=result.model_copy(update={"hits": hits, "signals": signals, "query": query}),
        is_simulated=True,
    )


async def _create_client(home: Path) -> ServiceClient:
    with mock.patch.dict(os.environ, dotenv_values(home / "runtime.env")):
        return ServiceClient(ServiceName.RUNTIME, ServiceSettings())


class SampleCollector:
    """Calls Knowledge and the gateway as Runtime does. Only model scores are cached, since they are slow."""

    def __init__(self, home: Path, tenant_id: str) -> None:
        self._runner = asyncio.Runner()
        self._client = self._runner.run(_create_client(home))
        self._caller = Caller(
            principal=Principal(tenant=tenant_id, domain="platform", subject="calibration"),
            credential=Credential(kind="API_KEY", id="calibration"),
            roles=[RoleBinding(role=Role.VIEWER)],
        )
        self._cache = sqlite3.connect(home / "model_scores.sqlite", isolation_level=None)
        self._cache.execute("CREATE TABLE IF NOT EXISTS score (digest PRIMARY KEY, value)")

    def collect_samples(self, directory: Path) -> list[Sample]:
        """Collect a sample for each question of `directory`, from the knowledge base with the same name."""
        return [self._collect_sample(directory.name, label) for label in read_questions(directory)] + [
            replace(self._collect_sample(directory.name, label), is_additional=True)
            for label in read_additional_questions(directory)
        ]

    def score_candidates(
        self, instance_id: str, question: Question, candidates: list[Candidate]
    ) -> list[float]:
        if not candidates:
            return []
        request = build_scoring_request(instance_id, question, candidates)
        digests = {
            text: hashlib.sha256(f"{instance_id}\0{request.query}\0{text}".encode()).digest()
            for text in request.documents
        }
        if new_texts := [text for text in digests if self._read_score(digests[text]) is None]:
            scores = self._send_request(RERANK, request.model_copy(update={"documents": new_texts})).scores
            self._cache.executemany(
                "INSERT OR REPLACE INTO score VALUES (?, ?)",
                zip(map(digests.get, new_texts), scores, strict=True),
            )
        return [self._read_score(digests[text]) for text in request.documents]

    def close(self) -> None:
        self._runner.run(self._client.aclose())
        self._runner.close()

    def _send_request(self, operation: Operation[RequestT, ResponseT], request: RequestT) -> ResponseT:
        return self._runner.run(self._client.send_request(operation, request, self._caller))

    def _collect_sample(self, code: str, label: LabeledQuestion) -> Sample:
        text = label.question
        request = RetrieveRequest(bases=[code], query=text, top_k=CANDIDATE_COUNT, record=False)
        result = self._send_request(RETRIEVE_CANDIDATES, request)
        question = Question(text, result.query)
        candidates = build_candidates(question, result)
        scores = self.score_candidates(
            ANSWER_RERANK_INSTANCE, question, select_candidates_to_rerank(candidates)
        )
        segment_ids = [candidate.hit.segment_id for candidate in candidates]
        neighbors_request = NeighborsRequest(
            bases=[code], query=text, segment_ids=segment_ids, distance=NEIGHBOR_DISTANCE
        )
        neighbors = self._send_request(READ_NEIGHBORS, neighbors_request)
        return Sample(code, label, result, dict(zip(segment_ids, scores, strict=False)), neighbors)

    def _read_score(self, digest: bytes) -> float | None:
        row = self._cache.execute("SELECT value FROM score WHERE digest = ?", [digest]).fetchone()
        return row and row[0]
