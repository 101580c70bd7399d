"""The keyword lane's signals, and the status that `run_lane` reports."""

import asyncio
import time

import numpy as np
import pytest

from citewell_common.text.analysis import extract_index_terms, extract_query_terms
from citewell_contracts.gateway.inference import LocalModelNotReady
from citewell_knowledge.index.keyword_query import TermQuery, weigh_terms
from citewell_knowledge.index.local.keyword_index import KeywordIndex
from citewell_knowledge.index.local.keyword_search import KeywordSearch
from citewell_knowledge.retrieval.ranking import run_lane


def test_word_coverage_is_lower_for_scattered_chinese_characters_than_for_the_word():
    texts = ["他提着琴走进小屋", "她拉小提琴", "今天下雨"]
    rows = [(segment_id, "file", extract_index_terms(text), None) for segment_id, text in enumerate(texts)]
    search, query = (
        KeywordSearch(KeywordIndex().append_rows(rows), None),
        TermQuery(extract_query_terms("小提琴"), {}),
    )
    _, coverage, word_coverage = search.score_segments(
        weigh_terms(query, [search.match_terms(query)]), np.arange(3)
    ).scores
    assert word_coverage[0] < 0.5 < coverage[0]
    assert word_coverage[1:].tolist() == pytest.approx([1, 0])


async def test_run_lane_reports_timeout():
    result, lane, _ = await run_lane(asyncio.Event().wait(), 0.01, time.perf_counter())
    assert (result, lane.state) == (None, "TIMEOUT")


async def test_run_lane_returns_code_of_problem():
    async def raise_problem():
        raise LocalModelNotReady("The model is starting.")

    result, lane, error_code = await run_lane(raise_problem(), 10, time.perf_counter())
    assert (result, lane.state, error_code) == (None, "DOWN", "LOCAL_MODEL_NOT_READY")
