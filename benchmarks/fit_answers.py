"""Fits the weights of extractive answers, and scores each data set with weights that were fitted without it.

    python benchmarks/fit_answers.py DATA/SET... --home DIR [--write]

Each directory has `documents/` and `questions.jsonl`, in the layout of `citewell eval`. Its documents must already be
in the knowledge base with the directory's name, in the stack that runs in DIR. `--write` replaces `weights.json`.
The questions of `answer_questions.jsonl` join the set that they name, and are left out with it.
"""

import argparse
import os
import random
import statistics
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter
from search_support.answer_examples import Example, Prediction
from search_support.answer_samples import Sample, SampleCollector, shrink_sample
from search_support.regression import fit_weights, to_binary_choice

from citewell import Client
from citewell_contracts.knowledge.bases import GET_BASE, InBase
from citewell_contracts.runtime.answers import Calibration
from citewell_runtime.generation.extractive.calibration import WEIGHTS_PATH, Weights

# Few questions name an entity that their best passage lacks, so these weights start from a penalty instead of 0.
PRIOR_MEANS = {
    "is_superseded": -2,
    "lacks_name": -1,
    "lacks_quantity": -1,
    "lacks_price": -2,
    "lacks_subject": -2,
    "is_document_name": 2,
    "base_lacks_name": -4,
    "has_other_year": -6,
    "lacks_code": -4,
    "names_other_item": -6,
    "names_other_topic": -6,
}
# A data set counts as at most this many questions, so that a large one does not decide the weights.
MAX_SET_WEIGHT = 180
# Each question is also used with a simulated, very small knowledge base.
SIMULATED_WEIGHT = 0.3
THRESHOLD = 0.5
# A wrong answer costs this many refusals of a right one.
INITIAL_COST = 1.2
# While a group of data sets has a larger share of wrong answers, their cost is multiplied by COST_FACTOR.
DEFAULT_MAX_WRONG, MAX_WRONG_BY_GROUP = 0.097, {"helpdesk": 0.12}
COST_FACTOR, MAX_ROUNDS = 1.05, 60


def fit_examples(examples: Sequence[Example]) -> Weights:
    choices = [example.ranking_choice for example in examples if any(example.ranking_choice.is_right)]
    ranking_weights = fit_weights(choices, PRIOR_MEANS)
    weights = Weights(ranking=ranking_weights, confidence={}, threshold=THRESHOLD)
    groups = group_predictions([example.build_answer(weights) for example in examples])
    costs = dict.fromkeys(groups, INITIAL_COST)
    for _ in range(MAX_ROUNDS):
        choices = [
            to_binary_choice(
                item.features, item.is_right, item.example.weight * (1 if item.is_right else costs[name])
            )
            for name, group in groups.items()
            for item in group
        ]
        weights = weights.model_copy(update={"confidence": fit_weights(choices, PRIOR_MEANS)})
        failed_names = [
            name
            for name, group in groups.items()
            if not group[0].example.sample.is_simulated
            and compute_measures(add_confidence(group, weights))["wrong"]
            > MAX_WRONG_BY_GROUP.get(name, DEFAULT_MAX_WRONG)
        ]
        if not failed_names:
            break
        costs |= {name: COST_FACTOR * costs[name] for name in failed_names}
    return weights


def add_confidence(predictions: Sequence[Prediction], weights: Weights) -> list[Prediction]:
    return [replace(item, confidence=weights.compute_confidence(item.features)) for item in predictions]


def group_predictions(predictions: Sequence[Prediction]) -> dict[str, list[Prediction]]:
    """Pool the data sets whose names are equal up to the first hyphen."""
    groups: dict[str, list[Prediction]] = {}
    for prediction in predictions:
        sample = prediction.example.sample
        name = sample.data_set.partition("-")[0] + (" (simulated small bases)" if sample.is_simulated else "")
        groups.setdefault(name, []).append(prediction)
    return groups


def compute_measures(predictions: Sequence[Prediction]) -> dict[str, float]:
    answered = [item for item in predictions if item.confidence >= THRESHOLD]
    answerable_count = sum(item.example.is_answerable for item in predictions)
    unanswerable_count = len(predictions) - answerable_count
    return {
        "correct": sum(item.is_right for item in answered) / answerable_count,
        "wrong": sum(not item.is_right for item in answered) / len(predictions),
        "refused": 1 - sum(not item.example.is_answerable for item in answered) / max(unanswerable_count, 1),
        "median length": statistics.median([item.length for item in answered] or [0]),
    }


class CalibrationFitter:
    def __init__(self, collector: SampleCollector, samples: Sequence[Sample]) -> None:
        self._collector, self._set_sizes = collector, Counter(sample.data_set for sample in samples)
        rng = random.Random(0)
        self._samples = [*samples, *(shrink_sample(sample, rng) for sample in samples)]
        self.weights: dict[Calibration, Weights] = {}
        self._held_out_weights: dict[str, dict[Calibration, Weights]] = {name: {} for name in self._set_sizes}

    def fit_calibration(self, calibration: Calibration) -> None:
        """Fit and report `calibration`. `RERANKER` must precede `VERIFIER`, for which it is the fallback."""
        all_examples = [self._build_example(sample, calibration, self.weights) for sample in self._samples]
        examples = [example for example in all_examples if example.calibration is calibration]
        self.weights[calibration] = fit_examples(examples)
        held_out_predictions = []
        for data_set, weights in self._held_out_weights.items():
            weights[calibration] = fit_examples(
                [item for item in examples if item.sample.data_set != data_set]
            )
            held_out_predictions += [
                predict_example(self._build_example(sample, calibration, weights), weights)
                for sample in self._samples
                if sample.data_set == data_set
            ]
        print(calibration)
        print_measures("held out", held_out_predictions)
        print_measures("fitted", [predict_example(example, self.weights) for example in all_examples])

    def _build_example(
        self, sample: Sample, calibration: Calibration, weights: dict[Calibration, Weights]
    ) -> Example:
        set_weight = min(1, MAX_SET_WEIGHT / self._set_sizes[sample.data_set])
        weight = set_weight * (SIMULATED_WEIGHT if sample.is_simulated else 1)
        example = Example(sample, weight, is_reranked=calibration is not Calibration.SEARCH)
        if calibration is Calibration.VERIFIER:
            example.add_verifier_scores(self._collector, weights[Calibration.RERANKER])
        return example


def predict_example(example: Example, weights: dict[Calibration, Weights]) -> Prediction:
    example_weights = weights[example.calibration]
    return add_confidence([example.build_answer(example_weights)], example_weights)[0]


def print_measures(method: str, predictions: Sequence[Prediction]) -> None:
    for suffix, is_additional in (("", False), (", additional questions", True)):
        subset = [item for item in predictions if item.example.sample.is_additional is is_additional]
        for name, group in group_predictions(subset).items():
            measures = ", ".join(f"{key} {value:.3g}" for key, value in compute_measures(group).items())
            print(f"  {name}{suffix}, {method}: {measures}", flush=True)


def open_collector(home: Path, code: str) -> closing[SampleCollector]:
    os.environ["CITEWELL_HOME"] = str(home)
    with Client() as client:
        return closing(SampleCollector(home, client.call(GET_BASE, InBase(kb_code=code)).ownership.tenant_id))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--home", type=Path, required=True, help="the home directory of a running stack")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    arguments = parser.parse_args()
    with open_collector(arguments.home, arguments.directories[0].name) as collector:
        samples = [
            item for directory in arguments.directories for item in collector.collect_samples(directory)
        ]
        fitter = CalibrationFitter(collector, samples)
        for calibration in (Calibration.SEARCH, Calibration.RERANKER, Calibration.VERIFIER):
            fitter.fit_calibration(calibration)
    if arguments.write:
        adapter = TypeAdapter(dict[Calibration, Weights])
        WEIGHTS_PATH.write_bytes(adapter.dump_json(fitter.weights, indent=2) + b"\n")


if __name__ == "__main__":
    main()
