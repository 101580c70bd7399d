"""Replays Runtime's selection of passages on a collected sample, and compares the answer with its label."""

from dataclasses import dataclass

from citewell_cli.evaluation.matching import contains_answer
from citewell_contracts.gateway.inference import ANSWER_VERIFIER_INSTANCE
from citewell_contracts.runtime.answers import Calibration
from citewell_runtime.generation.extractive import features, selection
from citewell_runtime.generation.extractive.calibration import Weights
from citewell_runtime.generation.extractive.candidates import build_candidates
from citewell_runtime.generation.extractive.question import Question
from citewell_runtime.generation.extractive.quotes import build_quotes
from search_support.answer_samples import Sample, SampleCollector
from search_support.regression import Choice


class Example:
    """One question, with the candidates that one calibration sees."""

    def __init__(self, sample: Sample, weight: float, *, is_reranked: bool) -> None:
        self.sample, self.weight = sample, weight
        self.is_answerable = bool(sample.label.answerable)
        self.question = Question(sample.label.question, sample.result.query)
        self.candidates = build_candidates(self.question, sample.result)
        if is_reranked:
            for candidate in self.candidates:
                candidate.rerank_score = sample.rerank_scores.get(candidate.hit.segment_id)
        self._answer_texts: dict[tuple[int, ...], str] = {}
        self.ranking_choice = self._build_ranking_choice()

    @property
    def calibration(self) -> Calibration:
        return selection.get_calibration(self.candidates)

    def add_verifier_scores(self, collector: SampleCollector, reranker_weights: Weights) -> None:
        """Verify the candidates that `reranker_weights` rank first, if they are in English."""
        self.candidates = selection.rank_candidates(self.question, self.candidates, reranker_weights)
        verified = selection.select_candidates_to_verify(self.question, self.candidates)
        scores = collector.score_candidates(ANSWER_VERIFIER_INSTANCE, self.question, verified)
        for candidate, score in zip(verified, scores, strict=True):
            candidate.verifier_score = score
        self.ranking_choice = self._build_ranking_choice()

    def build_answer(self, weights: Weights) -> "Prediction":
        """Select and quote passages with the ranking weights. This leaves the confidence to the caller."""
        ranked = selection.rank_candidates(self.question, self.candidates, weights)
        selected = selection.select_candidates(self.question, ranked)
        key = tuple(candidate.search_rank for candidate in selected)
        if key not in self._answer_texts:
            result = selection.Selection(self.question, ranked, selected, 0, self.calibration, 0)
            quotes = build_quotes(result, self.sample.neighbors)
            self._answer_texts[key] = "\n\n".join(f"{quote.text}[1]" for quote in quotes)
        text = self._answer_texts[key]
        confidence_features = features.compute_confidence_features(self.question, ranked, selected)
        return Prediction(self, confidence_features, len(text), self._is_right(text))

    def _build_ranking_choice(self) -> Choice:
        contenders = selection.list_contenders(self.candidates)
        return Choice(
            features.compute_ranking_features(self.question, contenders),
            [
                self._is_right(f"{candidate.signals.context}\n{candidate.hit.text}")
                for candidate in contenders
            ],
            self.weight,
        )

    def _is_right(self, text: str) -> bool:
        return self.is_answerable and contains_answer(text, self.sample.label.expected)


@dataclass(frozen=True)
class Prediction:
    example: Example
    features: dict[str, float]
    length: int
    is_right: bool
    confidence: float = 0
