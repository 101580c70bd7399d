"""Answers without a chat model: ranks passages, estimates a confidence, and quotes the best ones."""
