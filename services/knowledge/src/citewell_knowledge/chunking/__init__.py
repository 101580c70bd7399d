"""Splits a document into parent chunks, which search returns, and their children, which are embedded."""

from citewell_knowledge.chunking.chunker import Chunk, ChunkingOptions, chunk_document

__all__ = ["Chunk", "ChunkingOptions", "chunk_document"]
