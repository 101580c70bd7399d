"""Calibration of an embedding model's cosine similarities."""

import numpy as np
import pytest

from citewell_knowledge.retrieval.calibration import Calibration, PersonalQueryClassifier


@pytest.mark.parametrize(("separation", "expected_scores"), [(1, [0, 1]), (0, [1, 1])])
def test_personal_classifier_scores_unseen_questions_zero_or_one_unless_inseparable(
    separation, expected_scores
):
    rng = np.random.default_rng(0)
    general, personal = rng.normal(size=(2, 40, 512)) / 512**0.5
    personal[:, 0] += separation
    classifier = PersonalQueryClassifier.fit_samples(general[:8], personal[:8], span=1)
    scores = [np.mean(list(map(classifier.score_query, questions[8:]))) for questions in (general, personal)]
    assert scores == pytest.approx(expected_scores, abs=0.1)


def test_calibrated_similarity_is_independent_of_cosine_scale():
    rng = np.random.default_rng(0)
    questions = rng.normal(size=(8, 512)) / 512**0.5
    answers = 0.6 * questions + 0.8 * rng.normal(size=(8, 512)) / 512**0.5
    similarities = []
    for baseline in (0, 0.8):
        # A shared component raises the cosine of unrelated vectors to `baseline`.
        shifted_questions, shifted_answers = (
            np.c_[vectors * (1 - baseline) ** 0.5, np.full(8, baseline**0.5)]
            for vectors in (questions, answers)
        )
        calibration = Calibration.fit_samples(shifted_questions, shifted_answers, shifted_questions)
        similarities.append(calibration.to_similarity(shifted_questions[0] @ shifted_answers.T))
    assert similarities[0] == pytest.approx(similarities[1])
    assert similarities[0].round().tolist() == [1, 0, 0, 0, 0, 0, 0, 0]
