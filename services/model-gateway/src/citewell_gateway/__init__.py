"""The Model Gateway service, which executes all chat, embedding and rerank requests."""
