"""Converts a follow-up question to a standalone search query."""

import re

from citewell_common.text.analysis import (
    extract_index_terms,
    extract_query_terms,
    normalize_text,
)
from citewell_common.text.stopwords import STOP_WORDS
from citewell_runtime.generation.anaphora import has_anaphora
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.rewriting import rewrite_follow_up

_MAX_QUERY_LENGTH = 2000
_MIN_TERM_COVERAGE = 0.3


async def resolve_follow_up(run: WorkflowRun) -> str:
    """Return a standalone query for `run.question`.

    A chat model rewrites the question. Without one, a question with anaphora is appended to the previous query.
    """
    if not run.history:
        return run.question
    if run.chat_model:
        return await rewrite_follow_up(run, run.chat_model)
    if not has_anaphora(run.question):
        return run.question
    return f"{run.history[-1].query[:_MAX_QUERY_LENGTH]} {run.question[:_MAX_QUERY_LENGTH]}"


def matches_follow_up(question: str, passage_text: str) -> bool:
    """Return whether a hit for a concatenated query matches `question`, and not only the previous query."""
    if STOP_WORDS.issuperset(re.findall(r"\w+", normalize_text(question))):
        return True
    term_weights = extract_query_terms(question)
    passage_terms = set(extract_index_terms(passage_text).split())
    matched_weight = sum(term_weights[term] for term in term_weights.keys() & passage_terms)
    return matched_weight >= _MIN_TERM_COVERAGE * sum(term_weights.values())
