"""Ranks the segments of any corpus: keyword and vector lanes, fusion, relevance and reranking."""
