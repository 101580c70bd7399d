"""Fits softmax and logistic regressions with a Gaussian prior, by Newton's method."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

Features = Mapping[str, float]

_ITERATION_COUNT = 12
# The inverse variance of a weight that has a prior mean. That of any other weight is 1.
_INFORMED_PRECISION = 5.0


class Choice(NamedTuple):
    """One training example: alternatives, which of them are right, and the example's weight."""

    alternatives: Sequence[Features]
    is_right: Sequence[bool]
    weight: float


def to_binary_choice(features: Features, is_true: bool, weight: float) -> Choice:
    """Express a logistic regression's example as a choice between `features` and all zeros."""
    return Choice([features, dict.fromkeys(features, 0)], [is_true, not is_true], weight)


def fit_weights(choices: Sequence[Choice], prior_means: Features) -> dict[str, float]:
    """Maximize the probability of the right alternatives. A feature that never varies keeps its prior mean."""
    names = list(choices[0].alternatives[0])
    shape = (len(choices), max(len(choice.alternatives) for choice in choices))
    values, is_present, is_right = (
        np.zeros((*shape, len(names))),
        np.zeros(shape, bool),
        np.zeros(shape, bool),
    )
    for index, choice in enumerate(choices):
        count = len(choice.alternatives)
        values[index, :count] = [[features[name] for name in names] for features in choice.alternatives]
        is_present[index, :count], is_right[index, :count] = True, choice.is_right
    example_weights = np.array([choice.weight for choice in choices])[:, None]
    means = np.array([prior_means.get(name, 0.0) for name in names])
    precisions = np.array([_INFORMED_PRECISION if name in prior_means else 1.0 for name in names])
    weights = means.copy()
    for _ in range(_ITERATION_COUNT):
        scores = values @ weights
        probabilities, targets = _compute_softmax(scores, is_present), _compute_softmax(scores, is_right)
        gradient = np.einsum("ij,ijk->k", example_weights * (probabilities - targets), values)
        centered = (values - np.einsum("ij,ijk->ik", probabilities, values)[:, None]).reshape(-1, len(names))
        hessian = centered.T @ (centered * (example_weights * probabilities).reshape(-1, 1))
        weights -= np.linalg.solve(hessian + np.diag(precisions), gradient + precisions * (weights - means))
    return dict(zip(names, weights.round(4).tolist(), strict=True))


def _compute_softmax(scores: np.ndarray, mask: np.ndarray) -> np.ndarray:
    masked_scores = np.where(mask, scores, -np.inf)
    odds = np.exp(masked_scores - masked_scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
