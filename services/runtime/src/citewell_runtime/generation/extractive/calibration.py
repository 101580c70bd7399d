"""The fitted weights of extractive answers, which `benchmarks/fit_answers.py` writes to `weights.json`."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from citewell_contracts.runtime.answers import Calibration

WEIGHTS_PATH = Path(__file__).with_name("weights.json")


class Weights(BaseModel, frozen=True):
    """A softmax regression that ranks candidates, and a logistic regression that gives the confidence."""

    ranking: dict[str, float]
    confidence: dict[str, float]
    # The default `minConfidence`.
    threshold: float

    def compute_probabilities(self, candidate_features: Sequence[Mapping[str, float]]) -> list[float]:
        scores = [_compute_dot_product(self.ranking, features) for features in candidate_features]
        odds = [math.exp(score - max(scores)) for score in scores]
        return [value / sum(odds) for value in odds]

    def compute_confidence(self, features: Mapping[str, float]) -> float:
        return 0.5 + 0.5 * math.tanh(_compute_dot_product(self.confidence, features) / 2)


@cache
def load_weights() -> dict[Calibration, Weights]:
    return TypeAdapter(dict[Calibration, Weights]).validate_json(WEIGHTS_PATH.read_bytes())


def _compute_dot_product(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return sum(weights[name] * value for name, value in features.items())
