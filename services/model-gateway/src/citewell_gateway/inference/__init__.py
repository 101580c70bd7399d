"""Chat, embedding and rerank requests, served by a local model or a provider."""
