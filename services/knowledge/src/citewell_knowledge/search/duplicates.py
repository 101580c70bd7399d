"""Detects duplicates by comparing the child segments of a text or file with those of retrievable files."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from citewell_common.context import CallerContext
from citewell_contracts.knowledge.duplicates import CheckDuplicates, Duplicates, SimilarFile
from citewell_contracts.knowledge.files import FileNotFound
from citewell_contracts.knowledge.search import SearchIncomplete
from citewell_knowledge.index.backend import NO_SEGMENT_IDS, CorpusSearcher
from citewell_knowledge.index.codecs import Vectors
from citewell_knowledge.index.local.pgvector_search import sample_source_vectors
from citewell_knowledge.index.registry import create_search_backend
from citewell_knowledge.index.segments import build_embedding_inputs, build_text_segments
from citewell_knowledge.index.targets import CorpusState, SearchTarget
from citewell_knowledge.retrieval.calibration import CalibrationCache, embed_texts
from citewell_knowledge.retrieval.hits import Hit
from citewell_knowledge.search.authorization import KnowledgeBaseSelection
from citewell_knowledge.search.repository import (
    KnowledgeBaseState,
    list_retrievable_file_ids,
    read_retrievable_hits,
)
from citewell_knowledge.search.responses import to_hit_responses

_MAX_SAMPLES = 100
_MIN_NEIGHBORS = 30
_MAX_HITS_PER_FILE = 3


class _Match(NamedTuple):
    """A stored child segment that is similar to one sampled child segment of the input."""

    similarity: float
    sample_index: int
    segment_id: int
    child_index: int


async def check_duplicates(context: CallerContext, request: CheckDuplicates) -> Duplicates:
    (knowledge_base,) = await KnowledgeBaseSelection(context, [request.kb_code]).require_all()
    corpus = knowledge_base.corpus
    file_ids = set(await list_retrievable_file_ids(context, knowledge_base))
    if request.file_id is not None and request.file_id not in file_ids:
        raise FileNotFound(f"There is no file {request.file_id!r} that you may read in this knowledge base.")
    child_count, samples = await _sample_input_vectors(context, corpus, request)
    files, is_partial = [], corpus.vectors_stale
    if len(samples):
        target = SearchTarget(corpus, file_ids - {request.file_id})
        searcher = context.app.get_singleton(create_search_backend).open_searcher(target, needs_vectors=True)
        matches = await _find_matches(context, corpus, searcher, samples, request)
        files = (await _rank_similar_files(context, knowledge_base, matches, len(samples)))[: request.limit]
        is_partial |= searcher.stale_detail is not None
    if is_partial and not files:
        raise SearchIncomplete("No duplicate was found, but some files are not indexed yet. Try again later.")
    return Duplicates(items=files, pieces=child_count, checked_pieces=len(samples), partial=is_partial)


async def _sample_input_vectors(
    context: CallerContext, corpus: CorpusState, request: CheckDuplicates
) -> tuple[int, Vectors]:
    """Return the input's child segment count, and the vectors of up to `_MAX_SAMPLES` evenly spaced ones."""
    if corpus.space and request.file_id:
        return await sample_source_vectors(context.db, corpus, request.file_id, _MAX_SAMPLES)
    segments = await asyncio.to_thread(build_text_segments, request.text or "")
    texts = [
        text
        for segment in segments
        for _, text in build_embedding_inputs("", segment.text, segment.context, segment.children)
    ]
    if not (corpus.space and texts):
        return len(texts), np.empty((0, 0), np.float32)
    step = -(-len(texts) // _MAX_SAMPLES)
    return len(texts), await embed_texts(context.app, context.caller, corpus, texts[::step], "passage")


async def _find_matches(
    context: CallerContext,
    corpus: CorpusState,
    searcher: CorpusSearcher,
    samples: Vectors,
    request: CheckDuplicates,
) -> list[_Match]:
    """Find the neighbors of each of `samples` whose similarity is at least `request.min_similarity`."""
    calibration = await context.app.get_singleton(CalibrationCache).get_calibration(
        context.caller, corpus, is_latin=True
    )
    baseline = calibration.unrelated_cosine
    matches = []
    for sample_index, vector in enumerate(samples):
        neighbors = await searcher.find_nearest(
            vector, max(_MIN_NEIGHBORS, 3 * request.limit), NO_SEGMENT_IDS
        )
        await asyncio.sleep(0)  # An in-memory search never yields to other requests.
        similarities = ((neighbors.vectors @ vector - baseline) / max(1 - baseline, 0.01)).clip(0, 1)
        matches += [
            _Match(round(similarity, 3), sample_index, segment_id, child_index)
            for similarity, segment_id, child_index in zip(
                similarities.tolist(), neighbors.ids.tolist(), neighbors.child_indices.tolist(), strict=True
            )
            if round(similarity, 3) >= request.min_similarity
        ]
    return matches


async def _rank_similar_files(
    context: CallerContext, knowledge_base: KnowledgeBaseState, matches: Sequence[_Match], sample_count: int
) -> list[SimilarFile]:
    """Group `matches` by file, and order the files by the fraction of the samples that they match."""
    segment_ids = list({match.segment_id for match in matches})
    hits_by_id = {hit.id: hit for hit in await read_retrievable_hits(context, [knowledge_base], segment_ids)}
    # For each file, the highest similarity to each sample.
    similarities_by_file: defaultdict[str, dict[int, float]] = defaultdict(dict)
    hits_by_file: defaultdict[str, list[Hit]] = defaultdict(list)
    for similarity, sample_index, segment_id, child_index in sorted(matches, reverse=True):
        if hit := hits_by_id.get(segment_id):
            similarities_by_file[hit.source_id].setdefault(sample_index, similarity)
            if not hit.matched_text:
                hit.score, hit.matched_text = similarity, hit.select_matched_text(child_index, {})
                hits_by_file[hit.source_id].append(hit)
    files = [
        SimilarFile(
            file_id=file_id,
            file_name=hits[0].file.name,
            share=round(len(similarities_by_file[file_id]) / sample_count, 3),
            similarity=round(fmean(similarities_by_file[file_id].values()), 3),
            passages=to_hit_responses([knowledge_base], hits[:_MAX_HITS_PER_FILE]),
        )
        for file_id, hits in hits_by_file.items()
    ]
    return sorted(files, key=lambda file: (-file.share, -file.similarity, file.file_id))
