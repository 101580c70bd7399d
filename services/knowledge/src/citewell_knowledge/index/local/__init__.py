"""The built-in search indexes: BM25+ and vector indexes in process memory, and pgvector."""
